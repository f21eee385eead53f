"""The numpydoc entries that all selectors share, and the decorator that fills them in."""

from inspect import cleandoc
from typing import TypeVar

SelectorClass = TypeVar("SelectorClass", bound=type)

SHARED_PARAMETERS = """\
k : int, "auto" or None, default=None
    How many columns to keep. None keeps 10, or all of a narrower table, or all that a `budget` buys.
    Only `LAFSSelector` takes "auto".
task : {"auto", "classification", "regression", "survival"}, default="auto"
    The kind of target. "auto" infers it from `y`.
keep : list of str or int, default=None
    Names or positions of columns that must be kept. They rank first and count towards `k`.
column_groups : list of lists of str or int, default=None
    Each list of columns is kept or dropped whole, and ranks where its best member does.
costs : dict, str or path, default=None
    Fees by name, or the path of a CSV file of them. A number is a column's own fee, and "*" names every
    column without one. ``{"columns": [...], "cost": 0.4}`` is a bundle, paid once if any of its columns is
    kept. Names may be patterns, such as "bureau_*". The columns of an array are named by position.
budget : float, default=None
    The most that the kept columns may cost, `keep` included. It needs `costs`.
class_weight : "balanced" or dict, default=None
    Weights by class label, which multiply the sample weights. "balanced" gives every class the same
    total weight.
random_state : int, RandomState, Generator or None, default=None
    The seed. None gives a fresh one, and does not use NumPy's global state.
n_jobs : int, default=None
    The number of threads. None is one, and -1 is all cores."""

SHARED_ATTRIBUTES = """\
ranking_ : ndarray of shape (n_features,)
    Each column's rank, from 1 (best) to `n_features`, without ties.
feature_importances_ : ndarray of shape (n_features,)
    Non-negative importances that sum to 1.
k_ : int
    The number of columns kept. It is above `k` where `k` would split a group.
cost_ : float
    What the kept columns cost. Defined only with `costs`.
task_ : str
    The task that was solved.
n_features_in_ : int
    The number of columns seen in `fit`.
feature_names_in_ : ndarray of shape (n_features,)
    The column names seen in `fit`. Defined only if they are all text.
nested : bool
    Whether `subset(m)` of one fit is the method's choice for every m up to `k`.
tasks : tuple of str
    The tasks that the method can do."""


def fill_docstring(selector_class: SelectorClass) -> SelectorClass:
    """Expand the lines `{shared_parameters}` and `{shared_attributes}` in a class's docstring."""
    text = cleandoc(selector_class.__doc__ or "")
    text = text.replace("{shared_parameters}", SHARED_PARAMETERS)
    selector_class.__doc__ = text.replace("{shared_attributes}", SHARED_ATTRIBUTES)
    return selector_class
