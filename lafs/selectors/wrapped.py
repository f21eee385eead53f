"""Any scikit-learn selector, made to take k and any table and to give a ranking."""

from collections.abc import Iterator
from dataclasses import dataclass
from inspect import signature
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
from sklearn import config_context, feature_selection
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import has_fit_parameter

from ..data.problem import Problem, Ranking
from ..data.responses import response
from ..data.target import Target
from ..errors import InputError
from .base import RankingSelector, by_order
from .checks import is_integer
from .design import best_of_inputs, build_design, by_first_input
from .docstrings import fill_docstring
from .splits import make_splits

SIZE_PARAMETERS = ("k", "n_features_to_select", "max_features")
CV_PARAMETERS = ("cv", "estimator__cv")  # as in RFECV, and in SelectFromModel of a LassoCV
# These keep the top of a list of scores that does not depend on the size.
TOP_SCORE_SELECTORS = (feature_selection.SelectKBest, feature_selection.SelectFromModel)


@fill_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class WrappedSelector(RankingSelector):
    """Give any scikit-learn selector a size `k`, a ranking, and tables of any kind.

    What `selector` selects ranks first, and its ranks or scores order the columns. It sees missing values
    imputed and flagged, and categories as indicators. If it cross-validates, the `groups` given to `fit`
    stay whole. `make_selector` builds this from an import path.

    Parameters
    ----------
    {shared_parameters}
    selector : estimator
        An unfitted selector with `fit` and `get_support`. A clone is fitted, with its `k`,
        `n_features_to_select` or `max_features` set from `k`.

    Attributes
    ----------
    {shared_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.feature_selection import SelectKBest
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> WrappedSelector(k=1, selector=SelectKBest()).fit(X, X[:, 3] > 0).get_support(indices=True)
    array([3])
    """

    selector: Any

    @classmethod
    def around(cls, selector_class: type, params: dict[str, Any], **shared: Any) -> Self:
        """Build a selector from a config's values, and wrap it.

        Parameters
        ----------
        selector_class : type
            The scikit-learn selector's class.
        params : dict
            Its own parameters. `estimator` and `score_func` may be import paths.
        **shared : dict
            The parameters of `RankingSelector`.

        Returns
        -------
        wrapped : WrappedSelector
            The unfitted selector.
        """
        params = {name: _resolve(name, value) for name, value in params.items()}
        if "estimator" in signature(selector_class).parameters:
            params.setdefault("estimator", None)
        try:
            return cls(selector=selector_class(**params), **shared)
        except TypeError as error:
            raise InputError(f"{selector_class.__name__} needs other parameters: {error}.") from None

    @property
    def nested(self) -> bool:  # type: ignore[override]
        return type(self.selector) in TOP_SCORE_SELECTORS or self._size_parameter() is None

    def _size_parameter(self) -> str | None:
        return next((name for name in SIZE_PARAMETERS if name in self.selector.get_params(deep=False)), None)

    def _cv_parameter(self) -> str | None:
        return next((name for name in CV_PARAMETERS if name in self.selector.get_params()), None)

    def _make_splits(self, X: Any, target: Target, groups: Any, seed: int) -> np.ndarray | None:
        """Return the splits of a selector that cross-validates, unless its own number of folds will do."""
        name = self._cv_parameter()
        cv = name and self.selector.get_params()[name]
        if name is None or (groups is None and (cv is None or is_integer(cv))):
            return None
        return make_splits(cv, X, target, groups, seed)

    def _rank(self, problem: Problem) -> Ranking:
        design = build_design(problem, standardize=False)
        X = design.inputs.T.astype(float)
        y = response(problem) if problem.target.task == "survival" else problem.target.values
        selector = self._configured(problem, len(design.owner))
        fit_params = {}
        rows = np.arange(len(y))
        if problem.weights is not None and _takes_weights(selector):
            fit_params["sample_weight"] = problem.weights
        elif problem.weights is not None:
            rng = np.random.default_rng(problem.seed)
            rows = np.sort(rng.choice(len(y), len(y), p=problem.weights / len(y)))
            X = X[rows]
            y = y[rows]
        if problem.splits is not None:
            splits = [tuple(map(np.flatnonzero, masks)) for masks in problem.splits[:, :, rows]]
            selector.set_params(**{str(self._cv_parameter()): splits})
        try:
            # The F statistic of a constant column is NaN. Routing would refuse weights that nothing requests.
            with (
                np.errstate(divide="ignore", invalid="ignore"),
                config_context(enable_metadata_routing=False),
            ):
                selector.fit(X, y, **fit_params)
        except ValueError as error:
            raise InputError(
                f"{type(selector).__name__} refused the table or a parameter: {error}"
            ) from error

        support = np.asarray(selector.get_support(), bool)
        scores = _scores(selector, support)
        if type(selector) in TOP_SCORE_SELECTORS:
            order = np.argsort(-scores, kind="stable")
        else:
            order = np.lexsort((-scores, getattr(selector, "ranking_", ~support), ~support))
        return by_order(by_first_input(order, design.owner), best_of_inputs(scores, design.owner))

    def _configured(self, problem: Problem, n_inputs: int) -> Any:
        """Return a clone with the size, seed and threads set, and with defaults that suit the task."""
        selector = clone(self.selector)
        is_classification = problem.target.task == "classification"
        params = selector.get_params(deep=False)
        if params.get("estimator", True) is None:
            forest = RandomForestClassifier() if is_classification else RandomForestRegressor()
            selector.set_params(estimator=forest)
        if params.get("score_func") is feature_selection.f_classif and not is_classification:
            selector.set_params(score_func=feature_selection.f_regression)
        if size := self._size_parameter():
            must_drop_one = isinstance(selector, feature_selection.SequentialFeatureSelector)
            selector.set_params(**{size: max(1, min(problem.k, n_inputs - must_drop_one))})
        defaults = {"random_state": problem.seed, "n_jobs": problem.threads}
        if isinstance(params.get("estimator"), LogisticRegression):  # it warns that n_jobs does nothing
            del defaults["n_jobs"]
        for name, value in selector.get_params().items():
            own_name = name.rpartition("__")[2]
            if value is None and own_name in defaults:
                selector.set_params(**{name: defaults[own_name]})
        return selector


def _resolve(name: str, value: Any) -> Any:
    if isinstance(value, Iterator):
        return list(value)  # a generator of splits can be neither cloned nor used twice
    if name not in ("estimator", "score_func") or not isinstance(value, str):
        return value
    try:
        found = resolve_name(value)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{name} is {value!r}, which cannot be imported: {error}.") from None
    return found() if isinstance(found, type) else found


def _takes_weights(selector: Any) -> bool:
    forwards_weights = type(selector) in (feature_selection.RFE, feature_selection.SelectFromModel)
    return has_fit_parameter(selector.estimator if forwards_weights else selector, "sample_weight")


def _scores(selector: Any, support: np.ndarray) -> np.ndarray:
    """Return (p,) importances from the selector or its model. If neither has any, 1 marks the selected."""
    for holder in (selector, getattr(selector, "estimator_", None)):
        for name in ("scores_", "variances_", "feature_importances_", "coef_"):
            found = getattr(holder, name, None)
            if found is None:
                continue
            found = np.abs(np.atleast_2d(found)).sum(axis=0) if name == "coef_" else np.asarray(found, float)
            found = np.nan_to_num(found, posinf=1e300, neginf=0)
            if found.shape == support.shape:
                return found
            if found.shape == (support.sum(),):  # a model of the selected inputs only
                return np.bincount(np.flatnonzero(support), found, len(support))
    return support.astype(float)
