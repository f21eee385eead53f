"""From settings to a labelled table with its columns sorted by role."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..config.data import NO_GROUP, DataSettings
from ..data.column_types import ColumnType, column_type_of, column_type_of_dtype
from ..data.dataset import Dataset
from ..data.missing import DEFAULT_MISSING
from ..data.numbers import CLOCK_UNIT
from ..data.schema import PositionalColumns, TableSchema
from ..data.subjects import named_subjects
from ..errors import InputError
from .arrays import as_text
from .inference.columns import convert_table, note_case_variants
from .inference.groups import with_inferred_groups
from .inference.identifiers import choose_id, prefixes, row_ids_to_leave_out
from .inference.numeric_dates import refuse_dates_as_numbers
from .labels import are_codes, labelled_rows, make_target, target_columns
from .names import find_column, resolve_column
from .notes import Notes
from .request import Matrix, ReadRequest, SourceInfo
from .roles import NESTED_REASON, ROW_ID_REASON, Roles, as_keys, as_order, as_weights, resolve_roles
from .tall.sample import read_or_sample
from .tall.whole import WholeTable
from .timing import last_final_time, with_gap, without_immature_rows


@dataclass(frozen=True)
class SelectionInput:
    """What one fit of a selector needs. `X` is a frame, or a CSR matrix if the file was sparse."""

    X: Any
    names: list[str]
    dataset: Dataset  # the target and the rows' other roles; it has no features if `X` is sparse


@dataclass(frozen=True)
class ReadResult:
    dataset: Dataset
    whole: WholeTable | None  # if the dataset is a sample
    rows: np.ndarray  # (n,) the positions of its rows in the source
    sparse: Matrix | None  # the features, if they stayed out of the dataset


def read_dataset(settings: DataSettings, frame: Any = None) -> Dataset:
    """Read a labelled table, and infer its schema.

    Parameters
    ----------
    settings : DataSettings
        Where the table is, how to read it, and what its columns are for.
    frame : pandas.DataFrame, polars.DataFrame or pyarrow.Table, optional
        A table to read in place of `settings.data`, which then only names it in messages. It is typed
        like a file, and is not changed. A named index is read only if a setting names it.

    Returns
    -------
    Dataset
        Its notes say what was assumed or left out.
    """
    return read_labelled(settings, frame).dataset


def read_for_selection(settings: DataSettings) -> SelectionInput:
    """Like `read_dataset`, but sparse data stays sparse."""
    needs_dense = (
        settings.group not in (None, NO_GROUP)
        or any([settings.order_by, settings.id, settings.weight])
        or any([settings.types, settings.missing])
        or settings.target not in (None, "target")
    )
    result = read_labelled(settings, keep_sparse=not needs_dense)
    dataset = result.dataset
    if result.sparse is None:
        X, names = dataset.features, dataset.names
    else:
        X, names = _sparse_features(result.sparse, result.rows, settings.drop)
    return SelectionInput(X, names, dataset)


def _sparse_features(matrix: Matrix, rows: np.ndarray, drop: list[str]) -> tuple[Any, list[str]]:
    dropped = {resolve_column(name, matrix.names, "--drop") for name in drop}
    columns = [at for at, name in enumerate(matrix.names) if name not in dropped]
    values = matrix.values[rows][:, columns]
    names = [matrix.names[at] for at in columns]
    infinite = np.flatnonzero(np.isinf(values.data))
    if len(infinite):
        row = rows[np.searchsorted(values.indptr, infinite[0], side="right") - 1] + 1
        name = names[values.indices[infinite[0]]]
        raise InputError(f"Column {name!r} holds infinity in data row {row:,}. Correct the value.")
    return values, names


def read_labelled(settings: DataSettings, frame: Any = None, keep_sparse: bool = False) -> ReadResult:
    """`read_dataset`, with the means to read a sampled table again."""
    notes = Notes()
    expected = _expected_columns(settings, frame is not None)
    request = ReadRequest(
        settings, frame=frame, expected_columns=expected, keep_sparse=keep_sparse, sample=settings.sample
    )
    batch, drawn = read_or_sample(request, settings, notes)
    table, source = batch.table, batch.source
    del batch
    settings = _with_declarations(settings, source, notes)
    targets = target_columns(table.column_names, settings, source, notes)
    source_columns = list(source.own_columns or table.column_names)

    if source.sparse is not None:  # these name columns of the matrix, which are not in the table
        settings = settings.model_copy(update={"keep": [], "drop": []})
    names = table.column_names
    roles = resolve_roles(names, targets, settings)
    configured_types = {resolve_column(name, names, "--types"): to for name, to in settings.types.items()}

    labelled = labelled_rows(table, targets, settings, source, Notes() if drawn else notes)
    if len(labelled) < len(table):
        table = table.take(labelled)
    rows = drawn.positions[labelled] if drawn else labelled
    row_numbers = rows + 1

    def read_keys(name: str, flag: str) -> pd.Series:
        as_written = TableSchema(column_types={name: "category"})
        keys, _ = convert_table(table.select([name]), row_numbers, as_written, settings, source, notes)
        return as_keys(keys[name], flag, row_numbers)

    groups = read_keys(roles.group, "--group") if roles.group else None
    if groups is not None and roles.groups_by_prefix:
        groups = prefixes(groups)
    ids = read_keys(roles.id, "--id") if roles.id else None

    # A dropped column is no feature, but still tells whose rows they are.
    dropped_keys = {
        name: as_text(table[name]).to_pandas().replace("", None)
        for name in named_subjects(name for name in names if name in roles.dropped)
        if not pa.types.is_nested(table[name].type)
    }
    table = _columns_to_convert(table, roles)
    known = _source_schema(source, source_columns, targets)
    known = replace(known, column_types=_target_type(table, targets, settings) | configured_types)
    converted, schema = convert_table(table, row_numbers, known, settings, source, notes)
    column_types = dict(zip(converted, map(column_type_of_dtype, converted.dtypes), strict=True))
    converted = _nullable_booleans_as_numbers(converted)

    labels_as_written = configured_types.get(targets[0]) == "category"
    task = drawn.task(settings.task, converted[targets]) if drawn else settings.task
    target = make_target(converted[targets], task, labels_as_written, source, notes)
    order = as_order(converted[roles.order_by], row_numbers) if roles.order_by else None
    if roles.order_by and roles.order_by not in configured_types:
        refuse_dates_as_numbers(converted[roles.order_by])
    weights = as_weights(converted[roles.weight], row_numbers) if roles.weight else None
    features = _features(converted, rows, roles, source, notes, drawn.rates.base if drawn else 1.0)
    note_case_variants(features, notes)
    row_id = choose_id(converted, {*features.columns, *roles.non_features, *source.unnamed_columns})
    dataset = Dataset(
        features,
        target,
        target_name=targets[0],
        groups=None if groups is None else groups.to_numpy(str),
        order=order,
        order_is_duration=roles.order_by is not None and _holds_times(converted[roles.order_by], schema),
        ids=None if ids is None else ids.to_numpy(str),
        weights=weights,
        proposed={"id": row_id} if row_id and ids is None else {},
        left_out=_left_out(names, roles, converted, features),
    )
    if drawn:
        dataset = drawn.weighted(dataset, labelled, targets, notes)
    if settings.group is None and source.sparse is None:
        row_ids = [name for name, reason in dataset.left_out.items() if reason == ROW_ID_REASON]
        dataset = with_inferred_groups(dataset, converted[row_ids].assign(**dropped_keys), roles, notes)
    if not dataset.names and source.sparse is None:
        problem = "No column is left to select from. Check the file and --drop."
        raise InputError(" ".join([problem, *notes.to_list()]))
    until = last_final_time(dataset, settings)
    dataset = with_gap(without_immature_rows(dataset, until, settings, notes), settings, notes)
    whole = None
    if drawn and dataset.sample:
        codes = dict(zip(drawn.labels[labelled], target.values, strict=True)) if target.n_classes else {}
        reading = replace(schema, column_types=column_types)
        whole = WholeTable(
            drawn.source,
            drawn.rates,
            drawn.counts,
            settings,
            roles,
            reading,
            dataset.take(np.arange(0)),
            codes,
            until,
        )
        dataset = whole.counted(dataset, notes)
    feature_types = dict(zip(dataset.names, map(column_type_of_dtype, dataset.features.dtypes), strict=True))
    dataset = replace(dataset, notes=notes.to_list(), schema=replace(schema, column_types=feature_types))
    return ReadResult(dataset, whole, rows, source.sparse)


def _holds_times(column: pd.Series, schema: TableSchema) -> bool:
    return column_type_of(column) == "date" or schema.units.get(str(column.name)) == CLOCK_UNIT


def _with_declarations(settings: DataSettings, source: SourceInfo, notes: Notes) -> DataSettings:
    """Fill in the settings that the file itself declares, where the user has left them open."""
    declared: dict[str, Any] = {}
    real_values = sorted(DEFAULT_MISSING & source.nominal_values)
    if real_values and not settings.missing:
        declared["missing"] = sorted(DEFAULT_MISSING - source.nominal_values)
        notes.assume("that {} is no missing value, as the file declares it (--missing)", *real_values)
    weights = source.weight_column
    if weights and not find_column(weights, settings.drop):
        if not settings.weight:
            declared["weight"] = weights
            notes.add(f"Weighted the rows as the file does (--drop {weights} does not).")
        elif not find_column(weights, [settings.weight]):
            declared["drop"] = [*settings.drop, weights]
            notes.add("Left out the file's own row weights, in favour of --weight.")
    return settings.model_copy(update=declared)


def _left_out(
    names: list[str], roles: Roles, converted: pd.DataFrame, features: pd.DataFrame
) -> dict[str, str]:
    """The reason for each column that is neither a feature nor the target."""
    configured = roles.reasons()
    used = {*features.columns, *roles.targets}
    reasons = {}
    for name in names:
        if name not in used:
            reasons[name] = configured.get(name) or (ROW_ID_REASON if name in converted else NESTED_REASON)
    return reasons


def _expected_columns(settings: DataSettings, is_in_memory: bool) -> tuple[str, ...]:
    group = None if settings.group == NO_GROUP else settings.group
    named = [settings.target, settings.time, settings.event, settings.id, group, settings.order_by]
    if is_in_memory:  # any of these may be a frame's index
        named += [settings.weight, (group or "").removesuffix(":prefix")]
        named += [*settings.keep, *settings.drop]
    elif not settings.target:
        named += ["target", "label", "class"]
    return tuple(name for name in named if name)


def _columns_to_convert(table: pa.Table, roles: Roles) -> pa.Table:
    """The features, target, order and weights. Dropped columns are never typed, so they cannot fail."""
    needed = {name for name in (*roles.targets, roles.order_by, roles.weight) if name}
    unneeded = roles.non_features - needed
    table = table.select([at for at, name in enumerate(table.column_names) if name not in unneeded])
    for name in needed:
        is_class_label = roles.targets == [name]
        if pa.types.is_dictionary(table[name].type) and not is_class_label:  # such as ARFF's {0,1}
            table = table.set_column(table.column_names.index(name), name, as_text(table[name]))
    return table


def _source_schema(source: SourceInfo, columns: list[str], targets: list[str]) -> TableSchema:
    """What prediction must know of the file itself."""
    positional_columns = None
    if source.is_headerless:
        labels = tuple(name for name in targets if name in columns)
        positional_columns = PositionalColumns(len(columns), labels)
    return TableSchema(
        encoding=source.encoding,
        sheet=source.sheet,
        date_formats=source.date_formats,
        has_header=source.has_header,
        positional_columns=positional_columns,
        header_rows=source.header_rows if (source.header_rows or 0) > 1 else None,
    )


def _target_type(table: pa.Table, targets: list[str], settings: DataSettings) -> dict[str, ColumnType]:
    """The target's column type, where it must not be inferred like a feature's."""
    if len(targets) > 1:
        return {}
    if settings.task == "regression":
        return {targets[0]: "number"}
    return {targets[0]: "category"} if are_codes(table[targets[0]]) else {}


def _nullable_booleans_as_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    nullable = frame.columns[[isinstance(dtype, pd.BooleanDtype) for dtype in frame.dtypes]].tolist()
    return frame.astype(dict.fromkeys(nullable, float)) if nullable else frame


def _features(
    converted: pd.DataFrame, rows: np.ndarray, roles: Roles, source: SourceInfo, notes: Notes, rate: float
) -> pd.DataFrame:
    features = converted.drop(columns=list(roles.non_features), errors="ignore")
    if not len(features.columns):
        return features
    row_ids = row_ids_to_leave_out(
        features, rows, notes, kept=roles.kept, unnamed=source.unnamed_columns, rate=rate
    )
    return features.drop(columns=row_ids)
