import numpy as np
import pandas as pd
import pytest

from lafs import InputError, LAFSSelector


def copies_table(seed):
    """Columns a0 to a2 are near-copies, b1 is b0 in another unit, and the z are noise."""
    rng = np.random.default_rng(seed)
    a, b = rng.standard_normal((2, 600))
    X = pd.DataFrame(rng.standard_normal((600, 4))).add_prefix("z")
    for name in ("a0", "a1", "a2"):
        X[name] = a + 0.1 * rng.standard_normal(600)
    return X.assign(b0=b, b1=100 * b), 1.5 * a + b + rng.standard_normal(600)


def fit(X, y, k=2, random_state=0, **params):
    return LAFSSelector(k, random_state=random_state, **params).fit(X, y)


@pytest.mark.parametrize("seed", range(4))
def test_the_first_of_the_near_copies_is_kept_in_every_sample(seed):
    selector = fit(*copies_table(seed), random_state=seed)
    assert selector.get_feature_names_out().tolist() == ["a0", "b0"]
    assert selector.near_copies_ == [(4, 5, 6), (7, 8)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("prefer", [["a2", "b1"], [6, 8]])
def test_a_preferred_copy_is_kept_instead(seed, prefer):
    selector = fit(*copies_table(seed), prefer=prefer)
    assert selector.get_feature_names_out().tolist() == ["a2", "b1"]
    assert [group[0] for group in selector.near_copies_] == [6, 8]


def test_preferring_several_copies_or_noise_displaces_no_cause():
    selector = fit(*copies_table(0), prefer=["a1", "a2", "z0"])
    assert selector.get_feature_names_out().tolist() == ["a1", "b0"]


@pytest.mark.parametrize("n_columns", [10, 600])
def test_a_preferred_column_fills_a_place_that_only_noise_could(rng, n_columns):
    X = rng.standard_normal((400, n_columns))
    y = X[:, 0] + 0.5 * rng.standard_normal(400)
    plain = fit(X, y)
    weakest = np.argsort(plain.ranking_)[n_columns // 2]
    assert fit(X, y, prefer=[weakest]).ranking_[weakest] < min(8, plain.ranking_[weakest])


def test_a_near_copy_that_is_clearly_worse_loses_though_first_and_preferred(rng):
    cause = rng.standard_normal(2000)
    X = np.c_[cause + 0.25 * rng.standard_normal(2000), cause, rng.standard_normal(2000)]
    selector = fit(X, cause + 0.2 * rng.standard_normal(2000), k=1, prefer=[0])
    assert selector.get_support(indices=True).tolist() == [1]
    assert selector.near_copies_ == []


def test_an_absent_preferred_column_is_named():
    with pytest.raises(InputError, match="prefer names 'a9', which is no column"):
        fit(*copies_table(0), prefer=["a9"])
