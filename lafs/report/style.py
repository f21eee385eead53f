"""Each method's colour and marker, which are the same in every chart."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle
from typing import TYPE_CHECKING

from ..evaluation.results import ALL_COLUMNS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TEXT_COLOUR = "#1c2430"
_LABEL_COLOUR = "#5d6877"
_GRID_COLOUR = "#e6e9ee"


@dataclass(frozen=True)
class MethodStyle:
    """Colours that the colour-blind can tell apart, each with a marker of its own."""

    colour: str
    marker: str  # matplotlib's name for it
    glyph: str  # the same shape as text
    line: str = "-"


_STYLES = {
    "lafs": MethodStyle("#0b5cad", "o", "●"),
    "lafs-paper": MethodStyle("#56b4e9", "s", "■"),
    "rfe-lgbm": MethodStyle("#d55e00", "^", "▲"),
    "lgbm-gain": MethodStyle("#e69f00", "v", "▼"),
    "shap-rfe": MethodStyle("#882255", "<", "◀"),
    "shap-per-cost": MethodStyle("#aa4499", "H", "⬣"),
    "forest": MethodStyle("#117733", ">", "▶"),
    "mi": MethodStyle("#009e73", "D", "◆"),
    "mrmr": MethodStyle("#cc79a7", "P", "✚"),
    "fsa": MethodStyle("#6a3d9a", "X", "✖"),
    "frf-fs": MethodStyle("#8c6d31", "*", "★"),
    "random": MethodStyle("#9aa3af", ".", "•", ":"),
    ALL_COLUMNS: MethodStyle(TEXT_COLOUR, "", "╌", "--"),
}
_SPARE = [
    MethodStyle("#44aa99", "p", "⬟"),
    MethodStyle("#667711", "h", "⬢"),
    MethodStyle("#444c99", "d", "⧫"),
]


def method_styles(methods: Iterable[str]) -> dict[str, MethodStyle]:
    """A style for each method. Custom methods take the spare ones in turn."""
    spare = cycle(_SPARE)
    return {method: _STYLES.get(method) or next(spare) for method in dict.fromkeys(methods)}


def style_axes(axes: "Axes", x_label: str, y_label: str) -> None:
    """Label the axes, and give them a light frame and grid."""
    axes.set_xlabel(x_label, color=_LABEL_COLOUR)
    axes.set_ylabel(y_label, color=_LABEL_COLOUR)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#b8bfca")
    axes.tick_params(which="both", colors=_LABEL_COLOUR, length=0, pad=5)
    axes.grid(color=_GRID_COLOUR)
    axes.set_axisbelow(True)
