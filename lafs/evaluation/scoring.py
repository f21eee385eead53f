"""The metrics of one run: the task's own under the config's positive class and threshold, and the user's."""

from dataclasses import dataclass, field

import numpy as np

from ..config.run import RunConfig
from ..config.user_code import import_object, is_import_path
from ..data.dataset import Dataset
from ..data.target import Target
from ..data.values import BOOLEAN_WORDS, as_text
from ..errors import InputError, suggest
from .formulas import BinaryRule
from .metrics import Metric, built_in_metrics, check_metric


@dataclass(frozen=True)
class Scoring:
    metrics: dict[str, Metric]  # every candidate is scored by all of them
    deciding: str | None = None  # the configured one; None for the task's default
    rule: BinaryRule = field(default_factory=BinaryRule)
    notes: list[str] = field(default_factory=list)  # what was assumed


def resolve_scoring(config: RunConfig, dataset: Dataset) -> Scoring:
    """Check `metric`, `positive` and `threshold` against the table, and return what they mean."""
    target = dataset.target
    rule = _binary_rule(config, target)
    metrics = built_in_metrics(target.task, rule)
    notes = []
    deciding = config.metric
    is_custom = deciding is not None and (callable(deciding) or is_import_path(deciding))
    names_labels = False
    if is_custom:
        from ..models.named_labels import labels_named_by_metric
        from .custom_metric import custom_metric

        metric, note = custom_metric(
            deciding,
            target,
            rule,
            weighted=dataset.weights is not None,
            has_positive=config.positive is not None,
        )
        function = import_object(deciding, "metric") if isinstance(deciding, str) else deciding
        names_labels = bool(labels_named_by_metric(function))
        metrics[metric.name] = metric
        deciding = metric.name
        notes.append(note)
    elif deciding is not None:
        check_metric(deciding, target.task)

    follows_positive = (is_custom and not names_labels) or deciding == "average_precision"
    positive_matters = follows_positive or config.threshold is not None
    if target.classes is not None and target.n_classes == 2 and config.positive is None and positive_matters:
        share = np.mean(target.values == rule.positive)
        label = str(target.classes[rule.positive])
        notes.append(
            f"Assumed that {label!r}, {share:.0%} of the rows, is the class of interest (--positive)."
        )
    return Scoring(metrics, deciding, rule, notes)


def positive_label(positive: str | None, target: Target) -> object | None:
    """The class that the key `positive` names, in which 1, "1.0" and a label's other case all count."""
    if positive is None or target.classes is None:
        return None
    labels = target.classes.tolist()
    for normalise in (as_text, _loosely):
        matches = [label for label in labels if normalise(label) == normalise(positive)]
        if len(matches) == 1:
            return matches[0]
    raise InputError(f"positive names the unknown label {positive!r}. {suggest(positive, labels)}")


def _binary_rule(config: RunConfig, target: Target) -> BinaryRule:
    if target.classes is None or target.n_classes != 2:
        if config.positive is not None or config.threshold is not None:
            actual = f"has {target.n_classes} classes" if target.n_classes else f"is for {target.task}"
            raise InputError(
                f"positive and threshold need two classes, and the target {actual}. Remove them."
            )
        return BinaryRule()
    label = positive_label(config.positive, target)
    return BinaryRule(1 if label is None else target.classes.tolist().index(label), config.threshold)


def _loosely(label: object) -> float | str:
    text = as_text(label).casefold()
    try:
        return float(BOOLEAN_WORDS.get(text, text))
    except ValueError:
        return text
