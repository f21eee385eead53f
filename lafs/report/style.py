"""How a method looks, in every chart."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle
from typing import TYPE_CHECKING

from ..evaluation.results import ALL_COLUMNS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, MUTED, GRID = "#1c2430", "#5d6877", "#e6e9ee"


@dataclass(frozen=True)
class Look:
    """Colours that the colour-blind can tell apart, each with a marker of its own."""

    colour: str
    marker: str  # matplotlib's name for it
    glyph: str  # the same shape as text
    line: str = "-"


_LOOKS = {
    "lafs": Look("#0b5cad", "o", "●"),
    "lafs-paper": Look("#56b4e9", "s", "■"),
    "rfe-lgbm": Look("#d55e00", "^", "▲"),
    "lgbm-gain": Look("#e69f00", "v", "▼"),
    "mi": Look("#009e73", "D", "◆"),
    "mrmr": Look("#cc79a7", "P", "✚"),
    "fsa": Look("#6a3d9a", "X", "✖"),
    "frf-fs": Look("#8c6d31", "*", "★"),
    "random": Look("#9aa3af", ".", "•", ":"),
    ALL_COLUMNS: Look(INK, "", "╌", "--"),
}
_SPARE = [Look("#aa2255", "p", "⬟"), Look("#667711", "h", "⬢"), Look("#444c99", "d", "⧫")]


def method_looks(methods: Iterable[str]) -> dict[str, Look]:
    spare = cycle(_SPARE)
    return {method: _LOOKS.get(method) or next(spare) for method in dict.fromkeys(methods)}


def tidy_axes(axes: "Axes", x_label: str, y_label: str) -> None:
    axes.set_xlabel(x_label, color=MUTED)
    axes.set_ylabel(y_label, color=MUTED)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#b8bfca")
    axes.tick_params(which="both", colors=MUTED, length=0, pad=5)
    axes.grid(color=GRID)
    axes.set_axisbelow(True)
