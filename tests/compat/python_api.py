"""What the Python API looks like from outside, in whichever version of LAFS is imported."""

import inspect
from dataclasses import fields

import numpy as np

import lafs
from lafs import plots
from lafs.selectors import base

from .tables import selector_table

METHODS = ("lafs", "lafs-paper", "mi", "mrmr", "rfe-lgbm", "lgbm-gain", "fsa", "frf-fs", "random")
QUICK_PARAMS = {"lafs-paper": {"epochs": 3}, "fsa": {"epochs": 30, "annealing": 20}}


class CompletenessSelector(base.RankingSelector):
    """A user's own method, as the manual shows it."""

    def _rank(self, problem):
        self.problem_fields_ = [field.name for field in fields(problem)]
        return base.by_score(np.isfinite(problem.values).mean(axis=0))


def fit_selectors():
    """Return every kind of selector, fitted, by name."""
    selectors = {
        method: lafs.make_selector(method, k=2, random_state=0, **QUICK_PARAMS.get(method, {}))
        for method in METHODS
    }
    selectors["auto"] = lafs.LAFSSelector(k="auto", steps=30, random_state=0)
    selectors["wrapped"] = lafs.make_selector(
        "sklearn.feature_selection.SelectFromModel",
        estimator="sklearn.tree.DecisionTreeClassifier",
        k=2,
        random_state=0,
    )
    selectors["own"] = CompletenessSelector(k=2)
    return {name: selector.fit(*selector_table()) for name, selector in selectors.items()}


def describe_selector(selector):
    """Return what a fitted selector tells its user, as JSON values."""
    return {
        "class": f"{type(selector).__module__}.{type(selector).__name__}",
        "attributes": sorted(name for name in vars(selector) if not name.startswith("_")),
        "names": selector.get_feature_names_out().tolist(),
        "ranking": selector.ranking_.tolist(),
        "importances": selector.feature_importances_.tolist(),
        "subset": selector.subset(3).tolist(),
        "transformed": selector.transform(selector_table()[0]).to_csv(),
        "interactions": [
            [list(map(int, found.columns)), float(found.z)]
            for found in getattr(selector, "interactions_", [])
        ],
        "problem_fields": getattr(selector, "problem_fields_", []),
    }


def describe_signatures(selectors):
    """Return the parameters of each public function and class, by name."""
    from lafs.flows.retrain import scheduled_retrain

    public = {f"lafs.{name}": getattr(lafs, name) for name in lafs.__all__}
    public |= {f"lafs.plots.{name}": getattr(plots, name) for name in plots.__all__}
    public |= {f"base.{name}": getattr(base, name) for name in ("RankingSelector", "by_score", "by_order")}
    public |= {name: getattr(base.RankingSelector, name) for name in ("fit", "transform", "subset")}
    public |= {f"method {name}": type(selector) for name, selector in selectors.items()}
    public[f"flow {scheduled_retrain.name}"] = scheduled_retrain.fn
    return {name: _parameters(value) for name, value in public.items()}


def _parameters(function):
    is_exception = isinstance(function, type) and issubclass(function, Exception)
    parameters = [] if is_exception else inspect.signature(function).parameters.values()
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return {
        "names": [each.name for each in named],
        "positional": [each.name for each in named if each.kind != each.KEYWORD_ONLY],
        "required": [each.name for each in named if each.default is each.empty],
    }
