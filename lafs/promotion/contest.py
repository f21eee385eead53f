"""The gate's third question: is something else clearly better on the latest rows?

The champion's features were chosen on old rows, which flatter them. So they meet the new selection on rows
that came later, each trained anew without those rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..config.run import RunConfig
from ..data.costs import is_within
from ..data.dataset import Dataset
from ..errors import format_names
from ..evaluation.backtest import Gain, backtest_folds, latest_rows, measure_gain
from ..evaluation.comparison import Comparison
from ..evaluation.cross_validation import CrossValidation
from ..evaluation.metrics import Metric
from ..evaluation.pricing import format_cost
from ..evaluation.recipe import Recipe
from ..evaluation.results import ALL_COLUMNS, Fold
from ..evaluation.verdict import format_score
from ..models.spec import BUILT_IN_MODELS
from .champion import Champion, PastVersion
from .past_rows import MIN_ROWS
from .version import VersionRecord, row_roles

_MAX_SMALLER_SHARE = 0.9  # of the champion's size or cost
_TESTED_SHARE = 0.25  # of the table; more would hide a recent shift
_MIN_TESTED_ROWS = 1000
_STEP_STARTS = (0, 0.5, 0.75)

# A recipe's (n,) predictions of the folds' test rows, NaN elsewhere. None if it fails.
PredictFolds = Callable[[Recipe, list[Fold]], np.ndarray | None]


@dataclass(frozen=True)
class Contest:
    """Which features the night's version has, and how it fares."""

    is_refit: bool  # whether the champion's features replace the new selection
    reason: str
    over_features: Gain | None = None  # of the new selection, over the champion's features refitted
    over_champion: Gain | None = None  # of the winner, over the champion itself on rows that it never saw
    is_forced: bool = False  # whether the champion must go, even for a worse model


def hold_contest(
    config: RunConfig,
    dataset: Dataset,
    cross_validation: CrossValidation,
    selected: list[str],
    champion: Champion,
    predict: PredictFolds,
) -> Contest:
    """Choose between the champion's features and the `selected` ones, and test the winner against it."""
    if not champion.has_target_of(dataset):
        return Contest(False, "")
    comparison = cross_validation.comparison
    metric, features = comparison.deciding_metric, champion.record.features
    selection = Recipe.of(config, comparison.chosen.method, dataset.names).at(comparison.chosen.size)
    selection = replace(selection, samples_rows=False)  # as the final selection, which it stands for
    refit = replace(Recipe.of(config, ALL_COLUMNS), method="champion").with_columns(features)
    predict = _remembering(predict)

    if set(selected) == set(features):
        contest, winner = Contest(False, "The new selection is the champion's features again."), refit
    elif obstacle := _find_broken_limit(config, dataset.names, features, comparison):
        reason = f"The champion's features must go, since {obstacle}."
        contest, winner = Contest(False, reason, is_forced=True), selection
    elif obstacle := _find_other_request(config, champion.record):
        contest, winner = Contest(False, f"The champion's features cannot stay, since {obstacle}."), selection
    else:
        # With too few later rows the run's own folds serve, which favour the champion.
        folds = _latest_folds(config, dataset, champion.origin)
        folds = folds or [fold for fold in cross_validation.folds if fold.repeat == 0]
        gain = _compare(dataset, metric, predict(selection, folds), predict(refit, folds))
        contest = _choose(config, metric, gain, *_compare_prices(comparison, selected, features))
        winner = refit if contest.is_refit else selection

    folds = _latest_folds(config, dataset, champion.past)
    if not folds:
        return contest
    if dataset.sample is None:
        theirs = champion.predict(dataset)
    else:  # The champion learned from the whole table, and would beat any model of a sample.
        theirs = _predict_as_champion(config, dataset, champion, refit, folds, predict)
        contest = replace(
            contest, reason=f"{contest.reason} Both versions are tested as models of the sample."
        )
    return replace(contest, over_champion=_compare(dataset, metric, predict(winner, folds), theirs))


def _predict_as_champion(
    config: RunConfig,
    dataset: Dataset,
    champion: Champion,
    refit: Recipe,
    folds: list[Fold],
    predict: PredictFolds,
) -> np.ndarray | None:
    """The folds' predictions by the champion's features and model, trained on its own rows in the sample."""
    is_old = ~champion.past.find_rows(dataset, row_roles(config.redacted())).is_new
    old_folds = [replace(fold, train=fold.train[is_old[fold.train]]) for fold in folds]
    if not set(refit.columns) <= set(dataset.names) or min(len(fold.train) for fold in old_folds) < MIN_ROWS:
        return None
    settings = champion.record.config
    if (
        settings.get("model") in BUILT_IN_MODELS
    ):  # The user's own estimator is recorded only by its description.
        refit = replace(refit, model=settings["model"], model_params=settings.get("model_params") or {})
    return predict(refit, old_folds)


def margin_for(config: RunConfig, metric: Metric, champion_score: float) -> float:
    """The configured margin, or else one that suits the metric."""
    return metric.default_margin(champion_score) if config.margin is None else config.margin


def describe_scores(gain: Gain, metric: Metric, name: str, other_name: str) -> str:
    """Both scores, each with its name."""
    scores = [format_score(each, metric.name) for each in (gain.score, gain.other)]
    return f"{metric.label} {scores[0]} for {name}, {scores[1]} for {other_name}"


def _compare_prices(comparison: Comparison, new: list[str], old: list[str]) -> tuple[float, str]:
    """The ratio of their costs or, if those are equal, of their sizes, and the word for a lower one."""
    new_cost, old_cost = comparison.cost_of(new) or 0.0, comparison.cost_of(old) or 0.0
    if new_cost == old_cost:
        return len(new) / len(old), "Fewer"
    return new_cost / old_cost if old_cost else np.inf, "Cheaper"


def _choose(config: RunConfig, metric: Metric, gain: Gain | None, size_ratio: float, fewer: str) -> Contest:
    if gain is None:
        return Contest(
            True, "It refits the champion's features, since a new selection could not be compared."
        )
    margin = margin_for(config, metric, gain.other)
    scores = f"on {gain.n_rows:,} rows: {describe_scores(gain, metric, 'the new features', 'the old')}"
    # A larger set that gained less would lose to the smaller one again the next night.
    if gain.low > 0 and (size_ratio <= 1 or gain.value > margin):
        return Contest(False, f"New features are clearly better than the champion's ({scores}).", gain)
    if size_ratio <= _MAX_SMALLER_SHARE and gain.low >= -margin and not config.prefer_champion:
        return Contest(False, f"{fewer} features are as good as the champion's ({scores}).", gain)
    return Contest(
        True, f"It refits the champion's features, as no others are clearly better ({scores}).", gain
    )


def _find_broken_limit(
    config: RunConfig, names: list[str], features: list[str], comparison: Comparison
) -> str | None:
    """Why the champion may not run on: a feature is gone, or they are too many or too dear."""
    if missing := [name for name in features if name not in names]:
        return f"the table no longer offers {format_names(missing)}"
    if config.max_k is not None and len(features) > config.max_k:
        return f"they are more than max_k ({config.max_k})"
    cost = comparison.cost_of(features)
    if cost is not None and config.budget is not None and not is_within(cost, config.budget):
        return f"they now cost {format_cost(cost)}, which is over the budget of {format_cost(config.budget)}"
    return None


def _find_other_request(config: RunConfig, record: VersionRecord) -> str | None:
    """How the config asks for other features than the champion's."""
    features = set(record.features)
    requests = {
        "`keep` names another": not features >= set(config.keep),
        "they split a column group": any(
            0 < len(features & {*group}) < len({*group}) for group in config.column_groups
        ),
        "k has changed": config.choose_k not in (None, record.k)
        or not (config.fdr or "auto" in config.k or record.k in config.sizes),
        "fdr has changed": config.fdr != record.config.get("fdr"),
        "choose_method names others": config.choose_method not in (None, record.method)
        or config.choose_method in config.feature_sets,
    }
    return next((request for request, applies in requests.items() if applies), None)


def _latest_folds(config: RunConfig, dataset: Dataset, version: PastVersion) -> list[Fold]:
    """Folds that test the latest of the rows that a version never saw. Empty if those are too few."""
    is_unseen = version.find_rows(dataset, row_roles(config.redacted())).is_unseen
    order = np.arange(len(dataset)) if dataset.order is None else dataset.order
    if dataset.gap and version.rows.latest is not None:
        is_unseen = is_unseen & (order > version.rows.latest + dataset.gap)
    if is_unseen.sum() < config.min_unseen_rows:
        return []
    n_tested = max(int(_TESTED_SHARE * len(dataset)), _MIN_TESTED_ROWS, config.min_unseen_rows)
    is_tested = is_unseen.copy()
    is_tested[is_unseen] = latest_rows(order[is_unseen], n_tested)
    folds = backtest_folds(dataset, is_tested, _STEP_STARTS)
    return [replace(fold, half_life=dataset.half_life) for fold in folds]


def _compare(
    dataset: Dataset, metric: Metric, first: np.ndarray | None, second: np.ndarray | None
) -> Gain | None:
    if first is None or second is None:
        return None
    gain = measure_gain(dataset, metric, first, second)
    return gain if np.isfinite(gain.value) else None


def _remembering(predict: PredictFolds) -> PredictFolds:
    known: dict[tuple[str, ...], np.ndarray | None] = {}

    def predict_once(recipe: Recipe, folds: list[Fold]) -> np.ndarray | None:
        key = (repr(recipe), *(fold.digest for fold in folds))
        if key not in known:
            known[key] = predict(recipe, folds)
        return known[key]

    return predict_once
