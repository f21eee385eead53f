import json

import numpy as np
import pandas as pd
import pytest

from lafs.data.target import Target
from lafs.evaluation.metrics import score
from lafs.models.predictor import ModelInputError, Predictor

ROWS = 300


def classes(codes, labels=("no", "yes")):
    return Target("classification", np.asarray(codes, dtype=int), np.array(labels))


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "count [n]": rng.integers(10, size=ROWS).astype(float),
            "zip": pd.Categorical(rng.choice(["007", "12", "São Paulo"], ROWS)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=ROWS), "D"),
            "flag": rng.random(ROWS) < 0.5,
        }
    )


@pytest.fixture(scope="module")
def model(table):
    votes = (table["count [n]"] > 4) * 1 + (table["zip"] != "12") + table["flag"] + (table["day"] > "2024-06")
    return Predictor.fit(table, classes(votes >= 2))


def test_other_spellings_of_the_same_rows_score_the_same(table, model):
    respelled = table.assign(day=table["day"].dt.strftime("%Y-%m-%d"), extra="ignored").iloc[:, ::-1]
    variants = [
        respelled.astype({"count [n]": int, "zip": object, "flag": int}),
        respelled.astype({"count [n]": "Int8", "zip": "string", "flag": "boolean"}),
        respelled.astype({"count [n]": "category", "flag": str}),
        table.assign(day=table["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        table.assign(
            zip=table["zip"].astype(object).replace({"007": 7, "12": 12.0, "São Paulo": "Sa\u0303o  Paulo"})
        ),
    ]
    for variant in variants:
        np.testing.assert_array_equal(model.scores(variant), model.scores(table))


def test_nulls_of_any_type_and_unseen_categories_count_as_missing(table, model):
    expected = model.scores(pd.DataFrame(np.nan, index=[0], columns=table.columns))
    for null in (None, pd.NA, pd.NaT, ""):
        rows = pd.DataFrame({name: [null] for name in table}, dtype=object).assign(zip="never seen")
        np.testing.assert_array_equal(model.scores(rows), expected)


def test_bad_rows_name_their_column(table, model):
    for rows, message in [
        (table.drop(columns="zip"), "lack 'zip'"),
        (table.assign(flag="maybe"), "'flag' holds 'maybe'"),
        (table.assign(day="31/01/2024"), "'day' holds '31/01/2024'"),
        (table[["flag", *table]], "'flag' twice"),
    ]:
        with pytest.raises(ModelInputError, match=message):
            model.scores(rows)


def test_predictions_are_the_users_labels(table, model):
    predicted = model.predict(table[10:20])
    assert list(predicted) == ["prediction", "probability_no", "probability_yes"]
    assert list(predicted.index) == list(range(10, 20))
    assert ((predicted["prediction"] == "yes") == (predicted["probability_yes"] > 0.5)).all()
    assert model.predict(table[:0]).shape == (0, 3)


def test_the_order_of_the_training_columns_does_not_matter(table):
    twins = table.assign(twin=table["count [n]"])
    target = classes(twins["twin"] > 4)
    one, other = Predictor.fit(twins, target), Predictor.fit(twins.iloc[:, ::-1], target)
    np.testing.assert_array_equal(one.scores(twins.assign(twin=0)), other.scores(twins.assign(twin=0)))


@pytest.mark.parametrize(("offset", "scale"), [(1.7e15, 10), (0, 1e300), (0, 1e-60), (1e9, 1e-3)])
def test_columns_and_responses_keep_their_detail_at_any_scale(offset, scale):
    signal = np.random.default_rng(1).normal(size=2 * ROWS)
    values = offset + scale * signal
    features = pd.DataFrame({"x": values})
    fitted = Predictor.fit(features[:ROWS], Target("regression", values[:ROWS]))
    predicted = (fitted.scores(features[ROWS:]) - offset) / scale
    assert score("r2", Target("regression", signal[ROWS:]), predicted) > 0.95


def test_a_class_that_training_lacks_keeps_its_column(table):
    fitted = Predictor.fit(table, classes(table["flag"] * 2, labels=(5, 6, 7, 8)))
    assert fitted.scores(table).shape == (ROWS, 4)
    assert fitted.predict(table)["prediction"].tolist() == np.where(table["flag"], 7, 5).tolist()


def test_risks_follow_a_strong_hazard_even_with_times_of_zero():
    rng = np.random.default_rng(2)
    features = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["a", "b"])
    times = np.exp(-features["a"].to_numpy() + 0.2 * rng.gumbel(size=3000))
    target = Target("survival", times - times.min(), event=rng.random(3000) < 0.8)
    fitted = Predictor.fit(features[:2000], target.take(slice(2000)))
    assert score("concordance", target.take(slice(2000, None)), fitted.scores(features[2000:])) > 0.85


def test_weights_and_params_reach_xgboost(table):
    constant, target = table.assign(flag=True)[["flag"]], classes(table["flag"])
    fitted = Predictor.fit(
        constant, target, weights=np.where(table["flag"], 99.0, 1), params={"n_estimators": 7}
    )
    assert fitted.booster.num_boosted_rounds() == 7
    assert fitted.scores(constant)[0, 1] > 0.95


def test_a_saved_model_scores_the_same_and_a_newer_format_is_refused(table, model, tmp_path):
    model.save(tmp_path)
    pd.testing.assert_frame_equal(
        Predictor.load(tmp_path).predict(table), model.predict(table), check_exact=True
    )
    described = tmp_path / "predictor.json"
    described.write_text(json.dumps(json.loads(described.read_text()) | {"format_version": 99}))
    with pytest.raises(ModelInputError, match="newer LAFS"):
        Predictor.load(tmp_path)
