"""For every kind of column, planted causes are found among noise of the same kind."""

import numpy as np
import pandas as pd
import pytest

from lafs import LAFSSelector

ROWS, COLUMNS, CAUSES = 1500, 12, 3


def category(levels):
    def draw(rng):
        codes = rng.integers(levels, size=ROWS)
        return pd.Series(codes).map("level {}".format), codes % 2 == 0

    return draw


def category_with_missing(rng):
    column, effect = category(4)(rng)
    missing = rng.random(ROWS) < 0.2
    return column.mask(missing), effect & ~missing


def number(rng):
    values = rng.normal(size=ROWS)
    return values, values > 0


def number_with_missing(rng):
    missing = rng.random(ROWS) < 0.4
    return np.where(missing, np.nan, rng.normal(size=ROWS)), missing


def count(rng):
    values = rng.poisson(1.0, ROWS)
    return values, values > 0


def boolean(rng):
    values = rng.random(ROWS) < 0.5
    return values, values


def nullable_boolean(rng):
    values, effect = boolean(rng)
    missing = rng.random(ROWS) < 0.2
    return pd.Series(values, dtype="boolean").mask(missing), effect & ~missing


def date(rng):
    days = rng.integers(1000, size=ROWS)
    return pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D"), days > 500


KINDS = {f"{levels} categories": category(levels) for levels in (2, 3, 4, 5, 8, 9, 30)}
KINDS |= {
    draw.__name__: draw
    for draw in (category_with_missing, number, number_with_missing, count, boolean, nullable_boolean, date)
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("kind", KINDS)
def test_planted_causes_are_found_among_noise_of_their_kind(kind, seed):
    rng = np.random.default_rng(seed)
    drawn = [KINDS[kind](rng) for _ in range(COLUMNS)]
    X = pd.DataFrame({f"c{index}": column for index, (column, _) in enumerate(drawn)})
    causes = np.sort(rng.choice(COLUMNS, CAUSES, replace=False))
    signal = sum(np.asarray(drawn[index][1], float) for index in causes)
    y = 2 * (signal - signal.mean()) + rng.logistic(size=ROWS) > 0

    selector = LAFSSelector(k=CAUSES, random_state=seed).fit(X, y)

    assert selector.get_support(indices=True).tolist() == causes.tolist()
    assert (selector.elimination_path_ > 0).all()


def test_a_column_is_set_aside_only_if_its_values_repeat_another(rng):
    has_claim = rng.random(ROWS) < 0.01
    plan = pd.Series(rng.choice(list("abc"), ROWS))
    X = pd.DataFrame(
        {
            "has_claim": has_claim * 1.0,
            "claim_amount": has_claim * rng.uniform(1, 100, ROWS),  # the same quantile levels
            "claim_in_cents": has_claim * 100.0,
            "plan": plan,
            "plan_renamed": plan.map({"a": "z", "b": "y", "c": "x"}),
        }
    )
    y = (plan == "a") + rng.normal(size=ROWS)

    entered = LAFSSelector(k=2, random_state=0).fit(X, y).elimination_path_ > 0

    assert X.columns[entered].tolist() == ["has_claim", "claim_amount", "plan"]
