import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from lafs.errors import InputError
from lafs.promotion.feature_set import FeatureSet


@pytest.mark.parametrize("make_table", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_the_features_are_picked_by_name_from_any_kind_of_table(make_table):
    table = make_table({"A": [1, 2], "other": [0, 0], "b": ["u", "v"]})
    assert FeatureSet(["b", "a"]).fit_transform(table).equals(make_table({"b": ["u", "v"], "A": [1, 2]}))
    with pytest.raises(InputError, match="lacks 'c'"):
        FeatureSet(["b", "c"]).transform(table)
