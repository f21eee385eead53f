"""What can be said of a version that was registered without an explanation."""

import ast
import re
from dataclasses import replace
from typing import Any

from ..data.dataset import Dataset
from ..evaluation.association import measure_associations
from ..io.roles import NESTED_REASON, ROLE_REASONS, ROW_ID_REASON
from .columns import ColumnTable, ExplainedColumn
from .near_copies import find_near_copies
from .rejected import DEFAULT_FDR, UNTESTED_REASON, explain_rejected, left_out_columns

# Such a version names the columns that the reader left out only in these notes.
_NAME_LISTS = {
    re.compile(r"Left out as row ids: (.*) \(--keep overrides this\)\."): ROW_ID_REASON,
    re.compile(r"Left out (.*): nearly every row has its own text .*"): ROW_ID_REASON,
    re.compile(r"Left out (.*): lists and bytes cannot be features\."): NESTED_REASON,
}
_SAVED_INDEX = re.compile(r"Left out the unnamed first column as a saved index \(--keep (.*) keeps it\)\.")
_UNNAMED_REST = re.compile(r" and [\d,]+ more$")


def explain_earlier_version(
    *,
    features: list[str],
    method: str,
    metric: str,
    config: dict[str, Any],
    names: list[str],
    reader_notes: list[str],
    dataset: Dataset | None,
) -> ColumnTable:
    """`names` are the columns that the methods were offered. `dataset` is None if it is no longer stored."""
    left_out, incomplete = _left_out_by_reader(reader_notes)
    left_out |= _left_out_by_config(config)
    for name in left_out.keys() & set(names):  # `keep` makes a feature of a column with a role.
        del left_out[name]
    notes = ["This version was registered without an explanation, so it has no drop losses or effects."]
    q_values: dict[str, float] = {}
    if dataset is None:
        notes.append("Its training table is not in this workspace, so the other columns cannot be tested.")
        selected = set(features)
        others = [ExplainedColumn(name, None, UNTESTED_REASON) for name in names if name not in selected]
        others += left_out_columns(left_out)
    else:
        associations = measure_associations(dataset, config.get("seed", 0))
        notes += [associations.caveat] if associations.caveat else []
        q_values = dict(zip(dataset.names, associations.q_values.tolist(), strict=True))
        near_copies = find_near_copies(dataset.features, features)
        dataset = replace(dataset, left_out=left_out)
        others = explain_rejected(dataset, features, q_values, DEFAULT_FDR, near_copies, interactions=[])

    columns = []
    for rank, name in enumerate(features, 1):
        is_forced = name in config.get("keep", [])
        reason = "The config asks for it." if is_forced else f"Ranked {rank} of {len(features)} by {method}."
        columns.append(ExplainedColumn(name, "selected", reason, q_values.get(name)))
    return ColumnTable(metric, [*columns, *others], [*notes, *incomplete])


def _left_out_by_config(config: dict[str, Any]) -> dict[str, str]:
    reasons = dict.fromkeys(config.get("drop", []), ROLE_REASONS["drop"])
    for role in ("weight", "order_by", "group", "id"):
        if config.get(role):
            reasons[config[role].removesuffix(":prefix")] = ROLE_REASONS[role]
    return reasons


def _left_out_by_reader(notes: list[str]) -> tuple[dict[str, str], list[str]]:
    """The reason for each column that the notes name, and the notes that count further ones.

    >>> list(_left_out_by_reader(["Left out as row ids: 'a', 'b, c' (--keep overrides this)."])[0])
    ['a', 'b, c']
    """
    reasons = {}
    incomplete = []
    for note in notes:
        if index := _SAVED_INDEX.fullmatch(note):
            reasons[index[1]] = ROW_ID_REASON
        for pattern, reason in _NAME_LISTS.items():
            if listed := pattern.fullmatch(note):
                quoted, has_more = _UNNAMED_REST.subn("", listed[1])
                reasons |= dict.fromkeys(ast.literal_eval(f"[{quoted}]"), reason)
                incomplete += [note] if has_more else []
    return reasons, incomplete
