"""Formats that hold a matrix X and labels y: svmlight, .mat and .npz."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from ...data.values import tidy
from ...errors import InputError, format_names
from ..limits import MAX_SPARSE_COLUMNS, check_memory, check_width
from ..names import unique_names
from ..notes import Notes
from ..request import Batch, Matrix, ReadRequest, SourceInfo
from ..sources.files import File

LABEL = "target"


def read_svmlight(file: File, request: ReadRequest, notes: Notes) -> Iterator[Batch]:
    from sklearn.datasets import load_svmlight_file

    check_memory(3 * file.path.stat().st_size, file.name)
    with file.path.open("rb") as stream:
        stream.seek(3 * (file.head(3) == b"\xef\xbb\xbf"))
        values, labels = load_svmlight_file(stream, zero_based=True)
    # A column is named for its index as written, so that two files always agree. Unwritten ones are zero.
    wanted = [
        int(name[1:]) for name in request.only_columns or () if name[:1] == "f" and name[1:].isdecimal()
    ]
    width = max([values.shape[1] - 1, *wanted]) + 1
    check_width(width, file.name, MAX_SPARSE_COLUMNS)
    values.resize(len(labels), width)
    first = 0 if 0 in wanted or (values.indices == 0).any() else 1
    return _batches(
        Matrix(values[:, first:], [f"f{at}" for at in range(first, width)], labels), file, request
    )


def read_mat(file: File, request: ReadRequest, notes: Notes) -> Iterator[Batch]:
    from scipy.io import loadmat, whosmat

    if file.head(10) == b"MATLAB 7.3":
        raise InputError(f"{file.name} is a MATLAB 7.3 file. Save it again with save(..., '-v7').")
    with file.path.open("rb") as stream:
        cells = sum(np.prod(shape, dtype=float) for _, shape, stored in whosmat(stream) if stored != "sparse")
        check_memory(16 * cells, file.name)
        variables = {name: value for name, value in loadmat(stream).items() if not name.startswith("__")}
    return _batches(_matrix_among(variables, file), file, request)


def read_npz(file: File, request: ReadRequest, notes: Notes) -> Iterator[Batch]:
    from scipy import sparse

    with file.path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        try:
            variables = dict(archive)
        except ValueError as error:
            if "pickle" not in str(error):
                raise
            raise InputError(
                f"{file.name} holds pickled objects, which are never loaded. "
                "Save arrays of numbers or text, such as y.astype(str)."
            ) from None
    if {"format", "shape", "data"} <= set(variables):  # written by scipy.sparse.save_npz
        with file.path.open("rb") as stream:
            variables["X"] = sparse.load_npz(stream)
    return _batches(_matrix_among(variables, file), file, request)


def _matrix_among(variables: Mapping[str, Any], file: File) -> Matrix:
    by_folded = {name.lower(): value for name, value in variables.items()}

    def first_of(*names: str) -> Any:
        return next((by_folded[name] for name in names if name in by_folded), None)

    values = first_of("x", "data", "features", "fea")
    labels = first_of("y", "target", "labels", "label", "gnd")
    if values is None or values.ndim != 2 or values.dtype.kind not in "biuf":
        raise InputError(
            f"{file.name} holds {format_names(variables) or 'nothing'} "
            "but no matrix of real numbers called X. "
            "Save the features as X, one row a sample, and the labels as y."
        )
    if hasattr(values, "tocsr"):
        values = values.tocsr()
        values.check_format()
    if labels is not None:
        labels = _vector(labels)
        if len(labels) != values.shape[0]:
            raise InputError(
                f"In {file.name}, X has {values.shape[0]:,} rows but y has {len(labels):,} values. "
                "Save one row of X and one label for each sample."
            )
    check_width(values.shape[1], file.name, MAX_SPARSE_COLUMNS)
    given = first_of("feature_names")
    names = [] if given is None else [tidy(str(name)) for name in _vector(given)]
    if len(names) != values.shape[1]:
        names = [f"f{at}" for at in range(values.shape[1])]
    return Matrix(values, unique_names([LABEL, *names])[1:], labels)


def _vector(array: Any) -> np.ndarray:
    flat = np.ravel(array.toarray() if hasattr(array, "toarray") else array)
    if flat.dtype == object:  # a MATLAB cell array
        flat = np.array([np.ravel(cell)[0] if np.size(cell) else "" for cell in flat])
    return flat.astype(str) if flat.dtype.kind == "S" else _native(flat)


def _native(array: np.ndarray) -> np.ndarray:
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _batches(matrix: Matrix, file: File, request: ReadRequest) -> Iterator[Batch]:
    if not file.is_only_file:
        raise InputError(f"{file.name} holds a matrix, and those are read one file at a time. Name one file.")
    values = matrix.values
    n_rows = values.shape[0]
    is_sparse = hasattr(values, "tocsr")
    labels = {} if matrix.labels is None else {LABEL: pa.array(matrix.labels)}
    if is_sparse and request.keep_sparse:
        yield Batch(pa.table(labels or {LABEL: pa.nulls(n_rows)}), SourceInfo(sparse=matrix))
        return

    # At least one column must tell the number of rows.
    positions = [at for at, name in enumerate(matrix.names) if request.needs(name)] or [0]
    names = matrix.names
    if len(positions) < len(names):
        names = [names[at] for at in positions]
        values = values[:, positions]
    what = file.name
    if is_sparse:
        what += ", as a dense table (only `lafs select` keeps sparse data sparse),"
    check_width(len(names), what)
    request.check_fits(n_rows, len(names), what)
    step = request.batch_rows(n_rows, len(names))
    for start in range(0, n_rows, step):
        block = values[start : start + step]
        block = block.toarray(order="F") if is_sparse else np.asfortranarray(_native(block))
        label_columns = [column[start : start + step] for column in labels.values()]
        yield Batch(pa.table([*block.T, *label_columns], [*names, *labels]))
