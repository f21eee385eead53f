import bz2
import gzip
import io
import lzma
import zipfile
from datetime import date
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.io
import scipy.sparse

from lafs.config.data import DataSettings
from lafs.errors import InputError
from lafs.io import limits
from lafs.io.dataset import read_dataset, read_for_selection
from lafs.io.formats import columnar

X = np.array([[1.5, 0], [0, 2], [3, 0], [0, -4]])
Y = np.array([1, -1, 1, -1])
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "target": Y})
CSV = FRAME.to_csv(index=False).encode()
SVMLIGHT = "# a comment\n+1 1:1.5\n-1 2:2\n+1 1:3\n-1 2:-4 \n"


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zipped(buffer):
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "About this table")
        archive.writestr("data/table.csv", CSV)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return written(book.save)


BINARY = {
    "csv.gz": gzip.compress(CSV),
    "csv.bz2": bz2.compress(CSV),
    "csv.xz": lzma.compress(CSV),
    "csv.zst": pa.compress(CSV, "zstd", asbytes=True),
    "zip": written(zipped),
    "parquet": written(FRAME.set_axis([9, 4, 6, 5]).to_parquet),
    "feather": written(FRAME.to_feather),
    "xlsx": written(FRAME.to_excel),
    "mat": written(lambda buffer: scipy.io.savemat(buffer, {"X": X, "Y": Y[:, None]})),
    "sparse.mat": written(lambda buffer: scipy.io.savemat(buffer, {"X": scipy.sparse.csc_array(X), "Y": Y})),
    "npz": written(lambda buffer: np.savez(buffer, X=X, y=Y)),
}
TEXT = {
    "jsonl": FRAME.to_json(orient="records", lines=True),
    "json": FRAME.to_json(orient="records", indent=2),
    "svm": SVMLIGHT,
    "arff": "% about\n@RELATION r\n@ATTRIBUTE a\tINTEGER\n@attribute 'b' real\n"
    "@attribute target {-1,1}\n@DATA\n1.5,0,1\n{1 2}\n3,0,'1'\n0,-4,-1\n",
}


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("suffix", BINARY | TEXT)
def test_every_format_gives_the_same_table_with_or_without_its_suffix(read, suffix, named):
    dataset = read((BINARY | TEXT)[suffix], f"table.{suffix.upper()}" if named else "table")
    np.testing.assert_array_equal(dataset.features, X)
    np.testing.assert_array_equal(dataset.target.classes[dataset.target.values], Y)


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
@pytest.mark.parametrize("suffix", [*BINARY, "json"])
def test_a_truncated_file_is_refused(read, suffix, share):
    content = (BINARY | TEXT)[suffix]
    with pytest.raises(InputError, match="cut off"):
        read(content[: int(share * len(content))], f"table.{suffix}")


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"", "t.csv", "is empty"),
        (b"", "t.parquet", "is empty"),
        (b"\n \n", "t.csv", "is empty"),
        (b"a,b,y\n", "t.csv", "no rows"),
        (np.random.default_rng(0).bytes(2000), "t.csv", "binary"),
        (np.random.default_rng(0).bytes(2000), "t.xlsx", "cannot be read as"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", "t.csv", "binary"),
        (b"<!DOCTYPE html><html>404</html>", "t.csv", "web page"),
        (TEXT["jsonl"][:-9], "t.jsonl", "Line 4 .* cut off"),
        (TEXT["arff"][:-5], "t.arff", "cut off"),
        (FRAME.to_json(), "t.json", "orient='records'"),
        ('{"a":' * 17 + "1" + "}" * 17, "t.jsonl", "16 deep"),
        ('{"a":' * 50_000 + "1" + "}" * 50_000, "t.jsonl", "16 deep"),
        ("a," * 200_000 + "y\n", "t.csv", "limit is 200,000"),
        ("1 1:1\n0 2000000000:1\n", "t.svm", "limit is 10,000,000"),
        (written(lambda buffer: np.savez(buffer, X=X, y=Y.astype(object))), "t.npz", "never loaded"),
        (written(lambda buffer: np.savez(buffer, X=X.T, y=Y)), "t.npz", "2 rows but y has 4"),
        (written(lambda buffer: np.savez(buffer, A=X)), "t.npz", "no matrix"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_what_is_no_table_gets_one_clear_error(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.mark.parametrize(
    "suffix", ["csv", "csv.gz", "parquet", "feather", "xlsx", "mat", "npz", "svm", "json"]
)
def test_a_table_that_does_not_fit_in_memory_is_refused(read, monkeypatch, suffix):
    monkeypatch.setattr(limits, "free_memory", lambda: 50)
    with pytest.raises(InputError, match="GB of memory"):
        read((BINARY | TEXT | {"csv": CSV})[suffix], f"table.{suffix}")


def test_the_limits_on_lines_and_files(read, tmp_path, monkeypatch):
    monkeypatch.setattr("lafs.io.formats.text.MAX_LINE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="line of over 1 MB"):
        read("a" * (2 << 20))
    read(CSV, "second.csv")
    monkeypatch.setattr("lafs.io.sources.files.MAX_FILES", 1)
    with pytest.raises(InputError, match="2 files and the limit is 1"):
        read_dataset(DataSettings(data=tmp_path))


def test_a_cell_in_the_far_corner_of_a_sheet_is_refused(read):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", "x"
    with pytest.raises(InputError, match="reach to XFD1048576"):
        read(written(book.save), "table.xlsx")


@pytest.mark.parametrize("sheet", [None, "Sheet"])
def test_formatted_empty_cells_and_unread_sheets_take_no_memory(read, sheet):
    book = openpyxl.Workbook()
    for row in [["a", "y"], [1.5, 0], [2.5, 1]]:
        book.active.append(row)
    notes = book.create_sheet("notes")
    notes["A1"] = "Exported on Monday"
    for page in book:
        page["XFD1048576"].number_format = "0.00"
    if sheet:
        notes["XFD1048575"] = "a value"
    assert read(written(book.save), "table.xlsx", sheet=sheet).features["a"].tolist() == [1.5, 2.5]


def test_sheets_are_chosen_and_labels_come_from_another(read):
    data = [
        ["Voices"],
        [],
        ["a", "when"],
        *([at / 8, date(2024, 1, at)] for at in range(1, 6)),
        ["1,5", None],
    ]
    content = workbook(About=[["Read me"]], Data=data, Response=[["1=good, 2=bad"], *[[1], [2]] * 3])
    dataset = read(content, "table.xlsx", labels="response")
    assert dataset.features["a"].tolist() == [0.125, 0.25, 0.375, 0.5, 0.625, 1.5]
    assert dataset.features["when"][0] == pd.Timestamp("2024-01-01")
    assert dataset.target.classes.tolist() == [1, 2]
    assert len(read(content, "table.xlsx", sheet=2, labels="3")) == 6
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read(content, "table.xlsx", sheet="Dta")
    for target in (None, "quality"):
        with pytest.raises(InputError, match=r"another sheet .*'Response'.*--labels"):
            read(content, "table.xlsx", target=target)


def test_stored_types_become_the_four_column_types(read):
    table = pa.table(
        {
            "small": pa.array([1.5, 2], pa.float32()),
            "nullable": [1, None],
            "price": [Decimal("1.10"), None],
            "text number": ["1.5", " "],
            "code": pa.array(["7", "8"]).dictionary_encode(),
            "zoned": pa.array([0, 3600], pa.timestamp("s", "Europe/Berlin")),
            "wait": pa.array([90, 30], pa.duration("s")),
            "flag": [True, False],
            "address": [{"city": "Bonn"}, None],
            "tags": [[1], []],
            "target": ["a", "b"],
        }
    )
    dataset = read(written(lambda buffer: pyarrow.parquet.write_table(pa.concat_tables([table] * 2), buffer)))
    assert dataset.features.iloc[0].tolist() == [1.5, 1, 1.1, 1.5, "7", pd.Timestamp(0), 90, True, "Bonn"]
    assert dataset.features["small"].dtype == np.float32
    assert "'tags'" in dataset.notes[0]


def test_json_fields_may_nest_change_type_and_come_late(read):
    dataset = read('{"a": 1, "y": 0}\n\n{"y": 1, "a": "2.5", "b": {"c": "u"}}\n', "table.jsonl")
    assert dataset.features["a"].tolist() == [1, 2.5]
    assert dataset.features["b.c"].isna().tolist() == [True, False]


def test_arff_with_missing_values_dates_and_a_nominal_event(read):
    header = '@relation r\n@attribute on date "yyyy-MM-dd"\n@attribute k {none,a}\n@attribute t real\n'
    content = header + "@attribute e {0,1}\n@data\n2024-01-31,none,5,1\n?,?,7,0\n"
    dataset = read(content, "table.arff", time="t", event="e")
    assert dataset.features.iloc[0].tolist() == [pd.Timestamp("2024-01-31"), "none"]
    assert dataset.features.iloc[1].isna().all()
    assert dataset.target.event.tolist() == [True, False]


def test_sparse_data_stays_sparse_for_selection(save):
    chosen = read_for_selection(DataSettings(data=save(SVMLIGHT + "1 300000:7\n", "wide"), drop="f1"))
    assert scipy.sparse.issparse(chosen.X)
    assert (chosen.X.shape, chosen.X[4, -1], chosen.names[0]) == ((5, 299_999), 7, "f2")
    matrix = save(written(lambda buffer: scipy.sparse.save_npz(buffer, scipy.sparse.coo_array(X))), "x.npz")
    chosen = read_for_selection(DataSettings(data=matrix, labels=save("sick\nyes\n?\nno\nno\n")))
    np.testing.assert_array_equal(chosen.X.toarray(), X[[0, 2, 3]])


def test_a_table_that_scikit_learn_ships():
    assert read_dataset(DataSettings(data="sklearn:breast_cancer")).features.shape == (569, 30)


@pytest.mark.parametrize("suffix", ["json", "jsonl", "arff", "svm", "parquet"])
@pytest.mark.parametrize("name", ["a", "[a]"])
def test_csv_is_read_under_any_name(read, suffix, name):
    assert read(f"{name},y\n1.5,0\n2,1\n", f"table.{suffix}").features[name].tolist() == [1.5, 2]


@pytest.mark.parametrize("first_line", ["// exported", "```json"])
def test_damaged_json_is_not_taken_for_csv(read, first_line):
    with pytest.raises(InputError, match=r"Line 1 .* not complete JSON"):
        read(first_line + '\n{"a": 1.5, "y": 0}\n{"a": 2, "y": 1}\n', "table.jsonl")


def test_a_large_parquet_file_is_read_in_groups_of_columns_to_the_same_table(read, monkeypatch):
    frame = FRAME.assign(text=["x", None, "y", "x"], when=pd.Timestamp("2020-01-01"))
    content = frame.to_parquet(row_group_size=3)
    whole = read(content, "table.parquet", target="target")
    monkeypatch.setattr(columnar, "MAX_PARQUET_GROUP_CELLS", 8)
    grouped = read(content, "table.parquet", target="target")
    pd.testing.assert_frame_equal(grouped.features, whole.features)
    assert grouped.names == ["a", "b", "text", "when"]
