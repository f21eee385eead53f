"""What happens around the gate: what counts as unchanged, when to hold, and what a rollback means."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..config.data import ReadSettings
from ..config.loading import read_suite
from ..config.run import ExecutionSettings, RunConfig
from ..config.user_code import code_digest, describe
from ..data.dataset import Dataset
from ..evaluation.metrics import ABSOLUTE_MARGIN
from ..evaluation.recipe import Recipe
from ..models.predictor import Predictor
from ..models.scorers import EstimatorScorer
from ..models.spec import PAPER_MODEL
from .decision import Decision, Outcome, feature_changes, former_champions, is_paused
from .rows import TrainingRows
from .version import VersionRecord, row_roles

MAX_CREEP_PROMOTIONS = 30

# Where the table came from and where the work runs change nothing: the data's digest covers the rest.
_NOT_IN_FINGERPRINT = {*ReadSettings.model_fields, *ExecutionSettings.model_fields, "labels", "n_jobs"}


def fingerprint(config: RunConfig, data_digest: str) -> str:
    """A hash that two retrainings share if they must give the same result.

    Defaults are left out, so that a new config key does not make every model look changed.
    """
    settings = config.model_dump(mode="json", exclude=_NOT_IN_FINGERPRINT, exclude_defaults=True)
    if config.margin == ABSOLUTE_MARGIN:  # The usual default, which planning fills in.
        del settings["margin"]
    user_code = [code_digest(value) for value in (config.model, config.metric, *config.methods)]
    if any(user_code):
        settings["user_code"] = user_code
    for key in ("model", "metric"):  # Pydantic keeps a default if the field has its own serializer.
        if settings.get(key) == RunConfig.model_fields[key].default:
            settings.pop(key, None)
    if config.suite:
        suite = read_suite(Path(config.suite))
        settings["suite"] = [suite.expectations, suite.parameters] if suite.parameters else suite.expectations
    return hashlib.sha256(json.dumps([data_digest, settings], sort_keys=True).encode()).hexdigest()[:32]


def find_unchanged_version(history: Sequence[Decision], current_fingerprint: str) -> int | None:
    """The version of the gate's last decision, if it had this data and config."""
    automatic = [decision for decision in history if not decision.manual]
    if automatic and automatic[-1].fingerprint == current_fingerprint:
        return automatic[-1].version
    return None


def may_finish_more_methods(failures: Collection[str], record: VersionRecord, config: RunConfig) -> bool:
    """Whether a method failed under a time limit that has since been raised or removed."""
    old_limit = record.config.get("time_limit")
    if not failures or old_limit is None:
        return False
    return config.time_limit is None or config.time_limit > old_limit


def decide_unchanged(
    version: int, outcome: str, earlier_reason: str, champion: int | None, current_fingerprint: str
) -> Decision:
    """The decision for a retraining that repeats `version`, which the gate decided as `outcome`."""
    reason = f"The data and config are those of version {version}, which the gate {outcome}."
    if outcome == "held" and version != champion:
        reason += f" It is still held: {earlier_reason}"
    return Decision("unchanged", reason, version, champion, fingerprint=current_fingerprint)


def decide_without_signal(champion: int | None) -> Decision:
    """The decision for a retraining in which nothing beat chance."""
    production = "There is no champion." if champion is None else f"Version {champion} stays the champion."
    reason = (
        f"Nothing beats chance, so no version was registered. {production} "
        "Check that the labels are right, and are joined to the right rows."
    )
    return Decision("rejected", reason, None, champion, comparison="chance")


def find_earlier_champion(history: Sequence[Decision], champion: int) -> int | None:
    """The oldest recent champion from which the gate alone has led to this one.

    A version that a person made the champion is the new normal, so the search ends there.
    """
    moves = [decision for decision in history if decision.moves_champion]
    version = champion
    for decision in reversed(moves[-MAX_CREEP_PROMOTIONS:]):
        if decision.manual or decision.version != version or decision.previous is None:
            break
        version = decision.previous
    return None if version == champion else version


def defer_to_manual_decisions(
    decision: Decision, history: Sequence[Decision], champion: int | None
) -> Decision:
    """Hold a promotion if a rollback is in force, or if the champion changed while the gate worked."""
    obstacle = None
    if is_paused(history):
        obstacle = "a rollback holds automatic promotion until `lafs promote`"
    elif champion != decision.previous:
        obstacle = "the champion was changed meanwhile; use `lafs promote` if it should still win"
    if obstacle and decision.decision == "promoted":
        reason = f"It passed the gate, but {obstacle}. {decision.reason}"
        decision = replace(decision, decision="held", reason=reason)
    return replace(decision, previous=champion)


def find_rollback_target(
    history: Sequence[Decision], champion: int | None, existing: Collection[int]
) -> int | None:
    """The latest former champion that still exists."""
    return next((version for version in former_champions(history, champion) if version in existing), None)


def decide_manually(
    outcome: Outcome,
    version: int,
    record: VersionRecord,
    champion: int | None,
    champion_features: list[str],
    given_reason: str | None,
) -> Decision:
    """The decision for a promotion or a rollback that a person asked for."""
    reason = "By hand." if outcome == "promoted" else "Automatic promotion is held until `lafs promote`."
    if given_reason and given_reason.strip():
        reason += f" Reason: {given_reason.strip()}"
    return Decision(
        outcome,
        reason,
        version,
        champion,
        manual=True,
        metric=record.metric,
        figures={"cross_validated": record.scores[record.metric]},
        **feature_changes(champion_features, record.features),
    )


def rows_to_check_for_drift(dataset: Dataset, training_rows: TrainingRows, config: RunConfig) -> pd.DataFrame:
    """The rows that are new to the champion or, if they are few, the whole table."""
    unseen = training_rows.unseen(dataset, row_roles(config.redacted()))
    return dataset.features[unseen] if unseen.sum() >= config.min_unseen_rows else dataset.features


def required_features(champion: VersionRecord, config: RunConfig) -> list[str]:
    """The champion's features that the new table must have. One that has got a role is no accident."""
    dropped = {name.casefold() for name in (*config.drop, config.group, config.order_by, config.id) if name}
    return [name for name in champion.features if name.casefold() not in dropped]


def recipe_of(record: VersionRecord, names: list[str], current: RunConfig, predictor: Predictor) -> Recipe:
    """How a version was made, with its sizes cut to a table of these columns.

    `predictor` is the version's own model, and `current` is today's config.
    """
    config = record.config
    # A config of format 1 has no such key, and meant XGBoost at its own defaults.
    model = config.get("model", PAPER_MODEL)
    model_params = config["model_params"]
    if model == describe(current.model):
        model = current.model
    elif isinstance(predictor.scorer, EstimatorScorer) and not predictor.scorer.load_error:
        # A config holds only the description of an object.
        model = predictor.scorer.estimator
        model_params = {}
    sizes = [k for k in (*config["k"], record.k) if k != "auto"]
    recipe = Recipe(
        record.method,
        ks=sorted({min(k, len(names)) for k in sizes}),
        seed=config["seed"],
        params=config["method_params"].get(record.method, {}),
        keep=config["keep"],
        column_groups=config["column_groups"],
        class_weight=config["class_weight"],
        model_params=model_params,
        model=model,
        positive=config.get("positive"),
        # A stored `prefer` may hold an earlier champion's features, which were chosen on today's test rows.
        prefer=[
            name for name in config.get("prefer", []) if name in current.prefer and record.method == "lafs"
        ],
    ).with_fdr(config.get("fdr"), is_capped="auto" not in config["k"])
    columns = config.get("feature_sets", {}).get(record.method)
    return recipe.with_columns(columns) if columns else recipe
