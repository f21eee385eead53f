from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from lafs.config.data import DataSettings
from lafs.errors import InputError
from lafs.io.dataset import read_dataset

NAN = np.nan


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1,234.5", "12", "1,000"], [1234.5, 12, 1000]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1\u00a0234,5", "1'000"], [1234.5, 1000]),
        (["1,23,456", "7"], [123456, 7]),
        (["$1,200.50", "-$3", "($4.00)", "5"], [1200.5, -3, -4, 5]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12.5%", "7 %", "0"], [0.125, 0.07, 0]),
        (["36 months", "60 months"], [36, 60]),
        (["\u22121.5", "2-", "+3", "1e-3"], [-1.5, -2, 3, 0.001]),
        (["1.5", " ", "?", "NA", "null", "-", "#DIV/0!", "None", "2"], [1.5, *[NAN] * 7, 2]),
        (["true", "", "FALSE"], [1, NAN, 0]),
    ],
)
def test_numbers(read_column, texts, values):
    column = read_column(texts).features["x"]
    assert column.dtype == float
    np.testing.assert_array_equal(column, values)


@pytest.mark.parametrize(
    "texts",
    [
        ["0", "1", "2", "3+"],
        ["1st", "2nd", "3rd"],
        ["1.2.10", "1.3.11"],
        ["none", "-"],
        ["0x1F", "0x20"],
        ["1A", "2A"],
    ],
)
def test_codes_stay_categories(read_column, texts):
    assert read_column(texts).features["x"].tolist() == texts


def test_other_columns_settle_the_decimal_mark(read):
    dataset = read("a;b;y\n1.234;0,5;0\n950;1,250;1\n")
    assert dataset.features.to_dict("list") == {"a": [1234, 950], "b": [0.5, 1.25]}
    dataset = read("a;b;y\n1,234;0.5;0\n950;1.250;1\n")
    assert dataset.features.to_dict("list") == {"a": [1234, 950], "b": [0.5, 1.25]}


@pytest.mark.parametrize(("text", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)])
def test_a_mark_that_nothing_settles_is_asked_for(read_column, text, point, comma):
    with pytest.raises(InputError, match="--decimal"):
        read_column([text, "950"], ";")
    assert read_column([text, "950"], ";", decimal=".").features["x"][0] == point
    assert read_column([text, "950"], ";", decimal=",").features["x"][0] == comma


@pytest.mark.parametrize("invalid", ["<0.5", "12 kg", "1.5.5"])
def test_an_invalid_value_among_numbers_is_named_and_can_be_settled(read_column, invalid):
    texts = ["1.5", "2.5", invalid, "3.5"]
    with pytest.raises(InputError, match=f"'{invalid}' in column 'x', data row 3.*--missing.*--types"):
        read_column(texts)
    np.testing.assert_array_equal(read_column(texts, missing=[invalid]).features["x"], [1.5, 2.5, NAN, 3.5])
    assert read_column(texts, types="X=category").features["x"].tolist() == texts
    assert read_column(texts, drop="x").names == ["other"]


def test_named_missing_texts_replace_the_usual_ones(read_column):
    assert read_column(["NA", "EU"]).features["x"].isna().tolist() == [True, False]
    assert read_column(["NA", "EU"], missing="?").features["x"].tolist() == ["NA", "EU"]
    column = read_column(["-999.0", "-999", "NA", "1"], missing="-999").features["x"]
    np.testing.assert_array_equal(column, [NAN, NAN, NAN, 1])


def test_infinity_names_its_column_and_row(read):
    content = "a,b,y\n1,2,\n1,2,0\n3,-inf,1\n"
    with pytest.raises(InputError, match="'b' holds infinity in data row 3"):
        read(content)
    assert read(content, missing="inf,-inf").features["b"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    "texts",
    [
        ["2024-02-01", "2024-01-31"],
        ["2024/2/1", "2024.01.31"],
        ["01/02/2024", "31/01/2024"],
        ["2/1/24", "1/31/24"],
        ["01.02.2024", "31.01.2024 00:00"],
        ["1 Feb 2024", "31-JAN-24"],
        ["February 1st, 2024", "Wed, Jan 31 2024"],
        ["2024-02-01T01:00:00+01:00", "2024-01-31T00:00:00Z"],
        ["2/1/2024 12:00 AM", "1/31/2024 0:00"],
    ],
)
def test_dates(read_column, texts):
    column = read_column(texts).features["x"]
    assert column.tolist() == [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-01-31")]
    assert column.dtype == "datetime64[us]"


def test_an_open_date_order_is_asked_for(read_column):
    texts = ["01/02/2024", "03/04/2024"]
    with pytest.raises(InputError, match=r"'01/02/2024'.*--date-format"):
        read_column(texts)
    assert read_column(texts, date_format="DD/MM/YYYY").features["x"][0] == pd.Timestamp("2024-02-01")
    assert read_column(texts, date_format="%m/%d/%Y").features["x"][0] == pd.Timestamp("2024-01-02")


def test_dates_in_two_orders_are_refused(read_column):
    with pytest.raises(InputError, match=r"'01/31/2024'.*day first"):
        read_column(["31/01/2024", "30/01/2024", "01/31/2024"])


def test_digits_become_dates_on_request(read_column):
    dataset = read_column(["20240131", "20240201"], types="x=date", date_format="%Y%m%d")
    assert dataset.features["x"][0] == pd.Timestamp("2024-01-31")


@pytest.mark.parametrize("others", [["V57"], ["V57", "E909.1", "other"], ["0042T", "3074F"], ["038", "n.d."]])
def test_codes_that_mostly_look_like_numbers_are_categories(read_column, others):
    texts = [*map(str, range(400, 440)), "250.0", "250.00", "250.83", *others] * 2
    assert read_column(texts).features["x"].tolist() == texts


@pytest.mark.parametrize(("step", "stray"), [(0.31, "E01"), (1, "<5"), (1, "1O"), (1, "10K"), (1, "ask")])
def test_a_stray_cell_among_measurements_is_no_code(read_column, step, stray):
    with pytest.raises(InputError, match=f"'{stray}' in column 'x'"):
        read_column([*(f"{20 + step * n:g}" for n in range(40)), stray])


@pytest.mark.parametrize("code", ["-999", "-999.0", "-999,00", "\u2212999"])
@pytest.mark.parametrize(
    "present", [["a", "b"], ["2024-01-01", "2024-01-02"], ["true", "false"], ["1:30", "2:30"]]
)
def test_a_missing_code_matches_in_any_spelling_and_column(read_column, read_again, tmp_path, code, present):
    dataset = read_column([*present, "-999", "-999.00", "-9.99e2"], missing=[code])
    assert (
        dataset.features["x"].dtype.kind == read_column([*present, ""], name="b.csv").features["x"].dtype.kind
    )
    for frame in (dataset.features, read_again(dataset, tmp_path / "table.csv")):
        assert frame["x"].isna().tolist() == [False, False, True, True, True]


def test_a_missing_code_matches_in_the_target_and_in_float32():
    frame = pd.DataFrame({"x": np.float32([1, -999.9, 2, 3]), "y": ["a", "b", "-999.90", "a"]})
    dataset = read_dataset(DataSettings(data="rows", missing="-999.9"), frame)
    np.testing.assert_array_equal(dataset.features["x"], [1, NAN, 3])


def test_a_model_of_schema_version_1_keeps_a_code_that_it_learnt_as_a_category(
    read_column, read_again, tmp_path
):
    dataset = read_column(["a", "-999.0"], missing="-999")
    older = replace(dataset, schema=replace(dataset.schema, version=1))
    assert read_again(older, tmp_path / "table.csv")["x"].tolist() == ["a", "-999.0"]


def test_an_infinite_decimal_is_named_like_any_infinity():
    frame = pd.DataFrame({"x": [Decimal("1.234"), Decimal("-Infinity")], "y": [0, 1]})
    with pytest.raises(InputError, match="'x' holds infinity in data row 2"):
        read_dataset(DataSettings(data="rows"), frame)
    dataset = read_dataset(DataSettings(data="rows", missing="-inf"), frame)
    np.testing.assert_array_equal(dataset.features["x"], [1.234, NAN])


def test_categories_that_differ_only_in_case_stay_apart_with_a_note(read_column):
    dataset = read_column(["Paris", "paris", "Rome"] * 4)
    assert dataset.features["x"].nunique() == 3
    assert "differ only in case, in x (Paris / paris)" in " ".join(dataset.notes).replace("'", "")
