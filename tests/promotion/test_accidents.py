"""Accidents are held with their cause, and honest changes pass, for every task and way to recognise a row."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from tests.promotion.customers import (
    ALL_ROWS,
    FEATURES,
    NEW,
    OLD_ROWS,
    customers,
    empty_production,
    export,
    labelled,
    start,
)

SETUPS = [
    (task, role) for task in ("classification", "regression", "survival") for role in ("id", "order_by", None)
]


@pytest.fixture(scope="module")
def tonight(tmp_path_factory):
    """The decision about a table, where the champion was trained on the old rows."""
    production_of = cache(lambda task, role: start(tmp_path_factory.mktemp("snapshots"), task, role))

    def tonight(table, task="classification", role=None, **settings):
        return production_of(task, role).try_out(export(table, task, role), **settings)

    return tonight


def in_some_setups(names, steps=(0, 4)):
    """Each name in a few setups, which take turns."""
    return [(name, *SETUPS[(i + step) % len(SETUPS)]) for i, name in enumerate(names) for step in steps]


def changed(column, change, rows=True):
    def accident(table):
        return table.assign(**{column: table[column].mask(np.broadcast_to(rows, len(table)), change(table))})

    return accident


def shuffled(column):
    return lambda table: np.random.default_rng(1).permutation(table[column])


def every(n):
    return np.arange(ALL_ROWS) % n == 0


def repeated(table, rows):
    return pd.concat(
        [table, *(table[rows].assign(number=lambda t, n=n: t["number"] + n / 10) for n in range(1, 6))]
    )


ACCIDENTS = {
    "another unit": (changed("tenure", lambda t: t["tenure"] * 30), "'tenure' has changed"),
    "another unit in new rows": (
        changed("tenure", lambda t: t["tenure"] * 30, NEW),
        "'tenure' has a typical",
    ),
    "doubled": (changed("a", lambda t: t["a"] * 2), "'a' has changed"),
    "offset": (changed("a", lambda t: t["a"] + 1), "'a' has changed"),
    "swapped": (lambda t: t.assign(a=t["c"], c=t["a"]), "'a' has changed"),
    "emptied in new rows": (changed("b", lambda t: np.nan, NEW), "'b' is missing in"),
    "zeroed in new rows": (changed("b", lambda t: 0.0, NEW), "'b' is 0 in"),
    "misaligned": (changed("b", shuffled("b")), "'b' has changed"),
    "recoded in new rows": (changed("plan", lambda t: t["plan"].str.upper(), NEW), "'plan' has categories"),
    "leak": (changed("b", lambda t: t["b"] - t["y"] * 2), "'b' has changed"),
    "leak in new rows": (changed("b", lambda t: -t["y"] / 2, NEW), "'b' alone predicts"),
    "new column leaks": (lambda t: t.assign(refund=t["y"].where(~every(4))), "'refund'"),
    "outcomes lost": (changed("y", lambda t: -t["y"].abs(), every(2)), "the label has changed"),
    "labels zeroed in new rows": (changed("y", lambda t: -5.0, NEW), "new rows are not usable"),
    "labels shuffled in new rows": (changed("y", shuffled("y"), NEW), "can predict their labels"),
    "labels inverted in new rows": (changed("y", lambda t: -t["y"] - 1.3, NEW), "backwards"),
    "old labels shuffled": (changed("y", shuffled("y"), np.arange(ALL_ROWS) < 800), "the label has changed"),
    "outcomes dropped": (lambda t: t[(t["y"] < 0) | every(4)], "are gone"),
    "outcomes repeated": (lambda t: repeated(t, t["y"] > 0), "are repeated"),
}


@pytest.mark.parametrize(("name", "task", "role"), in_some_setups(ACCIDENTS))
def test_an_accident_is_held_and_named(tonight, name, task, role):
    accident, cause = ACCIDENTS[name]
    decision = tonight(accident(customers()), task, role)
    assert decision.decision == "held", decision.reason
    assert cause in decision.reason
    assert "Production still runs version 1" in decision.reason


HONEST_CHANGES = {
    "growth": lambda t: t,
    "few new rows": lambda t: t[:2050],
    "sliding window": lambda t: t[600:],
    "shorter window": lambda t: t[1500:],
    "a fresh sample": lambda t: customers(4500)[2500:],
    "half the rows replaced": lambda t: customers(3000).drop(index=range(0, OLD_ROWS, 2)),
    "another row order": lambda t: t.sample(frac=1, random_state=0),
    "season": lambda t: labelled(changed("a", lambda t: t["a"] + 1, NEW)(t)),
    "ageing": changed("tenure", lambda t: t["tenure"] + 2, ~NEW),
    "corrected labels": changed("y", lambda t: -t["y"], every(50)),
    "a new category": changed("plan", lambda t: "student", NEW & every(12)),
    "an unused column breaks": changed("e", lambda t: np.nan),
    "a useful new column": lambda t: t.assign(score=t["noise"] + 4 * t["e"]),
    "a new column like an old one": lambda t: t.assign(a2=t["a"] + t["e"] / 100),
    "other causes in new rows": lambda t: t.assign(y=t["y"].mask(NEW, labelled(t, "c", "d")["y"])),
}


@pytest.mark.parametrize(("name", "task", "role"), in_some_setups(HONEST_CHANGES))
def test_an_honest_change_is_promoted(tonight, name, task, role):
    decision = tonight(HONEST_CHANGES[name](customers()), task, role)
    assert decision.decision == "promoted", decision.reason


@pytest.mark.parametrize("role", ["id", "order_by", None])
def test_steps_that_each_pass_are_held_once_they_add_up(tmp_path, role):
    production = start(tmp_path, "regression", role)
    decisions = []
    for night in range(1, 5):
        table = customers(OLD_ROWS + 50 * night).eval(f"a = a * 1.1**{night}")
        decisions.append(production.retrain(export(table, "regression", role)))
    assert [decisions[0].decision, decisions[-1].decision] == ["promoted", "held"]
    assert "The rows that version 1 was trained on have changed" in decisions[-1].reason


def test_features_of_the_wrong_new_rows_are_held_though_other_columns_cover_for_them(tmp_path):
    table = customers().eval("c = a + c / 2").eval("d = b + d / 2")
    production = start(tmp_path, "regression", "id", table[:OLD_ROWS], keep=FEATURES)
    table.loc[NEW, FEATURES] = table.loc[NEW, FEATURES][::-1].set_axis(table.index[NEW])
    decision = production.retrain(export(table, "regression", "id"))
    assert decision.decision == "held"
    assert "Check that the features are joined to the right rows" in decision.reason


@pytest.mark.parametrize("column", ["a", "b", "tenure"])
def test_coarse_rows_with_no_id_are_recognised_after_a_change_in_any_column(tmp_path, column):
    table = customers().round(dict.fromkeys("abcde", 0) | {"a": 1, "b": 1})
    production = start(tmp_path, "regression", None, table[:OLD_ROWS])
    decision = production.retrain(export(table.assign(**{column: -table[column]}), "regression"))
    assert f"{column!r} has changed" in decision.reason


@pytest.mark.parametrize("role", ["id", None])
def test_labels_that_mature_pass(tmp_path, role):
    def with_late_outcomes(table):
        is_late = (table["number"] >= len(table) - 150) & (table["number"] % 5 > 0)
        return table.assign(y=table["y"].mask(is_late, -1))

    production = start(tmp_path, role=role, table=with_late_outcomes(customers(OLD_ROWS)))
    decision = production.retrain(export(with_late_outcomes(customers()), role=role))
    assert decision.decision == "promoted", decision.reason


def test_events_of_rows_that_were_censored_pass(tmp_path):
    def followed_until(rows):
        table = export(customers(rows), "survival", "id")
        followed = (rows - np.arange(rows)) / 400
        return table.assign(y=table["y"].clip(upper=followed), seen=table["y"] <= followed)

    production = empty_production(tmp_path, "survival", "id")
    decisions = [production.retrain(followed_until(rows)) for rows in (OLD_ROWS, ALL_ROWS)]
    assert [each.decision for each in decisions] == ["promoted"] * 2, decisions[-1].reason
