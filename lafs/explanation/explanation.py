"""The explanation of a run's feature set, put together from the folds, the refits and the final model."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..errors import format_names
from ..evaluation.comparison import Comparison
from ..evaluation.recipe import Selection
from ..models.predictor import Predictor
from .columns import ColumnTable, ExplainedColumn, format_loss
from .drop_loss import DropLoss
from .effects import Effect, measure_effects
from .interactions import InteractionTable, tabulate_interaction
from .main_effects import unexplained_interactions
from .measurements import Measurements
from .near_copies import NearCopies
from .prices import BundleValue, describe_prices
from .rejected import DEFAULT_FDR, explain_rejected

MAX_PICTURED_INTERACTIONS = 4


@dataclass(frozen=True)
class FeatureEvidence:
    """All that speaks for one selected feature."""

    name: str
    q_value: float | None
    drop_loss: DropLoss | None
    effect: Effect | None
    folds: int  # that selected it or a stand-in
    is_forced: bool  # by the config
    is_unsteady: bool  # Fewer than half of the folds selected it.
    is_unproven: bool  # Neither its q-value nor its drop loss is clear.
    is_minor: bool = False  # The model scores nearly as well with it shuffled, so it has no drop loss.

    @property
    def may_be_luck(self) -> bool:
        return not self.is_forced and (self.is_unsteady or self.is_unproven)


# Not a dataclass: Prefect would walk through every field of one that is passed to a task.
class Explanation:
    """The table of all columns, and what the report draws beside it."""

    def __init__(
        self,
        table: ColumnTable,
        evidence: list[FeatureEvidence],
        interactions: list[tuple[list[str], float]],
        pictures: list[InteractionTable],
        near_copies: NearCopies,
        fdr: float,
        cautions: Sequence[str] = (),
        bundles: Sequence[BundleValue] = (),
    ) -> None:
        self.table = table
        self.evidence = evidence  # best feature first
        self.interactions = interactions  # their columns and z scores, strongest first
        self.pictures = pictures
        self.near_copies = near_copies
        self.fdr = fdr
        self.cautions = cautions  # sentences about a score that may not hold
        self.bundles = bundles

    @property
    def features(self) -> list[str]:
        return [each.name for each in self.evidence]

    def doubts(self) -> list[str]:
        """Sentences for the verdict, about a score that may not hold and features that may be luck."""
        doubtful = [each for each in self.evidence if each.may_be_luck]
        unsteady = [each.name for each in doubtful if each.is_unsteady]
        unproven = [each.name for each in doubtful if not each.is_unsteady]
        sentences = list(self.cautions)
        if unsteady:
            sentences.append(
                f"The folds disagree on {len(unsteady):,} of the {len(self.evidence):,} features. Selected "
                f"in fewer than half of them, and so perhaps by luck: {format_names(unsteady)}."
            )
        if unproven:
            sentences.append(
                f"No relation to the target was found for {format_names(unproven)}, which may be luck."
            )
        return sentences


def explain_selection(
    config: RunConfig,
    dataset: Dataset,
    comparison: Comparison,
    selection: Selection,
    predictor: Predictor | None,
    measurements: Measurements,
) -> Explanation:
    """Explain every column. `predictor` is the final model, if there are features."""
    fdr = config.fdr or DEFAULT_FDR
    plan = measurements.plan
    q_values = measurements.q_values
    measured = plan.measured
    measured_effects = measure_effects(dataset, predictor, measured, config.seed) if predictor else []
    effects = {each.feature: each for each in measured_effects}
    forced = set(plan.features if comparison.chosen.is_feature_set else config.keep)
    proposed = [columns for columns, _ in sorted(selection.interactions, key=lambda each: -each[1])]
    link = getattr(predictor and predictor.scorer, "link", None)  # The user's own estimator has none.
    found = unexplained_interactions(dataset, measured, proposed, link.inverse if link else "identity")
    interactions = [columns for columns, _ in found]

    evidence = []
    for name in plan.features:
        drop_loss = measurements.drop_losses.get(name)
        n_folds = sum(name in subset.matches for subset in plan.subsets)
        evidence.append(
            FeatureEvidence(
                name=name,
                q_value=q_values.get(name),
                drop_loss=drop_loss,
                effect=effects.get(name),
                folds=n_folds,
                is_forced=name in forced,
                is_unsteady=n_folds < len(plan.subsets) / 2,
                is_unproven=q_values.get(name, 0) > fdr and (drop_loss is None or drop_loss.low <= 0),
                is_minor=name in plan.minor,
            )
        )
    columns = [_explain_feature(each, comparison, len(plan.subsets), interactions) for each in evidence]
    prices = describe_prices(comparison, plan.features, measurements.if_free)
    columns += explain_rejected(dataset, plan.features, q_values, fdr, plan.near_copies, interactions, prices)
    notes = list(measurements.notes)
    if 0 < len(measured) < len(plan.features):
        notes.append(f"The drop loss and the effect are measured for the first {len(measured)} features.")
    pictures = [
        tabulate_interaction(dataset, each, comparison.scoring.rule.positive)
        for each in interactions[:MAX_PICTURED_INTERACTIONS]
    ]
    table = ColumnTable(comparison.metric, columns, notes)
    cautions = [*(recheck.sentence for recheck in measurements.rechecks), *measurements.half_sample]
    return Explanation(
        table, evidence, found, pictures, plan.near_copies, fdr, cautions, measurements.bundles
    )


def _explain_feature(
    evidence: FeatureEvidence, comparison: Comparison, n_folds: int, interactions: list[list[str]]
) -> ExplainedColumn:
    if comparison.beats_chance:
        sentences = [
            _describe_support(evidence, n_folds),
            *_describe_role(evidence, comparison, interactions),
        ]
    else:
        sentences = ["Nothing beats chance, so its place in the set may be luck."]
    loss = evidence.drop_loss
    bounds = (None, None, None) if loss is None else (loss.mean, loss.low, loss.high)
    return ExplainedColumn(evidence.name, "selected", " ".join(sentences), evidence.q_value, *bounds)


def _describe_support(evidence: FeatureEvidence, n_folds: int) -> str:
    if evidence.is_forced:
        return "The config asks for it."
    count = f"{evidence.folds} of {n_folds} folds"
    if evidence.is_unsteady:
        return f"Selected on all rows but in {count}, so it may be luck."
    if evidence.is_unproven:
        return f"Selected in {count}, but no relation to the target was found, so it may be luck."
    return f"Selected in {count}."


def _describe_role(
    evidence: FeatureEvidence, comparison: Comparison, interactions: list[list[str]]
) -> list[str]:
    sentences = []
    loss = evidence.drop_loss
    if loss is not None and evidence.folds:
        label = comparison.deciding_metric.label
        if loss.low > 0:
            sentences.append(f"Without it, {label} is {format_loss(loss.mean, comparison.metric)} worse.")
        else:
            sentences.append(f"Without it, {label} is not clearly worse.")
    if evidence.is_minor:
        sentences.append("Shuffling it hardly lowers the score, so no model was trained without it.")
    if evidence.effect is not None:
        sentences.append(evidence.effect.describe())
    partners = [name for columns in interactions if evidence.name in columns for name in columns]
    if partners:
        others = dict.fromkeys(name for name in partners if name != evidence.name)
        sentences.append(f"It acts together with {format_names(others)}.")
    return sentences
