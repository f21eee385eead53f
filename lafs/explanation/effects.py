"""Which way each feature acts in the final model: its partial dependence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.column_types import column_type_of
from ..data.dataset import Dataset
from ..models.predictor import Predictor
from .bins import digits_to_tell_apart, format_value
from .outcome import Outcome

SAMPLE_ROWS = 300
MAX_CATEGORIES = 8
QUANTILES = np.linspace(0.02, 0.98, 13)
MAX_FLAT_SPAN = 0.05  # of the standard deviation of the predictions
MAX_REVERSAL = 0.25  # A curve still rises if it falls back by no more than this share of its span.


@dataclass(frozen=True)
class Effect:
    """The model's mean prediction when one feature is set to each of some values, in all sampled rows."""

    feature: str
    outcome: Outcome
    is_curve: bool  # False for categories, and for two values
    labels: list[str]  # the values: in order for a curve, else the commonest first
    predictions: list[float]
    if_missing: float | None  # None if the feature is never missing
    average: float  # of the rows as they are
    n_hidden: int  # the rarer categories, which are not shown
    is_flat: bool

    def describe(self) -> str:
        """The direction of the effect, in a sentence or two."""
        label = self.outcome.label
        if self.is_flat:
            return f"By itself it hardly moves the {label}."
        sentences = []
        texts = {self.outcome.format(value) for value in self.predictions}
        if len(self.labels) > 1 and len(texts) == 1:
            which = (
                f"For each of its {len(self.labels)} commonest values"
                if self.n_hidden
                else "Whatever its value"
            )
            sentences.append(f"{which}, the {label} is {texts.pop()}.")
        elif len(self.labels) > 1:
            sentences.append(self._describe_curve() if self.is_curve else self._describe_categories())
        if self.if_missing is not None:
            sentences.append(f"Where it is missing, the {label} is {self.outcome.format(self.if_missing)}.")
        return " ".join(sentences)

    def _describe_curve(self) -> str:
        values = np.array(self.predictions)
        label = self.outcome.label
        allowed = MAX_REVERSAL * np.ptp(values)
        first, last = self.outcome.format(values[0]), self.outcome.format(values[-1])
        for verb, rising in {"raise": values, "lower": -values}.items():
            if first != last and (np.maximum.accumulate(rising) - rising).max() <= allowed:
                return f"Higher values {verb} the {label}, from {first} to {last}."
        return f"The {label} is {self._describe_extremes('at', self.labels)}."

    def _describe_categories(self) -> str:
        quoted = [repr(label) for label in self.labels]
        among = f"Among its {len(self.labels)} commonest values, the" if self.n_hidden else "The"
        return f"{among} {self.outcome.label} is {self._describe_extremes('for', quoted)}."

    def _describe_extremes(self, preposition: str, labels: list[str]) -> str:
        def place(index: np.intp) -> str:
            return f"{preposition} {labels[index]} ({self.outcome.format(self.predictions[index])})"

        return f"highest {place(np.argmax(self.predictions))} and lowest {place(np.argmin(self.predictions))}"


def measure_effects(dataset: Dataset, predictor: Predictor, features: list[str], seed: int) -> list[Effect]:
    """The effect of each of these features of the model."""
    table = dataset.features[predictor.features]
    weights = np.ones(len(table)) if dataset.weights is None else dataset.weights
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(weights))[:SAMPLE_ROWS]
    sample = table.iloc[rows]
    as_they_are = predictor.scores(sample).reshape(len(rows), -1)
    average = np.average(as_they_are, axis=0, weights=weights[rows])

    effects = []
    for name in features:
        column = table[name]
        values, n_hidden = _grid(column)
        missing = column[column.isna()].iloc[:1]
        grid = pd.concat([values, missing]) if len(missing) else values
        changed = sample.iloc[np.tile(np.arange(len(rows)), len(grid))].copy()
        changed[name] = grid.array.repeat(len(rows))
        scores = predictor.scores(changed).reshape(len(grid), len(rows), -1)
        means = np.average(scores, axis=1, weights=weights[rows])

        output = _choose_output(predictor, means)
        is_flat = np.ptp(means[:, output]) <= MAX_FLAT_SPAN * as_they_are[:, output].std()
        curve = means[:, output]
        baseline = float(average[output])
        if predictor.task == "survival":  # The scores are log hazards.
            curve = np.exp(curve - baseline)
            baseline = 1.0
        class_name = str(predictor.classes[output]) if predictor.classes else ""
        outcome = Outcome(dataset.target.task, dataset.target_name, class_name)
        extra_digits = digits_to_tell_apart(list(values.to_numpy()), format_value)
        effects.append(
            Effect(
                feature=name,
                outcome=outcome if is_flat else outcome.resolving(curve.min(), curve.max()),
                is_curve=column_type_of(column) != "category" and len(values) > 2,
                labels=[format_value(value, extra_digits) for value in values.to_numpy()],
                predictions=curve[: len(values)].tolist(),
                if_missing=float(curve[-1]) if len(missing) else None,
                average=baseline,
                n_hidden=n_hidden,
                is_flat=bool(is_flat),
            )
        )
    return effects


def _grid(column: pd.Series) -> tuple[pd.Series, int]:
    """Values of the column at which to predict, and the number of categories that they leave out."""
    present = column.dropna()
    if column_type_of(column) == "category":
        counts = present.value_counts()
        commonest = counts.index[counts > 0].to_series()
        return commonest.iloc[:MAX_CATEGORIES], max(0, len(commonest) - MAX_CATEGORIES)
    ordered = present.sort_values()
    distinct = ordered.drop_duplicates()
    if len(distinct) <= len(QUANTILES):
        return distinct, 0
    values = _at_quantiles(ordered)
    if len(values) < len(QUANTILES) / 2:  # One value fills most rows, and would hide the others.
        values = pd.concat([values, _at_quantiles(distinct)]).drop_duplicates().sort_values()
    return values, 0


def _at_quantiles(ordered: pd.Series) -> pd.Series:
    return ordered.iloc[np.rint(QUANTILES * (len(ordered) - 1)).astype(int)].drop_duplicates()


def _choose_output(predictor: Predictor, means: np.ndarray) -> int:
    """Of two classes the positive one, and of more the one that the feature moves most."""
    if len(predictor.classes) == 2:
        return predictor.classes.index(predictor.positive)
    return int(np.ptp(means, axis=0).argmax())
