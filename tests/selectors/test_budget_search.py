"""What `lafs` buys under a budget."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import TimeSeriesSplit

from lafs import LAFSSelector
from lafs.engine.budget.validation import Validation

N_ROWS = 600


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.standard_normal((N_ROWS, 10)), columns=list("abcdefghij"))


@pytest.fixture
def noise(rng):
    return 0.3 * rng.standard_normal(N_ROWS)


def bought(X, y, sample_weight=None, **params):
    selector = LAFSSelector(random_state=0, **params).fit(X, y, sample_weight)
    return "".join(selector.get_feature_names_out())


@pytest.mark.parametrize(("strength", "expected"), [(1.3, "bcd"), (2.5, "a")])
def test_one_dear_column_is_weighed_against_several_cheap_ones(strength, expected, X, noise):
    y = strength * X.a + X.b + X.c + X.d + noise
    assert bought(X, y, costs={"a": 3, "*": 1}, budget=3) == expected


def test_a_bundle_is_bought_for_what_its_columns_add_together(X, noise):
    y = 1.6 * X.a + X.b + X.c + X.d + X.e + noise
    costs = {"vendor": {"columns": ["[b-e]"], "cost": 2}, "a": 1, "[b-e]": 0.1, "*": 9}
    assert bought(X, y, costs=costs, budget=2.4) == "bcde"


@pytest.mark.parametrize("blur", [0, 0.02])
@pytest.mark.parametrize("budget", [2, 6])
def test_only_the_cheaper_of_near_copies_is_bought(blur, budget, X, noise):
    X["j"] = X.a + blur * X.j
    y = X.a + X.b + 4 * noise
    assert bought(X, y, costs={"a": 4, "[bj]": 1, "*": 9}, budget=budget) == "bj"


def test_an_interaction_is_bought_whole_through_a_cheap_copy(X):
    X["j"] = X.a + 0.02 * X.j
    assert bought(X, X.a * X.b > 0, costs={"a": 9, "*": 1}, budget=2) == "bj"


def test_a_cheap_copy_is_found_in_a_wide_sparse_table_and_little_noise_is_bought(rng):
    X = rng.standard_normal((300, 600)) * (rng.random((300, 600)) < 0.5)
    X[:, 599] = X[:, 0]
    selector = LAFSSelector(costs={0: 100, "*": 1}, budget=50, random_state=0)
    chosen = selector.fit(sparse.csr_array(X), X[:, 0] + X[:, 1] + rng.normal(size=300)).subset(50)
    assert set(chosen[:2]) == {1, 599}
    assert len(chosen) < 15


@pytest.mark.parametrize("params", [{"k": 3}, {"k": "auto"}, {"fdr": 0.1}])
def test_a_budget_that_does_not_bind_changes_nothing(params, X, noise):
    y = X.a + X.b + X.c + noise
    assert bought(X, y, costs={"a": 3, "*": 1}, budget=6, **params) == bought(X, y, **params)


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"k": 2}, "bc"),
        ({"keep": ["j"]}, "bcj"),
        ({"column_groups": [["b", "j"]]}, "bcj"),
        ({"k": "auto", "budget": 8}, "bcd"),
    ],
)
def test_the_search_keeps_to_the_other_limits(params, expected, X, noise):
    y = 3 * X.a + 2 * X.b + 1.5 * X.c + X.d + noise
    assert bought(X, y, **{"costs": {"a": 9, "*": 1}, "budget": 3} | params) == expected


def test_a_kept_column_pays_for_its_bundle_and_counts_towards_k_though_constant(X, noise):
    costs = {"vendor": {"columns": ["b", "c", "j"], "cost": 5}, "*": 1}
    y = 3 * X.a + 2 * X.b + X.c + noise
    assert bought(X.assign(j=0), y, costs=costs | {"a": 9}, budget=8, k=2, keep=["j"]) == "bj"


def test_a_preferred_column_stays_unless_it_is_clearly_worse(X, noise):
    X["j"] = X.a + 0.01 * X.j
    params = {"costs": {"j": 1.1, "*": 1}, "budget": 2.1}
    assert bought(X, X.a + X.b + noise, prefer=["j", "b"], **params) == "bj"
    assert "i" not in bought(X, X.a + X.b + noise, prefer=["i"], **params)


def test_the_rows_count_by_their_weights(X):
    is_early = np.arange(N_ROWS) < 400
    y = np.where(is_early, X.a, X.b) > 0
    assert bought(X, y, costs={"*": 1}, budget=1) == "a"
    assert bought(X, y, np.where(is_early, 0.05, 1), costs={"*": 1}, budget=1) == "b"


def test_a_class_of_one_row_does_not_choose_the_columns(X):
    y = np.r_[2, (1.2 * X.a + X.b + X.c > 0)[1:]]
    assert bought(X, y, costs={"a": 2, "*": 1}, budget=2) == "bc"


def test_survival_is_searched_too(X, rng):
    times = rng.exponential(np.exp(-1.2 * X.a - X.b - X.c))
    y = pd.DataFrame({"time": times, "event": rng.random(N_ROWS) < 0.8})
    assert bought(X, y, costs={"a": 2, "*": 1}, budget=2) == "bc"


@pytest.mark.parametrize("held_out", ["rows", "groups", "later rows"])
def test_validation_sees_through_a_column_that_only_names_a_stretch_of_rows(held_out, X, rng):
    stretch = np.arange(N_ROWS) // 20
    y = X.b + 2 * rng.standard_normal(30)[stretch]
    X["a"] = pd.Categorical(stretch)
    selector = LAFSSelector(costs={"*": 1}, budget=1, random_state=0)
    selector.set_params(cv=TimeSeriesSplit() if held_out == "later rows" else None)
    groups = stretch if held_out == "groups" else None
    problem, _ = selector._build_problem(X, None, selector._parse_target(y), None, groups, [1])
    winner = Validation(problem).first_as_good([np.array([0]), np.array([1])])
    assert winner.tolist() == [0 if held_out == "rows" else 1]
