"""Defects in a model's input: a feature that is emptied, dead, recoded or in another unit.

All four get one test. Some values are suspect: the missing ones, one repeated value, the unseen categories,
or those of another size. They are a defect if they fill far more of the rows than they did in training, or in
any stretch of it, and are too many for a segment such as one country or the top of a sorted file.
A distribution that has only moved is no defect.
"""

import calendar
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ..data.values import as_text, epoch_seconds
from .effects import N_ROWS, Model, effect_of_replacing, redrawn, usual_spread
from .profile import ColumnProfile, Stretches
from .sample import RowSample
from .unseen import format_examples, unseen_categories

MIN_ROWS = 20  # Fewer suspect values prove nothing.
MIN_SHARE = 0.2  # of the rows
MIN_ODDS_RATIO = 20  # of a suspect value, against training: from 1% to 17%, or from 50% to 95%
MAX_SEGMENT_GROWTH = 2  # A segment may have so many times the rows that it had in training.
MIN_EFFECT = 0.1  # on the predictions, as a multiple of their usual spread

MIN_PERSISTENCE = 0.75  # From here a column moves in steps, as a month or a central bank's rate does.
MAX_LEVELS = 12  # A column with no more different numbers is read as one of categories.
MIN_UNIT_RATIO = 1.8  # A smaller factor is taken for drift.
MAX_MISFIT = 0.15  # the Kolmogorov-Smirnov distance that may remain once the unit is converted back
MAX_DRIFT_RATIO = 20  # No drift takes a column so many times beyond its range.

_FILLER = re.compile(r"0|-1|-?9{2,}|-9")
_MONTHS = "|".join(calendar.month_abbr[1:])
_PERIOD = re.compile(rf"({_MONTHS})[a-z]*|q[1-4]|.*(?<!\d)(19|20)\d\d(?!\d).*", re.IGNORECASE)


@dataclass(frozen=True)
class Defect:
    """A broken feature, and a sentence that says what is wrong with it and what to check."""

    column: str
    message: str


@dataclass(frozen=True)
class _Suspects:
    """Some of a column's values, which would be a defect if they were too many."""

    is_suspect: np.ndarray  # (n,) over all rows
    n_judged: int  # the rows that could have been suspect
    usual_share: float  # the most that training had, overall or in a stretch
    segment_rows: float  # the training rows of a segment that would look the same
    description: str
    may_be_season: bool = False  # Then even all the rows of a time may be such a segment.


def find_defects(
    predictor: Model,
    profiles: Mapping[str, ColumnProfile],
    rows: pd.DataFrame,
    *,
    n_rows: int | None = None,
    may_be_segment: bool = True,
) -> list[Defect]:
    """Return the broken features that move the predictions materially, the most harmful first.

    Parameters
    ----------
    predictor : Predictor
    profiles : dict of str to ColumnProfile
        What the features held in training. For a version of any release, both arguments come from
        `predictor, inputs = load_model(registry, version)` in `services/mlflow/registry/trained_inputs.py`,
        as `inputs.profiles`. For a table at hand, use `profile_in_order(features, order)`.
    rows : DataFrame
        New rows with all of the model's features, typed as a `Dataset` has them.
    n_rows : int, optional
        The size of the table, if `rows` are a sample of it.
    may_be_segment : bool, default=True
        False if these are all rows of their time, as at the gate. A column that holds only one of its
        usual values is then a defect too, unless it did so in stretches of the training rows.
    """
    sample = RowSample()
    sample.add(rows[predictor.features])
    n_rows, rows = n_rows or len(rows), sample.rows
    found = {name: _find(profiles[name], rows[name], n_rows, may_be_segment) for name in predictor.features}
    broken = {name: suspects for name, suspects in found.items() if suspects}
    if not broken:
        return []
    rng = np.random.default_rng(0)
    spread = usual_spread(predictor, profiles)
    effects = {}
    for name, suspects in broken.items():
        affected = rows[suspects.is_suspect].sample(N_ROWS, replace=True, random_state=0)
        change = effect_of_replacing(predictor, affected, name, redrawn(profiles[name], N_ROWS, rng))
        effects[name] = change * suspects.is_suspect.mean() / spread
    return [
        Defect(name, f"Column {name!r} {broken[name].description}")
        for name in sorted(effects, key=lambda name: -effects[name])
        if effects[name] >= MIN_EFFECT
    ]


def describe_defect(profile: ColumnProfile, values: pd.Series, *, may_be_segment: bool = True) -> str | None:
    """The test of one column, without a model. Returns the end of a sentence that starts with its name.

    >>> from lafs.monitoring.profile import profile_features
    >>> profile = profile_features(pd.DataFrame({"age": range(20, 70)}))["age"]
    >>> describe_defect(profile, pd.Series([0] * 30))
    'is 0 in 100% of the rows, against 0% in training; check whether its source is dead.'
    """
    suspects = _find(profile, values, len(values), may_be_segment)
    return suspects.description if suspects else None


def _find(profile: ColumnProfile, values: pd.Series, n_rows: int, may_be_segment: bool) -> _Suspects | None:
    if len(values) < MIN_ROWS or not profile.n_values:
        return None
    # Without stretches nothing tells whether a night's rows are like the whole table.
    may_be_segment = may_be_segment or not profile.stretches
    for suspects in _all_suspects(profile, values, profile.stretches_like(n_rows)):
        count = int(suspects.is_suspect.sum())
        odds = count / (suspects.n_judged - count + 1)
        is_frequent = count >= max(MIN_ROWS, MIN_SHARE * suspects.n_judged)
        is_unusual = odds * (1 - suspects.usual_share) >= MIN_ODDS_RATIO * suspects.usual_share
        is_segment = count * n_rows / len(values) <= MAX_SEGMENT_GROWTH * suspects.segment_rows
        if is_frequent and is_unusual and not (is_segment and (may_be_segment or suspects.may_be_season)):
            return suspects
    return None


def _all_suspects(profile: ColumnProfile, values: pd.Series, stretches: Stretches) -> Iterator[_Suspects]:
    is_missing = values.isna().to_numpy()
    yield _Suspects(
        is_missing,
        len(values),
        max(profile.missing_share, stretches.missing_share),
        profile.missing_share * profile.rows,
        f"is missing {_shares(is_missing.mean(), profile.missing_share)}; check its query or join.",
    )
    if is_missing.all():
        return
    if profile.kind == "category":
        yield from _recoded(profile, values, stretches)
        yield from _one_category(profile, values, stretches)
    elif len(profile.quantiles):
        is_date = pd.api.types.is_datetime64_any_dtype(values)
        numbers = np.asarray(epoch_seconds(values)) if is_date else _as_numbers(values)
        yield from _one_number(profile, numbers, stretches)
        if profile.kind == "number" and len(profile.magnitudes):
            yield from _converted(profile, numbers, stretches)
            yield from _far_outside(profile, numbers, stretches)


def _as_numbers(values: pd.Series) -> np.ndarray:
    return pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)


def _shares(share: float, trained_share: float) -> str:
    return f"in {share:.0%} of the rows, against {trained_share:.0%} in training"


def _moves_in_steps(profile: ColumnProfile) -> bool:
    if profile.stretches or profile.kind != "number":
        return profile.persistence >= MIN_PERSISTENCE
    # Without stretches, the only sign is that fractions repeat.
    return not profile.is_whole and 2 * len(np.unique(profile.magnitudes)) < len(profile.magnitudes)


def _recoded(profile: ColumnProfile, values: pd.Series, stretches: Stretches) -> Iterator[_Suspects]:
    unseen = unseen_categories(profile, values) if profile.categories else []
    is_unseen = values.isin(unseen).to_numpy()
    n_values = int(values.count())
    texts = [as_text(value) for value in unseen]
    if not texts:
        return
    is_respelt = texts[0].casefold() in {text.casefold() for text in profile.categories}
    is_calendar = all(_PERIOD.fullmatch(text) for text in [*texts, *profile.categories])
    # A new category in some of the rows is drift, and so is the next month.
    if is_respelt or not (2 * is_unseen.sum() < n_values or _moves_in_steps(profile) or is_calendar):
        yield _Suspects(
            is_unseen,
            n_values,
            max(profile.unseen_share, 0 if is_respelt else stretches.unseen_share),
            0,
            f"has categories that the model does not know in {is_unseen.mean():.0%} of the rows, such as "
            f"{format_examples(texts)}; check whether its codes have changed.",
        )


def _one_category(profile: ColumnProfile, values: pd.Series, stretches: Stretches) -> Iterator[_Suspects]:
    value = values.value_counts().index[0]
    share = profile.categories.get(as_text(value))
    is_value = values.isin([value]).to_numpy()
    if share and 2 * is_value.sum() > values.count() and not _moves_in_steps(profile):
        text = repr(as_text(value)[:60])
        yield _dead(profile, text, is_value, values.count(), share, stretches.commonest_share, np.inf)


def _one_number(profile: ColumnProfile, numbers: np.ndarray, stretches: Stretches) -> Iterator[_Suspects]:
    found, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if not len(found):
        return
    value = found[counts.argmax()] + 0  # never -0
    is_filler = _FILLER.fullmatch(f"{value:.15g}") or (profile.is_whole and value % 1 > 0)
    is_in_range = profile.minimum <= value <= profile.maximum
    if (profile.kind == "date" or _moves_in_steps(profile)) and (is_in_range or not is_filler):
        return
    levels, level_counts = np.unique(profile.quantiles, return_counts=True)
    shares = level_counts / level_counts.sum()
    share = shares[np.isclose(levels, value, rtol=1e-6, atol=0)].sum()
    text = str(np.datetime64(int(value), "s").astype("M8[D]")) if profile.kind == "date" else f"{value:.7g}"
    dead = partial(_dead, profile, text, numbers == value, counts.sum(), share)
    if is_filler and not (share and len(levels) <= 2):  # In a flag, 0 is a category.
        yield dead(stretches.commonest_share if share else 0, share)
    elif 2 * counts.max() > counts.sum():  # One day's or one shop's rows share a value, which may be new.
        is_any_size = len(levels) <= MAX_LEVELS or value in (profile.minimum, profile.maximum)
        yield dead(stretches.commonest_share, np.inf if is_any_size else shares[levels != 0].max())


def _dead(
    profile: ColumnProfile,
    text: str,
    is_value: np.ndarray,
    n_values: int,
    share: float,
    in_stretches: float,
    segment_share: float,
) -> _Suspects:
    """One repeated value, judged among the values that are not missing."""
    present = 1 - profile.missing_share
    description = f"is {text} {_shares(is_value.mean(), share * present)}; check whether its source is dead."
    usual_share = max(share, in_stretches / present)
    return _Suspects(is_value, n_values, usual_share, segment_share * profile.n_values, description)


def _converted(profile: ColumnProfile, numbers: np.ndarray, stretches: Stretches) -> Iterator[_Suspects]:
    """Values that lie where training had few, and have the training distribution once converted back."""
    is_nonzero = np.isfinite(numbers) & (numbers != 0)  # A factor leaves zeros as they are.
    values = numbers[is_nonzero]
    if len(values) < MIN_ROWS or _moves_in_steps(profile):
        return
    size, usual_size = np.median(np.abs(values)), np.median(profile.magnitudes)
    candidates = [(values - 32) / 1.8, values * 1.8 + 32]  # the one common conversion with an offset
    if max(size / usual_size, usual_size / size) >= MIN_UNIT_RATIO * np.sqrt(stretches.median_ratio):
        candidates.append(values * usual_size / size)
    share_beyond = min(np.mean(profile.magnitudes <= size), np.mean(profile.magnitudes >= size))
    if profile.is_whole and np.mean(values % 1 > 0) > 0.5:
        share_beyond = 0
    elif profile.is_whole and size < usual_size:  # Division would have left fractions.
        return
    is_unusual = share_beyond * (1 + MIN_ODDS_RATIO) <= 1
    if is_unusual and min(_misfit(each, profile) for each in candidates) <= MAX_MISFIT + len(values) ** -0.5:
        description = _describe_unit(profile, numbers, is_nonzero)
        yield _Suspects(is_nonzero, len(values), 0, 2 * share_beyond * profile.rows, description, True)


def _far_outside(profile: ColumnProfile, numbers: np.ndarray, stretches: Stretches) -> Iterator[_Suspects]:
    """Values that are several times too large or too small for the training range."""
    sizes = np.abs(np.where(numbers == 0, np.nan, numbers))
    reach = min(MIN_UNIT_RATIO * stretches.median_ratio, MAX_DRIFT_RATIO)
    if _moves_in_steps(profile):
        reach = MAX_DRIFT_RATIO
    for is_far in (sizes > profile.magnitudes[-1] * reach, sizes < profile.magnitudes[0] / reach):
        if is_far.any():
            yield _Suspects(is_far, np.isfinite(sizes).sum(), 0, 0, _describe_unit(profile, numbers, is_far))


def _describe_unit(profile: ColumnProfile, numbers: np.ndarray, is_suspect: np.ndarray) -> str:
    size, usual_size = np.median(np.abs(numbers[is_suspect])), np.median(profile.magnitudes)
    return (
        f"has a typical size of {size:.5g} in {is_suspect.mean():.0%} of the rows, "
        f"against {usual_size:.5g} in training; check its unit."
    )


def _misfit(values: np.ndarray, profile: ColumnProfile) -> float:
    """The Kolmogorov-Smirnov distance from the non-zero training values, with a little slack for rounding."""
    trained = profile.quantiles[profile.quantiles != 0]
    if not len(trained):
        return 1.0
    ordered = np.sort(values)
    slack = np.minimum(np.abs(trained), np.ptp(np.quantile(trained, [0.1, 0.9]))) / 10
    below = ordered.searchsorted(trained - slack) / len(values) - trained.searchsorted(trained) / len(trained)
    up_to = trained.searchsorted(trained, "right") / len(trained)
    return float(
        max(below.max(), (up_to - ordered.searchsorted(trained + slack, "right") / len(values)).max())
    )
