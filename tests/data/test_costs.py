from itertools import combinations

import numpy as np
import pytest

from lafs.data.costs import Costs, Fee
from lafs.errors import InputError

NAMES = ["income", "bureau_age", "bureau_debt", "score", "zip"]
SPEC = {"income": 0.02, "bureau": {"columns": ["bureau_*", "score"], "cost": 0.4}, "*": 0.01}


def test_a_set_costs_the_fees_that_it_touches():
    costs = Costs.of(SPEC | {"geo": {"columns": ["zip", "score"], "cost": 1}}, NAMES)
    assert [costs.total(columns) for columns in ([], [0], [1], [1, 2], [3], [1, 3, 4])] == [
        0,
        0.02,
        0.41,
        0.42,
        1.41,
        1.43,
    ]
    assert costs.fees[0] == Fee("income", 0.02, (0,), False)
    assert costs.fees[-2] == Fee("bureau", 0.4, (1, 2, 3), True)


def test_a_name_beats_a_pattern_which_beats_the_default():
    costs = Costs.of({"*": 1, "bureau_*": 2, "bureau_age": 3}, NAMES)
    assert costs.marginal([]).tolist() == [1, 3, 2, 1, 1]


def test_an_exact_name_is_never_a_pattern():
    costs = Costs.of(
        {"a*": 1, "x[0]": 2, "b": {"columns": "a*", "cost": 4}, "*": 0}, ["a*", "ab", "x[0]", "x0"]
    )
    assert costs.marginal([]).tolist() == [5, 0, 2, 0]


def test_rounding_does_not_break_a_budget():
    costs = Costs.of({"a": 0.1, "b": 0.2, "c": 1e-9, "d": 0}, "abcd")
    assert costs.fill(range(4), 0.3).tolist() == [0, 1, 3]
    assert costs.total([0, 1]) == 0.3
    assert costs.fill(range(4), 0).tolist() == [3]


def test_a_spec_for_the_whole_table_serves_fewer_columns():
    costs = Costs.of(SPEC, ["zip", "income"], others=[*NAMES, "target"])
    assert costs.as_spec() == {"zip": 0.01, "income": 0.02}


def test_a_bundle_may_have_a_columns_name():
    costs = Costs.of({"score": {"columns": ["score", "zip"], "cost": 2}, "*": 1}, NAMES)
    assert Costs.of(costs.as_spec(), NAMES).marginal([]).tolist() == [1, 1, 1, 3, 3]


@pytest.mark.parametrize("seed", range(5))
def test_marginal_costs_shares_and_the_largest_size_agree_with_totals(seed):
    rng = np.random.default_rng(seed)
    spec = dict(zip(NAMES, rng.integers(3, size=5), strict=True))
    spec |= {f"b{i}": {"columns": rng.choice(NAMES, 3), "cost": rng.random()} for i in range(3)}
    costs = Costs.of(spec, NAMES)
    sets = [list(columns) for size in range(6) for columns in combinations(range(5), size)]
    for columns in sets:
        total = costs.total(columns)
        assert costs.marginal(columns) == pytest.approx(
            [costs.total([*columns, j]) - total for j in range(5)]
        )
        assert costs.shares(rng.random(5) * np.isin(range(5), columns)).sum() == pytest.approx(total)
        assert costs.max_size(total) >= len(columns)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (SPEC | {"incom": 1}, "'incom', which is no column. Did you mean 'income'"),
        (SPEC | {"b": {"columns": ["zap"], "cost": 1}}, "'zap', which is no column"),
        (SPEC | {"geo_*": 1}, "'geo_.' in costs matches no column"),
        (SPEC | {"zip": -1}, "'zip' in costs must be a finite number of at least 0, not -1"),
        (SPEC | {"zip": np.nan}, "not nan"),
        (SPEC | {"zip": True}, "not True"),
        (SPEC | {"b": ["zip"]}, "'b' in costs must be a finite number"),
        (SPEC | {"b": {"columns": ["zip"], "cost": np.inf}}, "not inf"),
        (SPEC | {"b": {"columns": ["zip"], "fee": 1}}, "keys 'columns' and 'cost', and has 'columns', 'fee'"),
        (SPEC | {"b": {"columns": [], "cost": 1}}, "has no columns"),
        (SPEC | {"b": {"columns": None, "cost": 1}}, "holds None in place of a column's name"),
        (SPEC | {"bureau_*": 1, "*_age": 2}, "'bureau_age' two own fees"),
        ({"income": 1, "bureau": SPEC["bureau"]}, "no fee for 'zip'"),
        ([1, 2, 3, 4, 5], "must map names to fees"),
        ("absent.csv", "absent.csv in costs cannot be opened"),
    ],
)
def test_a_bad_spec_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        Costs.of(spec, NAMES)


@pytest.mark.parametrize(
    "text",
    [
        "column,cost,bundle\nincome,0.02,\nbureau_*,0.40,bureau\nscore,,bureau\n*,0.01\n",
        "\ufeffBundle;Column;Cost;Note\r\n;Income;0,02 €;\r\n;;;\r\nbureau;bureau_*;0,40 €;\r\n"
        "bureau;score;0,4;per call\r\n;*;0,01 €;\r\n",
    ],
)
def test_a_csv_file_gives_the_same_fees(text, tmp_path):
    (tmp_path / "prices.csv").write_bytes(text.encode())
    assert Costs.of(tmp_path / "prices.csv", NAMES).fees == Costs.of(SPEC, NAMES).fees


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cannot be read"),
        ("income,1\nzip,2\n", "must start with the header"),
        ("column,cost\nzip,\n", "no cost for 'zip'"),
        ("column,cost\n,4\n", "for no column"),
        ("column,cost\nzip,free\n", "'free', which is no number"),
        ("column,cost\nzip,1\nzip,2\n", "two own fees"),
        ("column,cost\n*,1\n*,2\n", "two fees for"),
        ("column,cost\nzip,$1\n*,2 €\n", "mixes the units"),
        ("column;cost\n*;1,250\n", "two ways"),
        ("column,cost,bundle\nzip,1,b\nscore,2,b\n", "'b' two costs"),
        ("column,cost,bundle\nzip,,b\n", "no cost for the bundle 'b'"),
    ],
)
def test_a_bad_csv_file_is_refused(text, message, tmp_path):
    (tmp_path / "prices.csv").write_bytes(text.encode())
    with pytest.raises(InputError, match=message):
        Costs.of(tmp_path / "prices.csv", NAMES)
