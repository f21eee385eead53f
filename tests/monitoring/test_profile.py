import json

import numpy as np
import pandas as pd
import pytest

from lafs.data.schema import NumberRange
from lafs.monitoring import profile as profile_module
from lafs.monitoring.comparison import compare_profiles
from lafs.monitoring.profile import profile_features, profile_sample
from lafs.monitoring.stored import (
    dump_input_profile,
    dump_table_profile,
    load_input_profile,
    load_table_profile,
)

TABLE = pd.DataFrame(
    {
        "amount": [0, -2, 4, None],
        "flag": [True, False, False, False],
        "day": pd.to_datetime(["1970-01-02"] * 4),
        "plan": pd.Categorical(["a", "b", "b", "b"], ["a", "b", "unused"]),
        "empty": np.nan,
    }
)


def test_each_type_of_column_in_blocks_of_any_width(monkeypatch):
    monkeypatch.setattr(profile_module, "MAX_BLOCK_CELLS", 2 * len(TABLE))
    amount, flag, day, plan, empty = profile_features(TABLE).values()
    assert (amount.missing_share, amount.number_range, amount.is_whole) == (0.25, NumberRange(-2, 4), True)
    assert (np.median(amount.quantiles), set(amount.magnitudes)) == (0, {2, 4})
    assert (flag.mean, flag.number_range, day.maximum) == (0.25, None, 86_400)
    assert list(plan.categories.items()) == [("b", 0.75), ("a", 0.25)]
    assert (empty.distinct, len(empty.quantiles), empty.number_range) == (0, 0, NumberRange(0, 0))


def test_a_sample_misses_no_category(monkeypatch):
    monkeypatch.setattr(profile_module, "sample_size", lambda n_columns: 10)
    (profile,) = profile_sample(pd.DataFrame({"plan": pd.Categorical(["a"] * 999 + ["b"])})).values()
    assert (profile.rows, profile.categories) == (10, {"a": 0.999, "b": 0.001})


def test_a_shift_is_the_largest_change_of_the_share_below_a_decile():
    old = pd.DataFrame({"x": np.linspace(0, 1, 5000), "count": np.arange(5000) % 2})
    new = old.assign(x=old["x"] + 0.25, count=0)
    changes = compare_profiles(profile_features(old), profile_features(new))
    assert changes["shift"].tolist() == pytest.approx([0.25, 0.5], abs=0.005)


def test_repeated_values_that_hardly_move_are_no_shift():
    rng = np.random.default_rng(0)
    old = pd.DataFrame({"fee": rng.choice([4.99, 9.99], 2000), "rate": rng.choice([0.1, 0.2], 2000)})
    old = old.assign(flat=0.1, year=2020, skewed=rng.lognormal(0, 6, 2000))
    new = old.assign(fee=old["fee"] + 0.01, year=2021).astype({"rate": "float32", "flat": "float32"})
    changes = compare_profiles(profile_features(old), profile_features(new))
    assert changes.set_index("column")["shift"].to_dict() == dict.fromkeys(old, 0) | {"year": 1}


def test_the_stored_table_profile_keeps_its_keys_and_loads_again():
    stored = json.loads(json.dumps(dump_table_profile(profile_features(TABLE[["flag", "day", "plan"]]))))
    assert stored == {
        "rows": 4,
        "columns": {
            "flag": {"kind": "boolean", "missing": 0, "edges": [0, 1], "shares": [0, 0.75, 0.75, 1]},
            "day": {"kind": "date", "missing": 0},
            "plan": {"kind": "category", "missing": 0, "categories": {"a": 0.25, "b": 0.75}},
        },
    }
    assert dump_table_profile(load_table_profile(stored)) == stored


def test_the_stored_input_profile_keeps_its_keys_and_loads_again():
    profiles = {name: profile.for_model(["a", "b"]) for name, profile in profile_features(TABLE).items()}
    stored = json.loads(json.dumps(dump_input_profile(profiles), allow_nan=False))
    assert stored["columns"]["amount"]["number_range"] == {"low": -2, "high": 4, "is_binary": False}
    assert stored["columns"]["plan"] == {
        "rows": 4,
        "missing_share": 0,
        "unseen_share": 0.25,
        "number_range": None,
        "magnitudes": [],
        "is_whole": False,
        "quantiles": [],
        "categories": {"b": 0.75, "a": 0.25},
        "stretches": [],
        "persistence": 0,
    }
    kinds = {name: profile.kind for name, profile in profiles.items()}
    assert dump_input_profile(load_input_profile(stored, kinds)) == stored
