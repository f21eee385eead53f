"""Accidents are held with their cause, and honest changes are judged on their merits."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from lafs.data.dataset import Dataset
from lafs.data.target import TASKS, Target, parse_target
from lafs.errors import InputError
from lafs.monitoring.profile import profile_sample
from lafs.monitoring.stored import dump_table_profile, load_table_profile
from lafs.promotion import formats
from lafs.promotion.reference import EarlierChampion
from lafs.promotion.table_summary import TableSummary
from lafs.promotion.walk_forward import walk_forward_folds

FEATURES = ["a", "b", "tenure", "plan"]
OLD_ROWS = 2000
ALL_ROWS = 2600
NEW = np.arange(ALL_ROWS) >= OLD_ROWS
# Every task and every way to recognise a row.
SETUPS = [
    ("classification", "id"),
    ("classification", None),
    ("classification", "group"),
    ("regression", "id"),
    ("regression", "order_by"),
    ("survival", "id"),
    ("survival", None),
]


def in_some_setups(names):
    """Each name in three setups, which take turns."""
    return [(name, *SETUPS[(i + step) % len(SETUPS)]) for i, name in enumerate(names) for step in (0, 2, 4)]


def customers(rows=ALL_ROWS):
    """`y` is the response from which each task's target is made."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(ALL_ROWS, 7)), columns=[*"abcde", "noise", "censoring"])
    table["tenure"] = rng.integers(1, 25, ALL_ROWS).astype(float)
    table["plan"] = rng.choice(["basic", "plus", "family"], ALL_ROWS)
    table["number"] = np.arange(ALL_ROWS)
    return labelled(table)[:rows]


def labelled(table, first="a", second="b"):
    signal = 1.3 * table[first] - table[second] + (table["plan"] == "plus") - (table["tenure"] - 12) / 12
    return table.assign(y=signal + table["noise"])


def as_dataset(table, task="classification", role=None):
    y = table["y"].to_numpy()
    target = {
        "classification": Target(task, (y > 0).astype(int), np.array(["no", "yes"])),
        "regression": Target(task, y),
        "survival": Target(task, np.exp(-y / 2), event=table["censoring"].to_numpy() < 0.7),
    }[task]
    features = table.drop(columns=["y", "noise", "censoring", "number"]).astype({"plan": "category"})
    numbers = table["number"].to_numpy()
    roles = {
        "id": {"ids": numbers.astype(str)},
        "group": {"groups": (numbers // 4).astype(str)},
        "order_by": {"order": numbers.astype(float)},
    }
    return Dataset(features.reset_index(drop=True), target, "y", **roles.get(role, {}))


def changed(column, change, rows=True):
    def accident(table):
        return table.assign(**{column: table[column].mask(np.broadcast_to(rows, len(table)), change(table))})

    return accident


def shuffled(column):
    return lambda table: np.random.default_rng(1).permutation(table[column])


@pytest.fixture(scope="module")
def champion_of(make_champion):
    @cache
    def champion_of(task="classification", role=None):
        return make_champion(as_dataset(customers(OLD_ROWS), task, role), FEATURES)

    return champion_of


ACCIDENTS = {
    "cut short": (lambda t: t[:120], "120 rows, against 2,000"),
    "rows doubled": (lambda t: pd.concat([t, t]), "50% of the rows repeat"),
    "another unit": (changed("tenure", lambda t: t["tenure"] * 30), "'tenure' is far outside"),
    "another unit in new rows": (
        changed("tenure", lambda t: t["tenure"] * 30, NEW),
        "'tenure'",
    ),
    "doubled": (changed("a", lambda t: t["a"] * 2), "'a'"),
    "offset in new rows": (changed("a", lambda t: t["a"] + 2, NEW), "'a'"),
    "emptied in new rows": (changed("b", lambda t: np.nan, NEW), "'b' is missing in"),
    "zeroed in new rows": (changed("b", lambda t: 0.0, NEW), "'b' is 0 in"),
    "misaligned": (changed("b", shuffled("b")), "'b' has other values"),
    "recoded": (changed("plan", lambda t: t["plan"].str.upper(), NEW), "'plan' has unseen categories"),
    "leak": (
        changed("b", lambda t: (t["y"] > 0) * 5 + t["y"] + t["b"] / 100),
        "'b' may give the target away",
    ),
    "leak in new rows": (changed("b", lambda t: -t["y"] / 2, NEW), "'b' may give the target away"),
    "labels zeroed": (changed("y", lambda t: -5.0, np.arange(ALL_ROWS) % 5 > 0), "target 'y'"),
    "labels zeroed in new rows": (changed("y", lambda t: -5.0, NEW), "the target 'y'"),
    "old labels shuffled": (changed("y", shuffled("y"), np.arange(ALL_ROWS) < 800), "target 'y' has changed"),
}


@pytest.mark.parametrize(("name", "task", "role"), in_some_setups(ACCIDENTS))
def test_an_accident_is_held_and_named(champion_of, gate, name, task, role):
    accident, words = ACCIDENTS[name]
    decision = gate(as_dataset(accident(customers()), task, role), FEATURES, champion_of(task, role))
    assert decision.decision == "held"
    assert words in decision.reason


def in_season(table):
    return labelled(changed("a", lambda t: t["a"] + 1, NEW)(table))


def with_late_outcomes(table):
    return changed("y", lambda t: t["y"].abs(), np.arange(ALL_ROWS) % 30 == 0)(table)


HONEST_CHANGES = {
    "growth": lambda t: t,
    "few new rows": lambda t: t[:2050],
    "sliding window": lambda t: t[600:],
    "another row order": lambda t: t.sample(frac=1, random_state=0),
    "sorted by the label": lambda t: t.sort_values("y"),
    "season": in_season,
    "ageing": changed("tenure", lambda t: t["tenure"] + 3, ~NEW),
    "late outcomes": with_late_outcomes,
    "a new category": changed("plan", lambda t: "student", NEW & (np.arange(ALL_ROWS) % 12 == 0)),
    "an unused column breaks": changed("e", lambda t: np.nan),
}


@pytest.mark.parametrize(("name", "task", "role"), in_some_setups(HONEST_CHANGES))
def test_an_honest_change_is_not_taken_for_an_accident(champion_of, gate, name, task, role):
    dataset = as_dataset(HONEST_CHANGES[name](customers()), task, role)
    decision = gate(dataset, FEATURES, champion_of(task, role), margin=0.05)
    assert decision.decision == "promoted", decision.reason


@pytest.mark.parametrize(("task", "role"), [setup for setup in SETUPS if setup[1] != "order_by"])
def test_a_signal_that_moves_in_the_new_rows_is_followed(make_champion, gate, task, role):
    table = customers()
    champion = make_champion(as_dataset(table[:1300], task, role), FEATURES)
    moved = as_dataset(pd.concat([table[:1300], labelled(table[1300:], "c", "d")]), task, role)
    decision = gate(moved, [*FEATURES, "c", "d"], champion)
    assert decision.decision == "promoted", decision.reason


def test_a_new_signal_in_the_same_rows_is_held_only_if_an_id_proves_them_the_same(champion_of, gate):
    table = labelled(customers(), "c", "d")
    features = ["c", "d", "tenure", "plan"]
    assert gate(as_dataset(table, role="id"), features, champion_of(role="id")).decision == "held"
    without_id = gate(as_dataset(table), features, champion_of())
    assert without_id.decision == "promoted"
    assert "With an `id`" in without_id.reason


@pytest.mark.parametrize("task", TASKS)
def test_noisy_labels_on_rows_that_are_all_new_fail_against_the_recorded_score(make_champion, gate, task):
    table = customers()
    champion = make_champion(as_dataset(table[:1300], task), FEATURES)
    noisy = changed("y", shuffled("y"), np.arange(ALL_ROWS) % 3 == 0)(table)[1300:]
    decision = gate(as_dataset(noisy, task), FEATURES, champion)
    assert decision.decision == "rejected"
    assert "against a recorded" in decision.reason


def test_a_few_new_rows_with_shuffled_labels_are_not_learnt_from(champion_of, gate):
    table = changed("y", shuffled("y"), NEW)(customers())[:2080]
    decision = gate(as_dataset(table, role="id"), FEATURES, champion_of(role="id"))
    assert (decision.decision, "against a recorded" in decision.reason) == ("rejected", True)


def test_on_a_time_ordered_table_the_challenger_shows_what_the_new_rows_taught_it(champion_of, gate):
    drifted = as_dataset(
        changed("y", lambda t: t["y"] + 1.5 * t["c"], NEW)(customers()), "regression", "order_by"
    )
    folds = walk_forward_folds(drifted, NEW)
    assert [(fold.train.max() + 1, fold.test.min()) for fold in folds] == [
        (start, start) for start in (2000, 2199, 2399)
    ]
    decision = gate(drifted, [*FEATURES, "c"], champion_of("regression", "order_by"))
    assert (decision.decision, decision.figures["rows"]) == ("promoted", 600)


def test_an_added_column_is_held_only_if_it_nearly_gives_the_target_away(champion_of, gate):
    table = customers()
    champion = champion_of("regression", "id")
    for column, outcome in [(table["y"] + table["e"] / 4, "held"), (table["noise"] + table["e"], "promoted")]:
        dataset = as_dataset(table.assign(added=column), "regression", "id")
        assert gate(dataset, [*FEATURES, "added"], champion).decision == outcome


def test_recent_rows_may_have_a_short_follow_up_but_not_another_unit_of_time(champion_of, gate):
    dataset = as_dataset(customers(), "survival", "id")
    times, events = dataset.target.values, dataset.target.event
    is_cut = NEW & (times > 0.5)
    recent = Target("survival", np.where(is_cut, 0.5, times), event=events & ~is_cut)
    champion = champion_of("survival", "id")
    assert gate(replace(dataset, target=recent), FEATURES, champion).decision != "held"
    in_days = Target("survival", np.where(NEW, times * 30, times), event=events)
    assert "events" in gate(replace(dataset, target=in_days), FEATURES, champion).reason


def test_a_lost_class_and_labels_in_two_spellings_are_held(make_champion, champion_of, gate):
    table = customers()
    levels = np.array(["low", "mid", "high"])[np.digitize(table["y"], [-1, 1])]
    three_classes = replace(as_dataset(table), target=parse_target(levels))
    champion = make_champion(three_classes.take(np.arange(OLD_ROWS)), FEATURES)
    kept = levels != "high"
    lost = gate(replace(as_dataset(table[kept]), target=parse_target(levels[kept])), FEATURES, champion)
    assert (lost.decision, "no row of 'high'" in lost.reason) == ("held", True)

    labels = np.where(NEW, np.where(table["y"] > 0, "1", "0"), np.where(table["y"] > 0, "yes", "no"))
    mixed = replace(as_dataset(table), target=parse_target(labels))
    for champion in (champion_of(), None):
        decision = gate(mixed, FEATURES, champion)
        assert (decision.decision, "one class in two ways" in decision.reason) == ("held", True)
    assert gate(mixed, FEATURES, make_champion(mixed, FEATURES)).decision == "promoted"


def test_warn_lets_a_change_pass_and_still_names_it(champion_of, gate):
    in_days = as_dataset(ACCIDENTS["another unit"][0](customers()), role="id")
    decision = gate(in_days, FEATURES, champion_of(role="id"), on_data_change="warn")
    assert (decision.decision, "'tenure'" in decision.reason) == ("promoted", True)


def test_small_steps_add_up_to_a_change(make_champion, champion_of, gate):
    first = champion_of()
    champion = make_champion(as_dataset(customers(1400)), FEATURES)
    shrunk = as_dataset(customers(1000))
    assert gate(shrunk, FEATURES, champion).decision == "promoted"
    decision = gate(
        shrunk, FEATURES, replace(champion, earlier=EarlierChampion(7, first.record, first.summary))
    )
    assert (decision.decision, "against 2,000 in version 7" in decision.reason) == ("held", True)


@pytest.mark.parametrize(
    "name", [*HONEST_CHANGES, "cut short", "another unit", "recoded", "labels zeroed", "leak"]
)
def test_a_champion_with_only_a_profile_is_still_guarded(champion_of, gate, name):
    profiles = load_table_profile(
        dump_table_profile(profile_sample(as_dataset(customers(OLD_ROWS)).features))
    )
    champion = replace(champion_of(role="id"), summary=TableSummary.from_profiles(profiles, OLD_ROWS))
    change = HONEST_CHANGES.get(name) or ACCIDENTS[name][0]
    decision = gate(as_dataset(change(customers()), role="id"), FEATURES, champion, margin=0.05)
    assert decision.decision == ("promoted" if name in HONEST_CHANGES else "held")
    assert "could not be checked" in decision.reason


@pytest.mark.parametrize("task", TASKS)
def test_a_stored_summary_loads_again_unless_its_format_is_newer(tmp_path, monkeypatch, task):
    table = customers(200).assign(empty=np.nan, day=pd.Timestamp("2024"), flag=True, huge=1e300)
    table.loc[0, "plan"] = "a person's name"
    summary = TableSummary.of(as_dataset(table, task, "id"))
    summary.save(tmp_path / "table.npz")
    loaded = TableSummary.load(tmp_path / "table.npz")
    assert (loaded.columns, loaded.target) == (summary.columns, summary.target)
    assert set(loaded.columns["plan"].categories) == {"basic", "plus", "family"}
    np.testing.assert_array_equal(loaded.remembered.codes, summary.remembered.codes)
    monkeypatch.setattr(formats, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="Upgrade"):
        TableSummary.load(tmp_path / "table.npz")
