import numpy as np
import pandas as pd
import pytest

from lafs import make_selector


def sorted_by_label(n_rows=200):
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(2, size=n_rows))
    return pd.DataFrame({"cause": y + rng.normal(size=n_rows), "noise": rng.normal(size=n_rows)}), y


@pytest.mark.parametrize("method", ["lafs", "mi", "lgbm-gain"])
@pytest.mark.parametrize(("name", "step"), [("Unnamed: 0", 1), ("order_id", 7), ("n", 1)])
def test_row_numbers_rank_last_with_a_warning(method, name, step):
    X, y = sorted_by_label()
    X.insert(0, name, step * np.arange(len(X)))
    with pytest.warns(UserWarning, match=f"row ids: '{name}'"):
        selector = make_selector(method, k=1, random_state=0).fit(X, y)
    assert selector.ranking_.tolist() == [3, 1, 2]
    assert selector.feature_importances_[0] == 0


def test_an_array_is_treated_alike_and_keep_overrides_it(recwarn):
    X, y = sorted_by_label()
    X = np.column_stack([np.arange(len(X)), X])
    assert make_selector("mi", k=1, keep=[0]).fit(X, y).feature_importances_.argmax() == 0
    assert not recwarn
    assert make_selector("mi", k=1).fit(X, y).get_support(indices=True).tolist() == [1]
    assert (X[:, 0] == np.arange(len(X))).all()
