import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from lafs import LAFSSelector, make_selector

pytestmark = pytest.mark.filterwarnings("error")

NUMBERS = [f"{value:.2f}" for value in np.linspace(-5, 900, 60)]


def fit(X):
    return make_selector("random", k=1).fit(X, np.arange(60) % 2)


def test_a_blank_cell_in_a_csv_file_gets_a_warning_whose_remedy_works():
    lines = [f"{number},{row},plan {row % 3}" for row, number in enumerate([*NUMBERS[:58], " ", " "])]
    X = pd.read_csv(io.StringIO("\n".join(["charges,tenure,plan", *lines])))
    y = np.arange(60) > 30
    selector = LAFSSelector(k=1, steps=10, random_state=0)
    with pytest.warns(UserWarning, match=r"\(s\) 'charges' hold numbers.*pd\.to_numeric.*category") as caught:
        selector.fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    selector.fit(X.assign(charges=pd.to_numeric(X["charges"], errors="coerce")), y)


@pytest.mark.parametrize("dtype", [object, "str", "string", pd.ArrowDtype(pa.string())])
@pytest.mark.parametrize(
    "cells",
    [
        NUMBERS,
        NUMBERS[:20] + ["?"] * 40,
        NUMBERS[:3] + [" "] * 30 + [None] * 27,
        ["1", " 2 ", "3"] * 19 + ["unknown"] * 3,
        ["1,234.5", "12,5"] * 30,
    ],
)
def test_numbers_as_text_get_a_warning(cells, dtype):
    with pytest.warns(UserWarning, match="'x' hold numbers"):
        fit(pd.DataFrame({"x": pd.Series(cells, dtype=dtype)}))


@pytest.mark.parametrize(
    ("X", "names"),
    [
        (pl.DataFrame({"a": NUMBERS, "b": NUMBERS}), "'a', 'b'"),
        (pa.table({"a": NUMBERS}), "'a'"),
        (np.array([["word"] * 60, NUMBERS]).T, "'1'"),
        (pd.DataFrame({"a": [*np.arange(59.0), "-"]}), "'a'"),
    ],
)
def test_the_warning_names_the_columns_of_any_kind_of_table(X, names):
    with pytest.warns(UserWarning, match=rf"\(s\) {names} hold"):
        fit(X)


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(NUMBERS),
        pd.arrays.ArrowExtensionArray(pa.array(NUMBERS).dictionary_encode()),
        pd.Series(np.arange(60.0), dtype=object),
        ["A1", "B2", "3"] * 20,
        ["2024-01-05", "10.0.0.1", "inf"] * 20,
        [" ", None] * 30,
        [[1], [2]] * 30,
    ],
)
def test_declared_categories_real_numbers_and_words_get_no_warning(column):
    assert fit(pd.DataFrame({"x": column})).k_ == 1
