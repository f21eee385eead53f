import numpy as np
import pandas as pd
import pytest

from lafs.monitoring.defects import describe_defect, find_defects
from lafs.monitoring.sample import RowSample
from lafs.monitoring.stretches import profile_in_order
from lafs.monitoring.unseen import UnseenCategories


def population(rows, seed):
    rng = np.random.default_rng(seed)
    is_new = rng.random(rows) < 0.3
    income = rng.lognormal(11, 1, rows)
    return pd.DataFrame(
        {
            "tenure": rng.integers(73, size=rows).astype(float),
            "income": income,
            "loan": income * rng.lognormal(size=rows),
            "age": rng.normal(45, 12, rows).clip(18, 90).round(),
            "change": rng.normal(size=rows),
            "refund": rng.exponential(50, rows) * (rng.random(rows) < 0.1),
            "last_order": np.where(is_new, np.nan, rng.uniform(0, 100, rows)),
            "rent": np.where(income < 10_000, np.nan, income / 50),
            "plan": pd.Categorical(np.where(is_new, "trial", rng.choice(["basic", "plus"], rows))),
            "street": pd.Categorical(rng.zipf(1.5, rows).astype(str)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(99, size=rows) + 99 * seed, "D"),
        }
    )


def profiles_of(table, order=None):
    return {
        name: each.for_model(list(each.categories)) for name, each in profile_in_order(table, order).items()
    }


PROFILES = profiles_of(population(2000, 0))


def broken_columns(rows, profiles=PROFILES, **options):
    return [name for name in rows if describe_defect(profiles[name], rows[name], **options)]


@pytest.mark.parametrize("seed", [1, 2])
def test_few_rows_sorted_rows_segments_and_drift_pass(seed):
    rows = population(1500, seed)
    large = population(30_000, seed)
    batches = [rows, large, rows[:0], rows[:1], rows[:5], rows[:25], rows[rows["plan"] == "trial"]]
    batches += [rows[rows["tenure"] == 0], *(large[large["tenure"] <= limit] for limit in (6, 12))]
    for name in ("tenure", "income", "age", "change", "refund"):
        ordered = rows.sort_values(name)
        batches += [ordered, *(part for size in (1, 30, 200) for part in (ordered[:size], ordered[-size:]))]
        batches += [large.nlargest(100, name), large[large[name] > large[name].quantile(0.9)]]
    batches += [rows.assign(change=rows["change"] + 3, income=rows["income"] * 1.5, age=rows["age"] + 20)]
    batches += [
        rows.assign(change=2 * rows["change"], plan=rows["plan"].cat.rename_categories({"plus": "gold"}))
    ]
    assert [name for batch in batches for name in broken_columns(batch)] == []


@pytest.mark.parametrize(
    ("name", "accident", "remedy"),
    [
        ("tenure", lambda x: x * 30, "unit"),
        ("tenure", lambda x: x / 12, "unit"),
        ("income", lambda x: x * 12, "unit"),
        ("income", lambda x: x / 1000, "unit"),
        ("age", lambda x: x * 2.2, "unit"),
        ("age", lambda x: x * 1.8 + 32, "unit"),
        ("age", lambda x: x.mask(x.index > 350, x * 100), "unit"),
        ("change", lambda x: x / 100, "unit"),
        ("refund", lambda x: x * 100, "unit"),
        ("change", lambda x: x * 0, "dead"),
        ("change", lambda x: x * 0 + x.mean(), "dead"),
        ("refund", lambda x: x * 0 - 999, "dead"),
        ("age", lambda x: x.mask(x.index > 300, 0), "dead"),
        ("last_order", lambda x: x * 0, "dead"),
        ("day", lambda x: x.mask(x.notna(), pd.Timestamp(0)), "dead"),
        ("day", lambda x: x.mask(x.notna()), "join"),
        ("income", lambda x: x.mask(x.index > 300), "join"),
        ("plan", lambda x: x.cat.rename_categories({"basic": "BASIC"}), "codes"),
        ("street", lambda x: "No. " + x.astype(str), "codes"),
    ],
)
def test_an_accident_is_named_with_what_to_check(name, accident, remedy):
    assert remedy in describe_defect(PROFILES[name], accident(population(500, 1)[name]))


def test_a_rare_value_that_becomes_common_is_drift_even_at_the_gate():
    rows = population(3000, 1)
    is_changed = rows.index % 3 == 0
    rows = rows.assign(street=rows["street"].mask(is_changed, "20"), loan=rows["loan"].mask(is_changed, 5000))
    assert broken_columns(rows, may_be_segment=False) == []


def test_what_history_does_within_a_night_passes_at_the_gate():
    rng = np.random.default_rng(0)
    time = np.arange(6000)
    history = pd.DataFrame(
        {
            "year": 2020 + time // 2500,
            "month": pd.Categorical([f"m{step}" for step in time // 500]),
            "counter": time + rng.random(6000),
            "rate": np.where(time < 4000, 5, 1.2) + time // 100 / 1000,
            "fee": rng.choice([4.99, 9.99, 19.99], 6000) + 0.01 * (time >= 3000),
        }
    )
    for end in range(3000, 6000, 500):
        shuffled = rng.permutation(end)
        profiles = profiles_of(history.iloc[shuffled], time[shuffled])
        for size in (30, 500, 3000):
            assert broken_columns(history[end : end + size], profiles, may_be_segment=False) == []
    dead = history[-500:].assign(rate=0.0, counter=history["counter"] * 1000)
    assert broken_columns(dead, profiles) == ["counter", "rate"]


def test_one_usual_value_is_a_segment_unless_the_rows_are_all_of_their_time():
    rows = population(500, 1).assign(plan="basic", refund=0.0)
    assert broken_columns(rows) == []
    assert broken_columns(rows, may_be_segment=False) == ["refund", "plan"]


class Model:
    def __init__(self):
        self.features = ["age", "change", "tenure"]

    def scores(self, rows):
        return (rows["age"] / 12 + rows["change"] / 2 + rows["tenure"] / 1e5).to_numpy()


def test_only_defects_that_move_the_predictions_count_and_the_worst_comes_first():
    rows = population(500, 1).assign(change=0.0, tenure=0.0, age=0.0, income=0.0)
    first, second = find_defects(Model(), PROFILES, rows)
    assert (
        first.message
        == "Column 'age' is 0 in 100% of the rows, against 0% in training; check whether its source is dead."
    )
    assert second.column == "change"


def test_batches_change_neither_the_sample_nor_the_count_of_unseen_categories():
    rows = population(3000, 1)
    results = []
    for size in (100, 3000):
        sample, unseen = RowSample(200), UnseenCategories(PROFILES)
        for start in range(0, len(rows), size):
            sample.add(rows[start : start + size])
            unseen.add(rows[start : start + size])
        results.append((sample.rows["income"].tolist(), sample.n_rows, unseen.describe(expected=True)))
    assert results[0] == results[1]
    assert (len(results[0][0]), [note.split("'")[1] for note in results[0][2]]) == (200, ["street"])
