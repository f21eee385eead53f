"""The methods that the benchmarks know: the project's own, outside peers, and LAFS with one part removed."""

from dataclasses import replace
from typing import Any

import numpy as np

from lafs import LAFSSelector, make_selector
from lafs.data.problem import Problem, Ranking
from lafs.engine.settings import Settings
from lafs.selectors.base import RankingSelector, by_score
from lafs.selectors.design import best_of_inputs, build_design

DEFAULT_METHODS = ["lafs", "rfe-lgbm", "lgbm-gain", "lafs-paper"]
ABLATIONS: dict[str, dict[str, Any]] = {
    "no-attention": {"attention_rate": 0, "attention_prior": 0},
    "no-entropy": {"entropy_weight": 0},
    "no-annealing": {"steps_per_cut": 10**9},
    "no-curves": {"curves": False},
    "no-obs-update": {"max_obs_inputs": 0},
    "no-attention-prior": {"attention_prior": 0},
    "no-scan": {"scan_budget": 0, "scan_budget_per_cell": 0},
    "no-ensemble": {"members": 1, "hidden": 48},
    "no-teacher": {"tree_repeats": 0},
    "no-denoising": {"denoising": 0},
    "no-prior": {"tree_prior": 0, "relevance_prior": 0},
    "no-class-balance": {"class_balance": 0},
    "no-near-copies": {"min_copy_correlation": 2},
    "no-noise-test": {"noise_test": False},
}


class LassoNet(RankingSelector):
    """Ranks by the penalty at which a column leaves the path, with the package's defaults."""

    tasks = ("classification",)

    def _rank(self, problem: Problem) -> Ranking:
        from lassonet import LassoNetClassifier

        design = build_design(problem, standardize=True)
        model = LassoNetClassifier(verbose=0, random_state=problem.seed, torch_seed=problem.seed)
        model.path(np.ascontiguousarray(design.inputs.T), problem.target.values)
        return by_score(best_of_inputs(np.nan_to_num(model.feature_importances_.numpy()), design.owner))


class Boruta(RankingSelector):
    """Boruta on the forest that its documentation advises. Mean importance orders the columns of one rank."""

    tasks = ("classification",)

    def _rank(self, problem: Problem) -> Ranking:
        from boruta import BorutaPy
        from sklearn.ensemble import RandomForestClassifier

        design = build_design(problem, standardize=False)
        forest = RandomForestClassifier(max_depth=5, class_weight="balanced", n_jobs=problem.threads)
        model = BorutaPy(forest, n_estimators="auto", random_state=problem.seed)
        model.fit(design.inputs.T, problem.target.values)
        scores = model.ranking_.max() - model.ranking_ + np.nanmean(model.importance_history_, axis=0)
        return by_score(best_of_inputs(scores, design.owner))


class UnivariateCox(RankingSelector):
    """Ranks by the score test of a Cox model on each column alone."""

    tasks = ("survival",)

    def _rank(self, problem: Problem) -> Ranking:
        design = build_design(problem, standardize=True)
        times = problem.target.values
        x = design.inputs.T.astype(float)
        at_risk = times >= times[problem.target.event, None]
        at_risk = at_risk / at_risk.sum(1, keepdims=True)
        mean = at_risk @ x
        gradient = (x[problem.target.event] - mean).sum(0)
        information = (at_risk @ x**2 - mean**2).sum(0)
        statistic = gradient**2 / (information + 1e-9)
        return by_score(best_of_inputs(statistic, design.owner))


PEERS = {"lassonet": LassoNet, "boruta": Boruta, "univariate-cox": UnivariateCox}


def make_method(method: str, k: int, seed: int, threads: int = 1) -> RankingSelector:
    """An unfitted selector, by the name of a method, a peer or an ablation."""
    params: dict[str, Any] = {"k": k, "random_state": seed, "n_jobs": threads}
    if method in ABLATIONS:
        settings = replace(Settings(), **ABLATIONS[method])
        selector = LAFSSelector(entropy_weight=settings.entropy_weight, **params)
        selector._settings = settings
        return selector
    return PEERS[method](**params) if method in PEERS else make_selector(method, **params)
