import json

import numpy as np
import pandas as pd
import pytest

from lafs.monitoring.profile import profile_sample
from lafs.monitoring.stored import dump_table_profile
from lafs.services.expectations.drift import check_drift, drift_suite

NEEDED = ["size", "city", "flag"]


def table(seed, rows=1000):
    rng = np.random.default_rng(seed)
    columns = {
        "size": rng.normal(size=rows),
        "city": pd.Categorical(rng.choice(["a", "b"], rows)),
        "flag": rng.random(rows) < 0.02,
        "day": pd.Timestamp("2020") + pd.to_timedelta(rng.random(rows) + seed, "D"),
        "empty": np.nan,
    }
    return pd.DataFrame(columns).join(pd.DataFrame(rng.normal(size=(rows, 300))).add_prefix("x"))


@pytest.fixture(scope="module")
def check():
    suite, profile = json.loads(
        json.dumps([drift_suite(NEEDED), dump_table_profile(profile_sample(table(0)))], allow_nan=False)
    )

    def check(rows, strict=True):
        findings = check_drift(suite, profile, rows, needed=NEEDED, strict=strict)
        return {(finding.check, finding.severity, finding.columns) for finding in findings}

    return check


@pytest.mark.parametrize("rows", [30, 1000])
def test_another_sample_of_the_same_source_raises_no_alarm(check, rows):
    assert check(table(1, rows).assign(flag=lambda t: t["flag"] * 1.0, added=1)) == set()


def test_drift_is_a_warning_by_column(check):
    rows = table(1)
    rows["city"] = pd.Categorical(["new", *rows["city"][1:]])
    rows = rows.assign(size=rows["size"] + 1, flag=~rows["flag"], x7=rows["x7"].mask(rows["x8"] > 0))
    assert check(rows) == {
        ("shift", "warning", ("size",)),
        ("shift", "warning", ("flag",)),
        ("new_categories", "warning", ("city",)),
        ("more_missing", "warning", ("x7",)),
    }


@pytest.mark.parametrize(("strict", "severity"), [(True, "error"), (False, "warning")])
def test_a_missing_or_retyped_feature_is_an_error_unless_allowed(check, strict, severity):
    rows = table(1).drop(columns=["city", "x1"]).astype({"size": str, "x2": str})
    assert check(rows, strict) == {
        ("missing_feature", severity, ("city",)),
        ("retyped", severity, ("size",)),
        ("retyped", "warning", ("x2",)),
    }


def test_a_table_with_no_known_column(check):
    assert check(pd.DataFrame({"other": [1.0, 2.0]})) == {("missing_feature", "error", tuple(NEEDED))}
