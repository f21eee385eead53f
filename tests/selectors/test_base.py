import logging

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from lafs import InputError, make_selector
from lafs.selectors.base import RankingSelector, by_score


class LastIsBest(RankingSelector):
    """Prefers later columns, and shows the problem that it was given."""

    def _rank(self, problem):
        self.problem_ = problem
        return by_score(np.arange(problem.values.shape[1], dtype=float))


def best_first(selector, m):
    return "".join(selector.feature_names_in_[selector.subset(m)])


def test_forced_columns_rank_first_and_count_towards_k(table):
    selector = LastIsBest(3, keep=["a", 2]).fit(*table)
    assert (best_first(selector, 3), best_first(selector, 1), selector.k_) == ("cah", "ca", 3)
    assert LastIsBest(1, keep="b").fit(*table).get_feature_names_out().tolist() == ["b"]


def test_a_group_stands_where_its_best_member_does_and_is_never_split(table):
    selector = LastIsBest(2, column_groups=[["a", "g", "c"]]).fit(*table)
    assert [best_first(selector, m) for m in (1, 2, 4, 5)] == ["h", "hgca", "hgca", "hgcaf"]
    assert selector.k_ == selector.get_support().sum() == 4


def test_forcing_one_member_forces_its_group(table):
    selector = LastIsBest(1, keep=["a"], column_groups={"pair": ["a", "b"]}).fit(*table)
    assert best_first(selector, 1) == "ba"


@pytest.mark.parametrize("seed", range(20))
def test_any_forced_columns_and_groups_are_honoured(table, seed):
    rng = np.random.default_rng(seed)
    groups = [part.tolist() for part in np.split(rng.permutation(8), np.sort(rng.integers(9, size=4)))]
    keep = rng.permutation(8)[: rng.integers(3)]
    k = int(rng.integers(2, 9))
    selector = make_selector("random", k=k, keep=keep, column_groups=groups, random_state=seed).fit(*table)
    support = selector.get_support()
    assert support[keep].all()
    assert all(len(set(support[group])) <= 1 for group in groups)
    assert k <= selector.k_ == support.sum()
    assert sorted(selector.ranking_) == list(range(1, 9))


def test_the_default_size_fits_a_narrow_table(table, rng):
    assert LastIsBest().fit(*table).k_ == 8
    assert LastIsBest().fit(rng.random((300, 30)), table[1]).k_ == 10


def test_ties_go_to_the_earlier_column():
    assert by_score(np.array([1.0, 2, 2, 1])).order.tolist() == [1, 2, 0, 3]


def test_weights_combine_have_mean_one_and_zero_drops_the_row():
    X, y = np.arange(10.0).reshape(5, 2), ["a", "a", "a", "b", "b"]
    problem = LastIsBest(class_weight="balanced").fit(X, y, [1, 3, 0, 5, 5]).problem_
    np.testing.assert_allclose(problem.weights, [0.5, 1.5, 1, 1])
    assert problem.values[:, 0].tolist() == [0, 2, 6, 8]
    by_label = LastIsBest(class_weight={"b": 6}).fit(X, y).problem_
    np.testing.assert_allclose(by_label.weights, [1 / 3, 1 / 3, 1 / 3, 2, 2])
    assert LastIsBest().fit(X, y, [2] * 5).problem_.weights is None


def test_a_guessed_task_is_logged(table, caplog):
    with caplog.at_level(logging.INFO, "lafs"):
        assert LastIsBest().fit(table[0], np.arange(300) % 4).task_ == "classification"
    assert "taken to be classification" in caplog.text


@pytest.mark.parametrize(
    ("params", "weights", "message"),
    [
        *(({"k": k}, None, "k must be a whole number") for k in (0, -1, 2.5, True, "3", [1, 2])),
        ({"k": 9}, None, "Choose k from 1 to 8"),
        ({"k": "auto"}, None, "cannot choose k"),
        ({"k": 1, "keep": ["a", "b"]}, None, "Raise k"),
        ({"keep": ["A"]}, None, "Did you mean 'a'"),
        ({"keep": [8]}, None, "positions from 0 to 7"),
        ({"column_groups": ["a", "b"]}, None, "list of lists"),
        ({"column_groups": [["a", "b"], ["b", "c"]]}, None, "'b' in two groups"),
        ({"class_weight": {"yes": 2}}, None, "classes are '0', '1'"),
        ({"class_weight": {0: 0}}, None, "only 1 class"),
        ({"class_weight": "even"}, None, "'balanced' or a dict"),
        ({"class_weight": "balanced", "task": "regression"}, None, "is for classification"),
        ({"n_jobs": 0}, None, "number of threads"),
        ({"random_state": -1}, None, "random_state must be"),
        ({}, [1, 2], "Give 300 weights"),
        ({}, [-1] * 300, "negative"),
        ({}, [np.nan] * 300, "missing"),
        ({}, [0] * 300, "is zero"),
    ],
)
def test_a_bad_argument_is_refused_with_its_cause(table, params, weights, message):
    with pytest.raises(InputError, match=message):
        LastIsBest(**params).fit(*table, weights)


def test_a_bad_table_is_refused_with_its_cause(table):
    X, y = table
    for bad, message in [
        (X.head(10), "10 rows and y has 300"),
        (X["a"], "Reshape"),
        ([[1, 2], [3]], "same length"),
        (X.set_axis(list("abcdefga"), axis=1), "more than once: 'a'"),
        (X.rename(columns={"a": 0}), "Only some column names"),
        (X.assign(b=1j), "Complex"),
        (pl.from_pandas(X).lazy(), "collect"),
    ]:
        with pytest.raises(InputError, match=message):
            LastIsBest().fit(bad, y)


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        pd.DataFrame.to_numpy,
        pl.from_pandas,
        sparse.csr_array,
        lambda X: X.astype(object),
        lambda X: X.astype("Float32"),
        lambda X: X.assign(b=["text", *X["b"][1:]]),
    ],
)
def test_infinity_is_refused_alike_in_fit_and_transform(table, convert):
    X, y = table
    selector = LastIsBest(2).fit(convert(X), y)
    X.loc[5, "b"] = -np.inf
    with pytest.raises(InputError, match=r"infinity in column\(s\) '(b|1)'\.") as in_fit:
        LastIsBest(2).fit(convert(X), y)
    with pytest.raises(InputError) as in_transform:
        selector.transform(convert(X))
    assert str(in_fit.value) == str(in_transform.value)


def test_transform_keeps_the_container_and_its_dtypes(table):
    X, y = table
    X = X.assign(f=pd.array([1, 2, 3] * 100, "Int16"), g=pd.Categorical(["p", "q"] * 150), h=X["h"] > 0)
    selector = LastIsBest(3).fit(X, y)
    unseen = X.assign(g=pd.Categorical(["new"] * 300)).set_axis(range(300, 600))
    pd.testing.assert_frame_equal(selector.transform(unseen), unseen[["f", "g", "h"]])
    assert selector.transform(pl.from_pandas(X)).equals(pl.from_pandas(X[["f", "g", "h"]]))
    assert selector.transform(pa.table(X)).column_names == ["f", "g", "h"]
    numbers = np.arange(16, dtype=np.int8).reshape(2, 8)
    assert selector.transform(numbers).dtype == np.int8
    assert selector.transform(sparse.coo_array(numbers)).toarray().tolist() == numbers[:, 5:].tolist()
    assert selector.transform(X.head(0)).shape == (0, 3)


def test_transform_finds_a_frames_columns_by_name(table):
    X, y = table
    selector = LastIsBest(2).fit(X, y)
    pd.testing.assert_frame_equal(selector.transform(X[list("hgfedcba")]), X[["g", "h"]])
    pd.testing.assert_frame_equal(selector.transform(X[["h", "g"]].assign(extra=1)), X[["g", "h"]])
    with pytest.raises(InputError, match=r"lacks the selected column.* 'g'"):
        selector.transform(X.drop(columns="g"))


def test_columns_labelled_by_number_are_also_found_by_label(table):
    X, y = table[0].set_axis(range(8), axis=1), table[1]
    pd.testing.assert_frame_equal(LastIsBest(2).fit(X, y).transform(X.iloc[:, ::-1]), X[[6, 7]])


def test_a_refit_forgets_the_earlier_names(table):
    X, y = table
    assert LastIsBest(1).fit(X, y).fit(X.to_numpy(), y).get_feature_names_out().tolist() == ["x7"]
