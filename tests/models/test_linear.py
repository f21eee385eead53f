import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, RobustScaler

from lafs.data.dataset import Dataset
from lafs.data.target import Target
from lafs.models.fitting import fit_model
from lafs.models.spec import ModelSpec


@pytest.mark.parametrize("task", ["classification", "multiclass", "regression"])
def test_the_documented_pipeline_gives_the_same_scores(mixed, task):
    dataset = mixed(task)
    fitted = fit_model(ModelSpec("linear"), dataset)
    alpha = fitted.scorer.alpha
    numbers = make_pipeline(
        RobustScaler(quantile_range=(5, 95), unit_variance=True),
        FunctionTransformer(lambda values: values.clip(-10, 10)),
        SimpleImputer(strategy="constant", fill_value=0, add_indicator=True),
    )
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["plan", "shop"]), remainder=numbers, sparse_threshold=0
    )
    final = Ridge(alpha) if task == "regression" else LogisticRegression(C=1 / alpha, tol=1e-8, max_iter=999)
    table = dataset.features.astype({"day": "int64", "flag": float})
    pipeline = make_pipeline(columns, final).fit(table, dataset.target.values)
    expected = pipeline.predict(table) if task == "regression" else pipeline.predict_proba(table)
    np.testing.assert_allclose(fitted.scores(dataset.features), expected, rtol=1e-3, atol=2e-3)


def test_cox_recovers_the_log_hazard_ratio():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    target = Target("survival", rng.exponential(np.exp(-0.7 * x)), event=rng.random(3000) < 0.9)
    fitted = fit_model(ModelSpec("linear"), Dataset(pd.DataFrame({"x": x}), target, "y"))
    assert np.diff(fitted.scores(pd.DataFrame({"x": [0, 1]}))) == pytest.approx(0.7, abs=0.07)


def test_the_penalty_is_strong_on_noise_and_an_outlier_does_not_flatten_a_column():
    rng = np.random.default_rng(1)
    features = pd.DataFrame(rng.normal(size=(200, 20))).add_prefix("x")

    def fit(codes, params):
        dataset = Dataset(features, Target("classification", codes, np.arange(2)), "y")
        return fit_model(ModelSpec("linear", params), dataset)

    assert fit(rng.integers(2, size=200), {}).scorer.alpha >= 100
    codes = (features["x0"] > 0).to_numpy(int)
    features.loc[codes.argmax(), "x0"] = 1e9
    fitted = fit(codes, {"C": 4})
    assert fitted.scorer.alpha == 0.25
    assert (fitted.predict(features)["prediction"] == codes).mean() > 0.95
