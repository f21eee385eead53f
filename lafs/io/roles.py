"""What each column is for, and the values of those that are no features: ids, groups, order and weights."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..config.data import NO_GROUP, DataSettings
from ..data.column_types import column_type_of
from ..errors import InputError, format_names
from .names import find_column, resolve_column

ROW_ID_REASON = "An id: it only names or numbers the rows (--keep overrides this)."
SUBJECT_REASON = "It names the rows' subjects, which the folds keep apart (--group none overrides this)."
NESTED_REASON = "It holds lists or bytes, which cannot be features."
ROLE_REASONS = {
    "weight": "It holds the rows' weights (--weight).",
    "order_by": "It orders the rows in time (--order-by).",
    "group": "It groups the rows (--group).",
    "id": "An id: it names the rows (--id).",
    "drop": "Dropped by the config (--drop).",
}


@dataclass(frozen=True)
class Roles:
    """The settings' columns, under the names that the table has for them."""

    targets: list[str]  # one column, or time and event
    group: str | None
    groups_by_prefix: bool
    order_by: str | None
    id: str | None
    weight: str | None
    kept: list[str]
    dropped: set[str]

    @property
    def non_features(self) -> set[str]:
        """A column with a role is no feature unless it is kept."""
        with_role = {name for name in (self.group, self.order_by, self.id, self.weight) if name}
        return self.dropped | set(self.targets) | (with_role - set(self.kept))

    def reasons(self) -> dict[str, str]:
        """Why each dropped column, and each one with a role, would be no feature."""
        reasons = dict.fromkeys(self.dropped, ROLE_REASONS["drop"])
        roles = {"weight": self.weight, "order_by": self.order_by, "group": self.group, "id": self.id}
        return reasons | {name: ROLE_REASONS[role] for role, name in roles.items() if name}


def resolve_roles(names: list[str], targets: list[str], settings: DataSettings) -> Roles:
    """Find the configured columns among `names`, and refuse roles that exclude each other."""

    def resolve(configured: str | None, flag: str) -> str | None:
        name = resolve_column(configured, names, flag) if configured else None
        if name in targets:
            raise InputError(f"{name!r} is the target, so it cannot also be {flag}. Name another column.")
        return name

    group = settings.group or ""
    if group.lower() == NO_GROUP and not find_column(group, names):
        group = ""
    groups_by_prefix = group.endswith(":prefix") and not find_column(group, names)
    roles = Roles(
        targets=targets,
        group=resolve(group.removesuffix(":prefix") if groups_by_prefix else group, "--group"),
        groups_by_prefix=groups_by_prefix,
        order_by=resolve(settings.order_by, "--order-by"),
        id=resolve(settings.id, "--id"),
        weight=resolve(settings.weight, "--weight"),
        kept=[resolve_column(name, names, "--keep") for name in settings.keep],
        dropped={resolve_column(name, names, "--drop") for name in settings.drop},
    )
    if len(set(targets)) < len(targets):
        raise InputError(f"{targets[0]!r} cannot be both the time and the event. Set --time and --event.")
    if clash := [name for name in roles.kept if name in roles.dropped or name in targets]:
        raise InputError(
            f"{format_names(clash)} cannot be kept as a feature and also be dropped or the target."
        )
    return roles


def as_keys(column: pd.Series, flag: str, row_numbers: np.ndarray) -> pd.Series:
    """Return ids or groups as text: 007 stays 007, but an int that became a float is the same id."""
    _require_all(column.notna(), f"a value for {flag}", row_numbers)
    texts = column.astype("str")
    return texts.str.removesuffix(".0") if texts.str.fullmatch(r"-?\d+\.0").all() else texts


def as_order(column: pd.Series, row_numbers: np.ndarray) -> np.ndarray:
    """Return numbers as they are, and dates as epoch seconds."""
    if column_type_of(column) == "category":
        raise InputError(
            f"--order-by needs dates or numbers, but {column.name!r} holds "
            f"{format_names(column.cat.categories, 3)}. If those are dates, set --date-format."
        )
    _require_all(column.notna(), "a date or number for --order-by", row_numbers)
    return column.to_numpy("int64") / 1e6 if column_type_of(column) == "date" else column.to_numpy(float)


def as_weights(column: pd.Series, row_numbers: np.ndarray, may_be_zero: bool = False) -> np.ndarray:
    """With `may_be_zero`, as for one batch of a table, no weight need be above 0."""
    if column_type_of(column) != "number" or not (may_be_zero or (column > 0).any()):
        raise InputError(
            f"--weight needs numbers, some above 0, but {column.name!r} has none. Name another column."
        )
    _require_all(column >= 0, "a weight of 0 or more", row_numbers)
    return column.to_numpy(float)


def _require_all(is_valid: pd.Series, need: str, row_numbers: np.ndarray) -> None:
    if not is_valid.all():
        raise InputError(
            f"Column {is_valid.name!r} needs {need} in every row, but has none in {(~is_valid).sum():,}, "
            f"first in data row {row_numbers[is_valid.argmin()]:,}. Fill in or remove those rows."
        )
