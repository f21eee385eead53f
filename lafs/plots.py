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

KEPT_COLOUR = "tab:blue"
DROPPED_COLOUR = "darkgray"
MAX_BARS = 30
MAX_NAME_LENGTH = 40


def plot_elimination_path(selector: "LAFSSelector", ax: Axes | None = None) -> Axes:
    """Plot how long each of the 30 best columns stayed in the network. The kept ones are coloured.

    Parameters
    ----------
    selector : LAFSSelector
        A fitted selector.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    ax : matplotlib Axes
        The axes drawn on.

    Examples
    --------
    >>> from lafs import LAFSSelector
    >>> X = np.random.default_rng(0).standard_normal((200, 8))
    >>> selector = LAFSSelector(k=2, random_state=0).fit(X, X[:, 3] * X[:, 7])
    >>> plot_elimination_path(selector).get_title()
    'Elimination path (2 kept)'
    """
    ax = _axes_for(selector, ax)
    best = np.argsort(selector.ranking_)[:MAX_BARS]
    colours = [KEPT_COLOUR if kept else DROPPED_COLOUR for kept in selector.get_support()[best]]
    _draw_bars(
        ax, [_column_name(selector, column) for column in best], selector.elimination_path_[best], colours
    )
    ax.set(title=f"Elimination path ({selector.k_} kept)", xlabel="Step at which the column was dropped")
    return ax


def plot_history(selector: "LAFSSelector", ax: Axes | None = None) -> Axes:
    """Plot the training loss by step, and on a second axis the number of columns or groups left.

    Parameters
    ----------
    selector : LAFSSelector
        A fitted selector.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    ax : matplotlib Axes
        The axes drawn on.

    Examples
    --------
    >>> from lafs import LAFSSelector
    >>> X = np.random.default_rng(0).standard_normal((200, 8))
    >>> selector = LAFSSelector(k=2, random_state=0).fit(X, X[:, 3] * X[:, 7])
    >>> plot_history(selector).get_title()
    'Training history'
    """
    ax = _axes_for(selector, ax)
    history = selector.history_
    ax.plot(history["step"], history["loss"], color=KEPT_COLOUR)
    ax.set(title="Training history", xlabel="Step")
    ax.set_ylabel("Training loss", color=KEPT_COLOUR)
    count_ax = ax.twinx()
    count_ax.step(history["step"], history["units"], color="dimgray")
    count_ax.set(yscale="log", ylabel="Columns or groups left")
    return ax


def plot_interactions(selector: "LAFSSelector", ax: Axes | None = None) -> Axes:
    """Plot the z-score of each product of columns in `interactions_`.

    Parameters
    ----------
    selector : LAFSSelector
        A fitted selector.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    ax : matplotlib Axes
        The axes drawn on.

    Examples
    --------
    >>> from lafs import LAFSSelector
    >>> X = np.random.default_rng(0).standard_normal((200, 8))
    >>> selector = LAFSSelector(k=2, random_state=0).fit(X, X[:, 3] * X[:, 7])
    >>> plot_interactions(selector).get_title()
    'Interactions'
    """
    ax = _axes_for(selector, ax)
    interactions = selector.interactions_
    labels = [" * ".join(_column_name(selector, column) for column in columns) for columns, _ in interactions]
    _draw_bars(ax, labels, np.array([z for _, z in interactions]), [KEPT_COLOUR] * len(interactions))
    ax.set(title="Interactions" if interactions else "No interaction was found", xlabel="z-score")
    return ax


def _axes_for(selector: "LAFSSelector", ax: Axes | None) -> Axes:
    check_is_fitted(selector)
    if not hasattr(selector, "history_"):
        raise InputError(f"{type(selector).__name__} has no training to plot. Give a fitted LAFSSelector.")
    if ax is None:
        _, ax = pyplot.subplots(figsize=(7, 5.5), layout="constrained")
    return ax


def _column_name(selector: "LAFSSelector", column: int) -> str:
    name = str(selector.feature_names_in_[column]) if hasattr(selector, "feature_names_in_") else f"x{column}"
    return name if len(name) <= MAX_NAME_LENGTH else name[: MAX_NAME_LENGTH - 1] + "…"


def _draw_bars(ax: Axes, labels: list[str], lengths: np.ndarray, colours: list[str]) -> None:
    ax.barh(range(len(labels)), lengths, color=colours)
    ax.set_yticks(range(len(labels)), labels, parse_math=False, usetex=False, fontsize="small")
    ax.invert_yaxis()
