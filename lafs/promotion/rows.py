"""Which rows of a new table a model has seen in training.

A doubtful row counts as seen, since a training row that passes for new inflates the champion's score.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.time_order import latest_time
from ..data.values import as_number, as_text, epoch_seconds
from .formats import require_known

SCHEME = 2  # Any change to a hash below is a new scheme. 2 only adds `reach`, and is written only with it.
_MIN_DISTINCT_SHARE = 0.9  # Columns identify the rows if this share of the rows differ in them.
_NAN_BITS = 0x7FC00000
_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:\.0*)?")


@dataclass(frozen=True)
class TrainingRows:
    """Hashes of the rows that a version was trained on. The label is in none of them."""

    columns: list[str]  # those behind `values`
    distinctive: bool  # whether they tell the rows apart
    roles: dict[str, str | None]  # the columns behind `ids`, `groups` and `latest`, by config key
    latest: float | None
    values: np.ndarray
    ids: np.ndarray
    groups: np.ndarray
    # If the hashes are those of a sample: the highest draw that it holds, by label.
    reach: dict[str, float] | None = None

    @classmethod
    def of(cls, dataset: Dataset, features: list[str], roles: dict[str, str | None]) -> "TrainingRows":
        """Hash a training table's rows.

        The model's own features are used if they tell the rows apart, so that a change in another column
        does not make a row look new. Otherwise all columns are.
        """
        for columns in (features, dataset.names):
            values = np.unique(hash_rows(dataset.features[columns]))
            distinctive = len(values) >= _MIN_DISTINCT_SHARE * len(dataset)
            if distinctive:
                break
        latest = None if dataset.order is None else latest_time(dataset.order)
        ids = np.unique(hash_keys(() if dataset.ids is None else dataset.ids))
        groups = np.unique(hash_keys(() if dataset.groups is None else dataset.groups))
        reach = (
            None
            if dataset.draws is None
            else pd.Series(dataset.draws).groupby(_strata(dataset)).max().to_dict()
        )
        return cls(list(columns), distinctive, roles, latest, values, ids, groups, reach)

    def unseen(self, dataset: Dataset, roles: dict[str, str | None]) -> np.ndarray:
        """(n,) True for the rows that match no training row by id, group, time or values."""
        shared = {role for role, column in roles.items() if column and column == self.roles.get(role)}
        if dataset.is_panel and "order_by" in shared:  # A known subject has new rows in each period.
            shared -= {"id", "group"}
        matches = []  # one mask of seen rows for each way to recognise them
        if dataset.ids is not None and "id" in shared:
            matches.append(np.isin(hash_keys(dataset.ids), self.ids))
        if dataset.groups is not None and "group" in shared:
            matches.append(np.isin(hash_keys(dataset.groups), self.groups))
        has_values = set(self.columns) <= set(dataset.names)
        if dataset.order is not None and "order_by" in shared and self.latest is not None:
            # A stored time beyond the whole table may be a mistyped one, so other ways come first.
            is_plausible = self.latest <= latest_time(dataset.order)
            if is_plausible or not (matches or (self.distinctive and has_values)):
                matches.append(dataset.order <= self.latest)
        if (self.distinctive or not matches) and has_values:
            matches.append(np.isin(hash_rows(dataset.features[self.columns]), self.values))
        seen = np.any(matches, axis=0) if matches else np.ones(len(dataset), dtype=bool)
        if self.reach is not None and not self.has_time_of(dataset, roles):
            # The model also trained on rows outside its sample, which no hash stands for.
            reach = pd.Series(_strata(dataset)).map(self.reach).fillna(0).to_numpy()
            seen |= True if dataset.draws is None else dataset.draws > reach
        if dataset.groups is not None and not dataset.is_panel:
            codes = pd.factorize(dataset.groups)[0]
            seen = np.isin(codes, codes[seen])
        return ~seen

    def has_time_of(self, dataset: Dataset, roles: dict[str, str | None]) -> bool:
        """Whether the table's time alone tells which rows came later."""
        if dataset.order is None or self.latest is None or roles["order_by"] != self.roles.get("order_by"):
            return False
        return self.latest <= latest_time(dataset.order)

    def save(self, path: Path) -> None:
        about = {key: getattr(self, key) for key in ("columns", "distinctive", "roles", "latest")}
        about |= {"reach": self.reach} if self.reach else {}
        np.savez(
            path,
            scheme=SCHEME if self.reach else 1,
            about=json.dumps(about),
            values=self.values,
            ids=self.ids,
            groups=self.groups,
        )

    @classmethod
    def load(cls, path: Path) -> "TrainingRows":
        with np.load(path) as stored:
            require_known(int(stored["scheme"]), SCHEME, "The champion's record of its training rows")
            hashes = {key: stored[key] for key in ("values", "ids", "groups")}
            return cls(**json.loads(stored["about"].item()), **hashes)


def _strata(dataset: Dataset) -> np.ndarray:
    """(n,) each row's class or event as text, which decides its rate in a sample."""
    target = dataset.target
    if target.classes is not None:
        return np.array([as_text(label) for label in target.classes])[target.values]
    return np.full(len(target), "") if target.event is None else target.event.astype(str)


def hash_rows(frame: pd.DataFrame) -> np.ndarray:
    """(n,) uint64 that depend on neither the order nor the dtypes of the columns."""
    hashes = np.zeros(len(frame), dtype=np.uint64)
    for name in sorted(frame.columns):
        hashes = _mix_bits(hashes + _hash_cells(frame[name]))
    return hashes


def hash_keys(keys: Iterable[object]) -> np.ndarray:
    """(n,) uint64 of ids or group names, in which 7, "7.0" and "007" are the same."""
    return _hash_texts(_canonical_key(key) for key in keys)


def _canonical_key(key: object) -> str:
    text = as_text(key)
    whole_number = _WHOLE_NUMBER.fullmatch(text)
    return whole_number[1] if whole_number else text


def _hash_cells(column: pd.Series) -> np.ndarray:
    """(n,) uint64 that are the same for a number or date, whether it is typed or stored as text."""
    if column.dtype.kind in "fiub":
        return _float_bits(column.astype(float).to_numpy())
    if column.dtype.kind == "M":
        return _float_bits(epoch_seconds(column))
    codes, distinct = pd.factorize(column)
    texts = [as_text(value) for value in distinct]
    numbers = np.array([as_number(text) for text in texts], dtype=float)
    numbers = np.where(np.isnan(numbers), epoch_seconds(texts), numbers)
    hashes = np.where(np.isnan(numbers), _hash_texts(texts), _float_bits(numbers))
    return np.append(hashes, _float_bits(np.array([np.nan])))[codes]


def _float_bits(numbers: np.ndarray) -> np.ndarray:
    """The numbers' bits at float32 precision, which survives a trip through CSV or a narrower type."""
    with np.errstate(over="ignore"):
        rounded = numbers.astype(np.float32) + np.float32(0)  # Adding 0 turns -0 into 0.
    return np.where(np.isnan(rounded), _NAN_BITS, rounded.view(np.uint32)).astype(np.uint64)


def _hash_texts(texts: Iterable[str]) -> np.ndarray:
    digests = (hashlib.blake2b(text.casefold().encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), dtype="<u8")


def _mix_bits(x: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser. pandas has such a hash too, but does not promise to keep it."""
    x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> 31)
