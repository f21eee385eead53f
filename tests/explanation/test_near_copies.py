import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from lafs.explanation.near_copies import find_near_copies


@pytest.mark.filterwarnings("error")
def test_near_copies_of_every_kind_of_column():
    rng = np.random.default_rng(0)
    x, other, noise = rng.normal(size=(3, 300))
    city = rng.integers(0, 4, 300)
    frame = pd.DataFrame(
        {
            "x": x,
            "falling": np.exp(-5 * x),
            "noisy": x + 0.2 * noise,
            "loose": x + noise,
            "date": pd.to_datetime(x * 1e6, unit="s").where(np.arange(300) > 2),
            "other": other,
            "constant": 1.0,
            "empty": np.nan,
            "flag": other > 1,
            "unflag": other <= 1,
            "city": pd.Categorical(np.array(list("abcd"))[city]),
            "code": pd.Categorical(np.array(list("zxwy"))[city]),
            "country": pd.Categorical((city // 2).astype(str)),
            "row": pd.Categorical(np.arange(300).astype(str)),
        }
    )
    found = find_near_copies(frame, ["x", "city", "flag", "constant"])
    assert [name for name, _ in found["x"]] == ["falling", "date", "noisy"]
    assert dict(found["x"])["noisy"] == pytest.approx(spearmanr(x, frame["noisy"]).statistic)
    assert dict(found["city"]) == {"code": pytest.approx(1)}
    assert dict(found["flag"]) == {"unflag": pytest.approx(1)}
    assert found["constant"] == []


def test_two_chosen_copies_are_near_copies_of_each_other():
    frame = pd.DataFrame({"a": [1, 2, 3], "b": [2, 4, 6]})
    assert find_near_copies(frame, ["a", "b"]) == {
        "a": [("b", pytest.approx(1))],
        "b": [("a", pytest.approx(1))],
    }


def test_rare_values_that_coincide_in_the_screening_sample_are_not_copies():
    values = (np.random.default_rng(0).random((2000, 5000)) < 0.004).astype(np.uint8)
    values[:, -1] = values[:, 0] = np.arange(2000) % 10 == 0
    found = find_near_copies(pd.DataFrame(values).rename(columns=str), [str(j) for j in range(10)])
    assert {name: [other for other, _ in near] for name, near in found.items() if near} == {"0": ["4999"]}
