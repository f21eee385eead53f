"""Plots of a fitted `LAFSSelector`. Each draws on the axes given, or on new ones, and returns them."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from .errors import InputError

if TYPE_CHECKING:
    from .selectors.annealed import LAFSSelector

__all__ = ["plot_elimination_path", "plot_history", "plot_interactions"]

KEPT, DROPPED = "tab:blue", "darkgray"
MAX_BARS, LONGEST_NAME = 30, 40


def plot_elimination_path(selector: "LAFSSelector", ax: Axes | None = None) -> Axes:
    """How long each of the 30 best columns stayed in the network. The kept ones are coloured."""
    ax = _axes_for(selector, ax)
    best = np.argsort(selector.ranking_)[:MAX_BARS]
    colours = [KEPT if kept else DROPPED for kept in selector.get_support()[best]]
    _draw_bars(ax, [_name(selector, column) for column in best], selector.elimination_path_[best], colours)
    ax.set(title=f"Elimination path ({selector.k_} kept)", xlabel="Step at which the column was dropped")
    return ax


def plot_history(selector: "LAFSSelector", ax: Axes | None = None) -> Axes:
    """The training loss at each step, beside the number of columns or groups that were left."""
    ax, history = _axes_for(selector, ax), selector.history_
    ax.plot(history["step"], history["loss"], color=KEPT)
    ax.set(title="Training history", xlabel="Step")
    ax.set_ylabel("Training loss", color=KEPT)
    left = ax.twinx()
    left.step(history["step"], history["units"], color="dimgray")
    left.set(yscale="log", ylabel="Columns or groups left")
    return ax


def plot_interactions(selector: "LAFSSelector", ax: Axes | None = None) -> Axes:
    """The evidence for each product of columns that the scan found."""
    ax, found = _axes_for(selector, ax), selector.interactions_
    labels = [" * ".join(_name(selector, column) for column in columns) for columns, _ in found]
    _draw_bars(ax, labels, np.array([z for _, z in found]), [KEPT] * len(found))
    ax.set(title="Interactions" if found else "No interaction was found", xlabel="z-score")
    return ax


def _axes_for(selector: "LAFSSelector", ax: Axes | None) -> Axes:
    check_is_fitted(selector)
    if not hasattr(selector, "history_"):
        raise InputError(f"{type(selector).__name__} has no training to plot. Give a fitted LAFSSelector.")
    return pyplot.subplots(figsize=(7, 5.5), layout="constrained")[1] if ax is None else ax


def _name(selector: "LAFSSelector", column: int) -> str:
    name = str(selector.feature_names_in_[column]) if hasattr(selector, "feature_names_in_") else f"x{column}"
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def _draw_bars(ax: Axes, labels: list[str], lengths: np.ndarray, colours: list[str]) -> None:
    ax.barh(range(len(labels)), lengths, color=colours)
    ax.set_yticks(range(len(labels)), labels, parse_math=False, usetex=False, fontsize="small")
    ax.invert_yaxis()
