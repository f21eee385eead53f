"""A selector types text as the reader does."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import rankdata

from lafs import make_selector
from lafs.selectors.encoding import encode
from lafs.selectors.tables import as_table
from lafs.selectors.text import with_typed_text

pytestmark = pytest.mark.filterwarnings("error")

CONTAINERS = [
    lambda cells: pd.DataFrame({"x": cells}, index=[9, 9, 2, 1]),
    lambda cells: pd.DataFrame({"x": cells}, dtype=object),
    lambda cells: pd.DataFrame({"x": cells}, dtype=pd.ArrowDtype(pa.string())),
    lambda cells: pl.DataFrame({"x": cells}),
    lambda cells: pa.table({"x": cells}),
    lambda cells: np.array([cells], dtype=object).T,
]


def check_order(X):
    encoded = encode(with_typed_text(as_table(X)))
    np.testing.assert_equal(rankdata(encoded.values[:, 0], nan_policy="omit"), [3, np.nan, 1, 2])
    assert not encoded.categorical[0]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    "cells",
    [
        ["100", " ", "9", "20.5"],
        ["$1,200", "?", "$9", "$20.50"],
        ["100%", None, "9,5%", "20%"],
        ["2024-03-01", None, "2023-12-31", "2024-01-05"],
        ["01/03/2024", "-", "31/12/2023", "05/01/2024"],
        ["1:00 PM", None, "9:30 AM", "11:00 AM"],
        ["2 days 00:00:00", None, "0 days 10:00:00", "1 days 00:00:00"],
    ],
)
def test_numbers_dates_and_times_as_text_keep_their_order(container, cells):
    check_order(container(cells))


def test_a_guess_is_shown_at_the_default_log_level(caplog):
    with_typed_text(pd.DataFrame({"x": ["1,5", "?", "2,25"]}))
    assert "decimal commas" in caplog.text
    assert "'?' for a missing value" in caplog.text
    assert "--" not in caplog.text


def test_cells_of_other_types_beside_text_keep_their_order():
    check_order(pd.DataFrame({"x": [100, "-", 9.5, "20"]}))
    east = dt.timezone(dt.timedelta(hours=3))
    check_order(pd.DataFrame({"x": [dt.time(9), None, dt.time(10, tzinfo=east), dt.time(8)]}))
    check_order(pd.DataFrame({"x": pa.array([9, None, 1, 2], pa.time32("s"))}, dtype="time32[s][pyarrow]"))


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(["1", "2", "3"]),
        pd.arrays.ArrowExtensionArray(pa.array(["1", "2", "3"]).dictionary_encode()),
        [*map(str, range(400, 440)), "V57"],
    ],
)
def test_declared_categories_and_codes_stay_categories(column):
    assert encode(with_typed_text(pd.DataFrame({"x": column}))).categorical[0]


def test_a_selector_finds_a_date_that_read_csv_left_as_text():
    rng = np.random.default_rng(0)
    days = rng.permutation(300)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
    X["day"] = (pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
    assert make_selector("mi", k=1).fit(X, days > 150).get_feature_names_out().tolist() == ["day"]


def test_an_unclear_column_stays_categories_with_a_warning_at_the_callers_line():
    X = pd.DataFrame({"dose": [*(f"{value:.2f}" for value in np.linspace(1, 90, 59)), "<0.5"]})
    with pytest.warns(UserWarning, match=r"<0\.5.*'dose'.*pd\.to_numeric") as caught:
        make_selector("random", k=1).fit(X, np.arange(60) % 2)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_warning_names_the_row_of_the_table_where_cells_repeat():
    X = pd.DataFrame({"dose": ["1.5", None, "1.5", "2.5", "3.5", "2.5", None, "<0.5", "<0.5"]})
    with pytest.warns(UserWarning, match="data row 8,"):
        with_typed_text(X)
