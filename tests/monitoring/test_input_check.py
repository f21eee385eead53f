import numpy as np
import pandas as pd
import pytest

from lafs.monitoring import input_check
from lafs.monitoring.input_check import InputCheck
from lafs.monitoring.profile import profile_features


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


TRAINING = population(2000, 0)
CATEGORIES = {name: TRAINING[name].cat.categories.tolist() for name in ("plan", "street")}
PROFILES = {
    name: profile.for_model(len(CATEGORIES.get(name, ())))
    for name, profile in profile_features(TRAINING).items()
}


def checked(rows, batch_rows=10**9):
    check = InputCheck(PROFILES, CATEGORIES)
    for start in range(0, len(rows), batch_rows):
        check.add(rows[start : start + batch_rows])
    return check


@pytest.mark.parametrize("seed", [1, 2])
def test_few_rows_sorted_rows_and_segments_get_no_warning(seed):
    rows = population(1500, seed)
    large = population(30_000, seed)
    batches = [rows, large, rows[:1], rows[:5], rows[:25], rows[rows["plan"] == "trial"]]
    batches += [large[large["tenure"] <= limit] for limit in (0, 2, 6, 12)]
    for name in ("tenure", "income", "age", "change", "refund"):
        ordered = rows.sort_values(name)
        batches += [ordered, *(part for size in (1, 30, 200) for part in (ordered[:size], ordered[-size:]))]
        batches += [large.nlargest(100, name), large[large[name] > large[name].quantile(0.9)]]
    assert [warning for batch in batches for warning in checked(batch).warnings()] == []


@pytest.mark.parametrize(
    ("name", "factor"),
    [
        ("tenure", 30),
        ("tenure", 1 / 12),
        ("income", 12),
        ("income", 0.001),
        ("age", 12),
        ("change", 0.01),
        ("change", 10),
        ("refund", 100),
        ("last_order", 0.01),
        ("age", -1),
    ],
)
def test_another_unit_is_warned_of(name, factor):
    rows = population(500, 1)
    (warning,) = checked(rows.assign(**{name: rows[name] * factor})).warnings()
    assert warning.startswith(f"Column {name!r}")
    assert warning.endswith("Check its unit.")


def test_the_warnings_give_the_figures():
    rows = population(1000, 1)
    rows = rows.assign(age=500.0, day=pd.NaT, last_order=np.nan, plan=["gold"] * 3 + ["plus"] * 997)
    assert checked(rows).warnings() == [
        "Column 'age' has 100% of its values well outside the training range of 18 to "
        f"{TRAINING['age'].max():g}. Their median is 500. Check its unit.",
        "Column 'last_order' is missing in 1,000 of 1,000 rows (100%), against "
        f"{TRAINING['last_order'].isna().mean():.0%} in training.",
        "Column 'plan' has categories that the model does not know in 3 of 1,000 rows (0.3%), "
        "such as 'gold'. They count as missing.",
        "Column 'day' is missing in 1,000 of 1,000 rows (100%), against 0% in training.",
    ]


def test_a_column_of_rare_categories_gets_a_note_until_far_more_are_unseen():
    rows = population(500, 1)
    assert [note.split("'")[1] for note in checked(rows).notes()] == ["street"]
    (warning,) = checked(rows.assign(street="No. " + rows["street"].astype(str))).warnings()
    assert "500 of 500 rows" in warning


def test_batches_change_nothing_and_the_sample_is_bounded(monkeypatch):
    monkeypatch.setattr(input_check, "MAX_SAMPLE_ROWS", 200)
    rows = population(3000, 1)
    rows.loc[1500:, "tenure"] *= 30
    in_batches = checked(rows, 100)
    assert len(in_batches._sample) == 200
    assert len(in_batches.warnings()) == 1
    assert (in_batches.warnings(), in_batches.notes()) == (checked(rows).warnings(), checked(rows).notes())
