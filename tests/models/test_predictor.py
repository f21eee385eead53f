import hashlib
import json

import numpy as np
import pandas as pd
import pytest
import xgboost

from lafs.data.dataset import Dataset
from lafs.data.target import Target
from lafs.errors import InputError
from lafs.evaluation.metrics import score
from lafs.models.fitting import fit_model
from lafs.models.predictor import ModelInputError, Predictor
from lafs.models.spec import ModelSpec

ROWS = 300
KINDS = ["xgboost", "lightgbm", "linear", "xgboost-paper"]


def fit(features, target, model="xgboost", params=None, **options):
    return fit_model(ModelSpec(model, params or {}), Dataset(features, target, "y"), **options)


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
    return fit(table, classes(votes >= 2))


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
        (table.assign(day="02/01/2024"), "'day' holds '02/01/2024'"),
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
    one, other = fit(twins, target), fit(twins.iloc[:, ::-1], target)
    np.testing.assert_array_equal(one.scores(twins.assign(twin=0)), other.scores(twins.assign(twin=0)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("offset", "scale"), [(1.7e15, 10), (0, 1e300), (0, 1e-60), (1e9, 1e-3)])
def test_columns_and_responses_keep_their_detail_at_any_scale(offset, scale, kind):
    signal = np.random.default_rng(1).normal(size=2 * ROWS)
    values = offset + scale * signal
    features = pd.DataFrame({"x": values})
    fitted = fit(features[:ROWS], Target("regression", values[:ROWS]), kind)
    predicted = (fitted.scores(features[ROWS:]) - offset) / scale
    assert score("r2", Target("regression", signal[ROWS:]), predicted) > 0.95


@pytest.mark.parametrize("kind", [*KINDS, "xgboost.XGBClassifier"])
def test_a_class_that_training_lacks_keeps_its_column(table, kind):
    fitted = fit(table, classes(table["flag"] * 2, labels=(5, 6, 7, 8)), kind)
    assert fitted.scores(table).shape == (ROWS, 4)
    assert fitted.predict(table)["prediction"].tolist() == np.where(table["flag"], 7, 5).tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_risks_follow_a_strong_hazard_even_with_times_of_zero(kind):
    rng = np.random.default_rng(2)
    features = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["a", "b"])
    times = np.exp(-features["a"].to_numpy() + 0.2 * rng.gumbel(size=3000))
    target = Target("survival", times - times.min(), event=rng.random(3000) < 0.8)
    fitted = fit(features[:2000], target.take(slice(2000)), kind)
    assert score("concordance", target.take(slice(2000, None)), fitted.scores(features[2000:])) > 0.85


@pytest.mark.parametrize("kind", [*KINDS, "sklearn.linear_model.LogisticRegression"])
def test_weights_move_the_base_rate(table, kind):
    constant = table.assign(flag=True)[["flag"]]
    weights = np.where(table["flag"], 99.0, 1) * (np.arange(ROWS) > 9)
    assert fit(constant, classes(table["flag"]), kind, weights=weights).scores(constant)[0, 1] > 0.95


@pytest.mark.parametrize("task", ["classification", "multiclass", "regression", "survival"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_learns_each_task_and_is_saved_whole(mixed, kind, task, tmp_path):
    fitted = fit_model(ModelSpec(kind), mixed(task))
    new = mixed(task, seed=1)
    metric = {"regression": "r2", "survival": "concordance"}.get(task, "auc")
    assert score(metric, new.target, fitted.scores(new.features)) > 0.72
    fitted.save(tmp_path)
    loaded = Predictor.load(tmp_path)
    expected = fitted.predict(new.features)
    pd.testing.assert_frame_equal(loaded.predict(new.features), expected, check_exact=True)
    pd.testing.assert_frame_equal(loaded.predict(new.features[:1]), expected[:1], check_exact=True)
    assert (loaded.name, loaded.column_types["day"]) == (kind, "date")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [2, 3, 7])
def test_a_few_rows_and_useless_columns_give_finite_scores(kind, rows):
    features = pd.DataFrame(
        {"empty": np.full(rows, np.nan), "inf": np.inf, "one": pd.Categorical(["a"] * rows)}
    )
    codes = np.arange(rows) % 2
    targets = [classes(codes), Target("regression", 1.0 * codes), Target("survival", codes, event=codes == 0)]
    for target in targets:
        for columns in (["empty", "inf", "one"], ["one"]):
            assert np.isfinite(fit(features[columns], target, kind).scores(features)).all()


@pytest.mark.parametrize("positive", [0, "1"])
def test_the_positive_class_is_predicted_from_the_threshold(mixed, positive, tmp_path):
    dataset = mixed()
    target = classes(dataset.target.values, labels=(0, 1))
    fit(dataset.features, target, "linear", positive=positive, threshold=0.2).save(tmp_path)
    predicted = Predictor.load(tmp_path).predict(dataset.features)
    probability = predicted[f"probability_{positive}"]
    assert probability.between(0.2, 0.5).any()
    assert ((predicted["prediction"] == int(positive)) == (probability >= 0.2)).all()


def test_a_threshold_needs_two_classes_and_a_known_label(mixed):
    for task, options, message in [
        ("multiclass", {"threshold": 0.3}, "two classes"),
        ("classification", {"threshold": 30}, "from 0 to 1"),
        ("classification", {"positive": "Yes!"}, "Did you mean 'yes'"),
    ]:
        with pytest.raises(InputError, match=message):
            fit_model(ModelSpec(), mixed(task), **options)


def test_format_1_and_the_paper_model_are_plain_xgboost(tmp_path):
    matrix = np.random.default_rng(0).normal(size=(ROWS, 2)).astype(np.float32)
    features = pd.DataFrame(matrix, columns=["a", "b"])
    target = classes(matrix.sum(axis=1) > 0)
    rows = xgboost.QuantileDMatrix(matrix, target.values, max_bin=64)
    booster = xgboost.train({"objective": "binary:logistic", "max_bin": 64, "nthread": 1}, rows, 100)
    trees = booster.save_raw("ubj")
    description = {
        "format_version": 1,
        "sha256": hashlib.sha256(trees).hexdigest(),
        "encoding": {"kinds": {"a": "number", "b": "number"}, "categories": {}, "rescaling": {}},
        "task": "classification",
        "classes": ["no", "yes"],
        "response_rescaling": [0.0, 0],
    }
    (tmp_path / "booster.ubj").write_bytes(trees)
    (tmp_path / "predictor.json").write_text(json.dumps(description))
    for predictor in (Predictor.load(tmp_path), fit(features, target, "xgboost-paper")):
        np.testing.assert_array_equal(predictor.scores(features)[:, 1], booster.inplace_predict(matrix))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "newer LAFS"), ({"libraries": {"xgboost": "99.1.0"}}, "Upgrade xgboost")],
)
def test_a_model_from_newer_software_is_refused(model, tmp_path, change, message):
    model.save(tmp_path)
    path = tmp_path / "predictor.json"
    description = json.loads(path.read_text())
    assert description["libraries"] == {"xgboost": xgboost.__version__}
    path.write_text(json.dumps(description | change))
    with pytest.raises(ModelInputError, match=message):
        Predictor.load(tmp_path)


@pytest.mark.parametrize("stored_format", [1, 2])
def test_xgboost_3_0_is_refused_a_model_of_3_2_and_3_1_is_not(table, tmp_path, monkeypatch, stored_format):
    fit(table, classes(table["flag"]), "xgboost-paper").save(tmp_path)
    path = tmp_path / "predictor.json"
    description = json.loads(path.read_text()) | {"libraries": {"xgboost": "3.2.0"}}
    if stored_format == 1:  # Only the booster's last bytes tell its version.
        trees = (tmp_path / "booster.ubj").read_bytes()[:-7] + b"i\x03i\x02i\x00}"
        (tmp_path / "booster.ubj").write_bytes(trees)
        description |= description["scorer"] | {"sha256": hashlib.sha256(trees).hexdigest(), "libraries": {}}
    path.write_text(json.dumps(description | {"format_version": stored_format}))
    monkeypatch.setattr(xgboost, "__version__", "3.1.0")
    assert Predictor.load(tmp_path).features == list(table)
    monkeypatch.setattr(xgboost, "__version__", "3.0.5")
    with pytest.raises(ModelInputError, match=r"saved by xgboost 3\.2\.0.* Upgrade xgboost to 3\.1"):
        Predictor.load(tmp_path)
