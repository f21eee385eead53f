import numpy as np
import pandas as pd
import pytest

from lafs.data.dataset import Dataset
from lafs.data.target import parse_target
from lafs.validation.checks import column_warnings
from lafs.validation.profile import profile_columns


def flagged(features, y, task="auto"):
    profile = profile_columns(Dataset(pd.DataFrame(features), parse_target(y, task), "y"))
    return {finding.check: set(finding.columns) for finding in column_warnings(profile, "y")}


@pytest.mark.parametrize("seed", range(5))
def test_the_profile_agrees_with_pandas(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(0, 9, (60, 8)) / 2, columns=list("abcdefgh")).mask(
        rng.random((60, 8)) < 0.2
    )
    frame["h"] = np.nan
    profile = profile_columns(Dataset(frame, parse_target(np.arange(60) % 2), "y")).set_index("column")
    np.testing.assert_allclose(profile["missing_share"], frame.isna().mean())
    np.testing.assert_array_equal(profile["distinct"], frame.nunique())
    for measure in ("min", "max", "mean"):
        np.testing.assert_allclose(profile[measure], frame.agg(measure))


def test_each_kind_of_suspect_column_is_named():
    rng = np.random.default_rng(0)
    y, fine = np.repeat([0, 1, 2], 50), rng.normal(size=150)
    features = {
        "fine": fine,
        "useful": y + rng.normal(size=150),
        "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 90, 150), "D"),
        "flag": pd.array([True, False, None] * 50, "boolean"),
        "copy": fine,
        "constant": np.ones(150),
        "sparse": np.where(rng.random(150) < 0.8, np.nan, 1.0),
        "number": rng.permutation(150),
        "code": pd.Categorical([f"c{i}" for i in rng.permutation(150)]),
        "blurred": (y - 1.2) ** 2 + 0.01 * rng.normal(size=150),
        "genotype": pd.Categorical(np.where(y == 2, "t", "c")),
    }
    assert flagged(features, y) == {
        "is_copy": {"copy"},
        "distinct": {"constant"},
        "missing_share": {"sparse"},
        "like_id": {"number", "code"},
        "predicts_target": {"blurred"},
        "follows_target": {"genotype"},
    }


def test_a_leak_is_seen_in_missingness_and_in_a_response():
    rng = np.random.default_rng(0)
    y, noise = rng.integers(0, 2, 300), rng.normal(size=300)
    assert flagged({"a": np.where(y, np.nan, noise), "b": noise}, y)["predicts_target"] == {"a"}
    assert flagged({"a": np.exp(noise), "b": noise + rng.normal(size=300)}, noise) == {
        "predicts_target": {"a"}
    }


@pytest.mark.parametrize(("rows", "positives"), [(30, 15), (100, 2), (1000, 20)])
def test_noise_raises_no_leak_warning_even_when_sorted_by_label(rows, positives):
    rng = np.random.default_rng(rows)
    noise = np.hstack([rng.normal(size=(rows, 1000)), rng.random((rows, 1000)) < 0.05])
    found = flagged({f"f{j}": column for j, column in enumerate(noise.T)}, np.arange(rows) < positives)
    assert not {"predicts_target", "follows_target"} & set(found)
