import fnmatch
import pickle

import numpy as np
import pytest
from sklearn.base import clone

from lafs import make_selector
from lafs.errors import InputError
from lafs.selectors.base import RankingSelector, by_score
from lafs.selectors.registry import METHODS

WRAPPED = ["sklearn.feature_selection.SelectKBest"]
QUICK = {"lafs-paper": {"epochs": 2}, "fsa": {"epochs": 20}}


class LeftToRight(RankingSelector):
    def _rank(self, problem):
        return by_score(-np.arange(len(problem.forced)))


def kept(selector):
    return "".join(selector.get_feature_names_out())


def cost_of(names, spec):
    fees = [spec.get(name, spec["*"]) for name in names]
    bundles = [entry for entry in spec.values() if isinstance(entry, dict)]
    paid = [bundle for bundle in bundles if any(fnmatch.filter(names, each) for each in bundle["columns"])]
    return sum(fees) + sum(bundle["cost"] for bundle in paid)


@pytest.mark.parametrize("method", [*METHODS, *WRAPPED])
def test_for_random_fees_the_cost_is_right_and_within_the_budget(method, table):
    X, y = table[0][:80], table[1][:80]
    rng = np.random.default_rng(list(method.encode()))
    for k, n_kept in ((None, 0), (None, 1), (3, 1)):
        names = rng.permutation(X.columns).tolist()
        spec = {name: rng.choice([0, rng.lognormal()]) for name in names[:5]} | {"*": rng.random()}
        spec |= {"pattern": {"columns": ["[a-c]"], "cost": rng.random()}}
        spec |= {f"v{i}": {"columns": rng.choice(names, 3).tolist(), "cost": rng.random()} for i in range(3)}
        group, keep = names[:2], rng.choice(names, n_kept).tolist()
        least = cost_of({*keep, *group}, spec)
        budgets = [least, rng.uniform(least, cost_of(names, spec))]
        params = {"k": k, "costs": spec, "keep": keep, "column_groups": [group], **QUICK.get(method, {})}
        fits = make_selector(method, random_state=0, **params).fit_budgets(X, y, budgets)
        for selector, budget in zip(fits, budgets, strict=True):
            chosen = set(selector.get_feature_names_out())
            assert selector.cost_ == pytest.approx(cost_of(chosen, spec))
            assert cost_of(chosen, spec) <= cost_of(X.columns[selector.subset(8)], spec) + 1e-9
            assert cost_of(X.columns[selector.subset(8)], spec) <= budget + 1e-9
            assert chosen and chosen >= set(keep)
            assert len(chosen & set(group)) != 1
            assert k is None or len(chosen) <= k + (chosen >= set(group))


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"budget": 4}, "acde"),
        ({"budget": 4, "k": 2}, "ac"),
        ({"budget": 4, "keep": ["h"]}, "acdh"),
        ({"budget": 4, "column_groups": [["a", "b"]]}, "cdef"),
        ({"budget": 100}, "abcdefgh"),
        ({"k": 2}, "ab"),
    ],
)
def test_a_method_fills_the_budget_from_its_ranking(params, expected, table):
    selector = LeftToRight(costs={"b": 5, "*": 1}, **params).fit(*table)
    assert kept(selector) == expected
    assert selector.cost_ == len(expected) + 4 * ("b" in expected)
    assert kept(pickle.loads(pickle.dumps(clone(selector).fit(*table)))) == expected


def test_shap_per_cost_buys_two_cheap_columns_in_place_of_a_stronger_dear_one(table):
    X = table[0]
    y = 1.2 * X["a"] + X["b"] + X["c"]
    params = {"costs": {"a": 2, "*": 1}, "budget": 2, "random_state": 0}
    assert kept(make_selector("shap-rfe", **params).fit(X, y)) == "a"
    assert kept(make_selector("shap-per-cost", **params).fit(X, y)) == "bc"


def test_the_budget_alone_limits_the_size_of_an_array(rng):
    X = rng.normal(size=(30, 20))
    assert LeftToRight(costs={0: 99, "*": 1}, budget=15).fit(X, X[:, 0]).subset(20).tolist() == [
        *range(1, 16)
    ]


def test_what_is_left_over_is_not_spent_on_a_constant(table):
    X, y = table
    assert kept(LeftToRight(costs={"a": 2, "h": 0.5, "*": 9}, budget=3).fit(X.assign(h=1), y)) == "a"


def test_several_budgets_share_one_ranking(table, monkeypatch):
    calls = []
    rank = LeftToRight._rank
    monkeypatch.setattr(LeftToRight, "_rank", lambda self, problem: calls.append(1) or rank(self, problem))
    selector = LeftToRight(costs={"*": 1})
    fits = selector.fit_budgets(*table, [3, 1])
    assert [(fit.budget, kept(fit)) for fit in fits] == [(3, "abc"), (1, "a")]
    assert len(calls) == 1
    assert not hasattr(selector, "ranking_")


def test_fdr_buys_only_related_columns(table):
    selector = make_selector("lafs", fdr=0.01, costs={"c": 9, "*": 1}, budget=5, random_state=0)
    assert kept(selector.fit(*table)) == "f"
    assert kept(selector.set_params(costs={"[cf]": 9, "*": 1}).fit(*table)) == ""


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"budget": 1, "costs": None}, "A budget needs costs"),
        ({"budget": -1}, "budget must be a number of at least 0"),
        ({"budget": 0.5}, "buys no column. The cheapest, 'a', costs 1"),
        ({"budget": 1, "column_groups": [list("abcd"), list("efgh")]}, "buys no column"),
        ({"budget": 1, "keep": "a", "column_groups": [["a", "b"]]}, "keep costs 2, for 'a', 'b'"),
    ],
)
def test_a_budget_that_cannot_be_kept_is_refused(params, message, table):
    with pytest.raises(InputError, match=message):
        LeftToRight(**{"costs": {"*": 1}} | params).fit(*table)
