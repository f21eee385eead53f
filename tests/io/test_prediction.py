import io
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from lafs.config.data import DataSettings, ReadSettings
from lafs.data.column_types import column_type_of
from lafs.data.schema import TableSchema
from lafs.errors import InputError
from lafs.io import limits
from lafs.io.dataset import read_dataset
from lafs.io.notes import Notes
from lafs.io.prediction import read_for_prediction
from lafs.io.writing import write_csv


def read_batches(settings, column_types):
    return read_for_prediction(settings, TableSchema(column_types), Notes())


@pytest.fixture
def replay(read, read_again, save):
    """Train on one text, and read another as its model would."""

    def replay(training, new, flags=None, **training_flags):
        return read_again(read(training, **training_flags), save(new, "new"), **flags or {})

    return replay


def test_guesses_are_repeated_where_the_new_file_could_not_settle_them(replay):
    training = "a;on;zip;n;y\n0,5;31/01/2024;007;-9;0\n1,5;01/02/2024;A1;1;1\n"
    frame = replay(training, "N;zip;on;a\n-9;007;03/04/2024;1.250\n", missing="-9")
    assert frame.iloc[0, :3].tolist() == [1250, pd.Timestamp("2024-04-03"), "007"]
    assert frame["n"].isna().all()


@pytest.mark.parametrize(
    ("training", "new", "message"),
    [
        ("a;y\n0,5;0\n1,5;1\n", "a\n1.250\n0.5\n", "--decimal"),
        ("a,y\n0.5,0\n1.5,1\n", "a;b\n1,250;1\n0,5;2\n", "--decimal"),
        ("a,y\n31/01/2024,0\n30/01/2024,1\n", "a\n01/31/2024\n", "day first"),
        ("a,y\n5 kg,0\n6 kg,1\n", "a,b\n11 lb,1\n", "numbers in kg"),
        ("a,y\n1,0\n2,1\n", "a\n1\nmany\n", "'many' in column 'a', data row 2"),
        ("a,b,c,y\n1,2,3,0\n2,3,4,1\n", "b,x\n1,2\n", "needs: 'a', 'c'"),
        ("5,1,7,0\n3,2,1,1\n", "5,1\n", "no header and 2 columns"),
    ],
)
def test_a_file_that_contradicts_training_is_refused(replay, training, new, message):
    with pytest.raises(InputError, match=message):
        replay(training, new)


def test_a_flag_overrides_what_training_saw(replay):
    assert replay("a;y\n0,5;0\n1,5;1\n", "a\n1.250\n0.5\n", {"decimal": "."})["a"].tolist() == [1.25, 0.5]


@pytest.mark.parametrize("new", ["u,1,2,3\n", "1,2,3\n", "c4,c3,c2\n3,2,1\n"])
def test_positional_names_hold_with_or_without_the_label(replay, new):
    frame = replay("u,5,1,7\nv,3,2,1\nu,4,4,9\n", new, target="c1")
    assert frame.to_dict("list") == {"c2": [1], "c3": [2], "c4": [3]}


def test_the_encoding_of_training_is_the_fallback(replay):
    content = "city,y\nКиїв,0\nЛьвів,1\n".encode("cp1251")  # noqa: RUF001
    assert replay(content, content, encoding="cp1251")["city"].tolist() == ["Київ", "Львів"]


def test_svmlight_columns_keep_their_index(replay):
    frame = replay("1 1:1 3:1\n0 2:1\n", "0 2:5\n")
    assert frame.to_dict("list") == {"f1": [0], "f2": [5], "f3": [0]}


def test_a_header_alone_gives_no_batch_but_must_have_the_columns(save):
    assert list(read_batches(ReadSettings(data=save("a,b\n")), {"a": "number"})) == []
    with pytest.raises(InputError, match="needs: 'c'"):
        list(read_batches(ReadSettings(data=save("a,b\n")), {"a": "number", "c": "number"}))


def test_no_row_with_data_is_dropped(replay):
    frame = replay("a,b,y\n1,u,0\n2,v,1\n", "a,b,y\n,,1\n1,u,\n,,\n\n?,?,?\n2,Total,\n,,\n , , \n")
    np.testing.assert_array_equal(frame["a"], [np.nan, 1, np.nan, np.nan, 2])


@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl", "db"])
def test_sources_stream_in_order_and_every_batch_has_the_same_types(tmp_path, monkeypatch, form):
    monkeypatch.setattr(limits, "BATCH_CELLS", 1)
    late = {"code": 7, "flag": True, "on": "2024-01-31", "x": 1.5}
    frame = pd.DataFrame([{"n": at, **(late if at > 150 else {})} for at in range(250)])
    path = tmp_path / f"table.{form}"
    settings = ReadSettings(data=path)
    if form == "db":
        with closing(sqlite3.connect(path)) as connection:
            frame.to_sql("t", connection)
        settings = ReadSettings(data=f"sqlite:///{path}", query="SELECT * FROM t")
    elif form == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame.convert_dtypes(), f"to_{form}")(path)
    types = {"x": "number", "on": "date", "flag": "boolean", "code": "category", "n": "number"}
    batchs = list(read_batches(settings, types))
    assert [len(batch) for batch in batchs] == [100, 100, 50]
    assert all({name: column_type_of(column) for name, column in batch.items()} == types for batch in batchs)
    assert pd.concat(batchs)["n"].tolist() == list(range(250))
    assert batchs[-1].iloc[-1].tolist() == [1.5, pd.Timestamp("2024-01-31"), True, "7", 249]


def test_rows_that_hold_no_data_are_left_out_and_named(read, read_again, save):
    content = "a,b,y\n1,5,0\n2,6,1\nSubtotal,11,\na,b,y\nunknown,7,0\n3,8,1\nTotal,26,\n4 rows selected\n"
    dataset = read(content.replace("Subtotal,11,\n", ""))
    notes = Notes()
    assert read_again(dataset, save(content), notes=notes)["b"].tolist() == [5, 6, 7, 8]
    assert notes.to_list()[-3:] == [
        "Left out the row '4 rows selected', 'Total' below the table.",
        "Left out the row 'Subtotal' within the table.",
        "Left out the header where it repeats (1 of the rows, first data row 4).",
    ]


def test_a_column_must_be_in_one_of_the_files(read, read_again, save, tmp_path):
    dataset = read("a,b,c,y\n1,2,3,0\n2,3,4,1\n")
    save("a,b,y\n1,2,0\n", "new/1.csv")
    save("a,b,y\n3,4,0\n", "new/2.csv")
    with pytest.raises(InputError, match="needs: 'c'"):
        read_again(dataset, tmp_path / "new")
    save("A,b,C\n5,6,7\n", "new/3.csv")
    np.testing.assert_array_equal(read_again(dataset, tmp_path / "new")["c"], [np.nan, np.nan, 7])


def test_a_declared_boolean_with_missing_values(replay):
    content = "a,b,y\nyes,1,0\n,1,1\nNo,1,1\n"
    np.testing.assert_array_equal(
        replay(content, content, types="a=boolean")["a"].astype(float), [1, np.nan, 0]
    )


def test_a_column_keeps_its_own_decimal_mark_among_any_others(read, read_again, save):
    content = "a;b;c;d;y\n0,5;$1.5;$2.5;1,000;0\n1,250;$2.5;$3.5;2,000;1\n"
    frame = read_again(read(content), save(content), columns=["a", "d"])
    assert frame.to_dict("list") == {"a": [0.5, 1.25], "d": [1000, 2000]}


def test_a_large_csv_file_is_read_as_it_is_scored(save, monkeypatch):
    monkeypatch.setattr("lafs.io.formats.arrow_csv.MIN_BLOCK_CHARACTERS", 1)
    content = "a,b\n" + "1,2\n" * 20_000 + "1,2,3\n"
    batches = read_batches(ReadSettings(data=save(content)), {"a": "number"})
    assert len(next(batches)) < 20_000
    with pytest.raises(InputError, match="Line 20,002"):
        list(batches)


def test_written_csv_holds_no_formula():
    frame = pd.DataFrame({"=name": pd.Categorical(["=1+1", " @x", "-1", None]), "n": [-1.5, 2, 3, 4]})
    write_csv(frame, buffer := io.StringIO())
    assert buffer.getvalue() == "'=name,n\n'=1+1,-1.5\n' @x,2.0\n-1,3.0\n,4.0\n"
    assert frame["=name"][0] == "=1+1"


def test_a_first_row_of_words_is_data(replay):
    training = "pain,icd,y\nMild,250.0,0\nNone,V45,1\nMild,250.00,1\n"
    frame = replay(training, "pain,icd\nNone,V45\nMild,250.0\nMild,250.00\n", types="icd=category")
    assert frame["icd"].tolist() == ["V45", "250.0", "250.00"]
    assert replay("u,5,0\nC1,3,1\nu,4,1\n", "C1,3\nu,4\n")["c1"].tolist() == ["C1", "u"]


@pytest.mark.parametrize("first_row", ["N,N", "N,", "kg,cm"])
def test_an_invalid_first_row_is_an_error_and_no_second_header(replay, first_row):
    with pytest.raises(InputError, match=r"data row 1, .* --header-rows 2"):
        replay("a,b,y\n1,2,0\n2,3,1\n", f"a,b\n{first_row}\n1,2\n3,4\n")


def test_a_row_of_units_is_skipped_if_training_had_one_or_it_has_brackets(replay):
    with_units = "a,b,y\nkg,cm,\n1,2,0\n2,3,1\n"
    assert replay(with_units, with_units)["a"].tolist() == [1, 2]
    assert replay(with_units, "a,b\n5,6\n")["a"].tolist() == [5]
    assert replay("a,b,y\n1,2,0\n2,3,1\n", "a,b\n(kg),(cm)\n1,2\n3,4\n")["a"].tolist() == [1, 3]


def test_without_a_decimal_mark_from_training_no_row_changes_another(read_again, save):
    dataset = read_dataset(DataSettings(data="frame"), pd.DataFrame({"a": [0.5, 1.5], "y": [0, 1]}))
    notes = Notes()
    frame = read_again(dataset, "frame", pd.DataFrame({"a": ["1,234", "1.234"]}), notes=notes)
    assert frame["a"].tolist() == [1234, 1.234]
    assert "a decimal point" in notes.to_list()[0]
    with pytest.raises(InputError, match="--decimal"):
        read_again(dataset, "frame", pd.DataFrame({"a": ["0,5", "1.234"]}))
    assert read_again(dataset, save("a;b\n0,5;1\n1.234;1\n"))["a"].tolist() == [0.5, 1234]


@pytest.mark.parametrize("units", [",-,-", "-,-,-", "--,n/a,\u2013", ",[-],[-]"])
def test_a_row_of_dashes_below_the_header_is_not_scored(replay, units):
    frame = replay("a,b,y\n1,2,0\n2,3,1\n", f"key,a,b\n{units}\nk1,1,2\nk2,3,4\n")
    assert frame["a"].tolist() == [1, 3]


@pytest.mark.parametrize("rows", ["-,-,-\n1,-,7", "-,-,kg\n1,2,7", ",,%\n1,2,7"])
def test_a_row_that_could_hold_units_or_no_values_is_asked_about(replay, rows):
    training, new = "a,b,y\n1,2,0\n2,3,1\n", f"a,b,unused\n{rows}\n3,4,8\n"
    with pytest.raises(InputError, match="--header-rows to 2 if it holds units"):
        replay(training, new)
    assert replay(training, new, {"header_rows": 2})["a"].tolist() == [1, 3]
    np.testing.assert_array_equal(replay(training, new, {"header_rows": 1})["a"], [np.nan, 1, 3])


def test_a_first_row_with_a_key_and_dashes_is_scored(replay):
    assert len(replay("a,b,y\n1,2,0\n2,3,1\n", "key,a,b\nk0,-,-\nk1,1,2\nk2,3,4\n")) == 3
