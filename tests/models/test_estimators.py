import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from lafs.errors import InputError
from lafs.evaluation.metrics import score
from lafs.models.fitting import fit_model
from lafs.models.predictor import Predictor
from lafs.models.spec import ModelSpec


def by_dtype(text_dtype):
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include=text_dtype)),
    )
    return make_pipeline(columns, LogisticRegression())


@pytest.mark.parametrize(
    "spec",
    [
        ModelSpec("sklearn.ensemble.RandomForestClassifier", {"n_estimators": 15}),
        ModelSpec("sklearn.linear_model:LogisticRegression"),
        ModelSpec("lightgbm.LGBMClassifier", {"n_estimators": 15, "verbose": -1, "n_jobs": 1}),
        ModelSpec(HistGradientBoostingClassifier(max_iter=15)),
        ModelSpec(make_pipeline(StandardScaler(), LogisticRegression()), {"logisticregression__C": 3}),
        ModelSpec(
            make_pipeline(
                SimpleImputer(), FunctionTransformer(np.arcsinh), StandardScaler(), LogisticRegression()
            )
        ),
        ModelSpec(by_dtype("category")),
        ModelSpec(by_dtype(object)),
        ModelSpec(lambda: by_dtype(["object", "category"])),
    ],
    ids=lambda spec: spec.name,
)
def test_usual_estimators_work_on_text_dates_and_missing_values(mixed, spec, tmp_path):
    fitted = fit_model(spec, mixed(), weights=np.linspace(0.5, 1.5, 400))
    new = mixed(seed=1)
    scores = fitted.scores(new.features)
    assert score("auc", new.target, scores) > 0.87  # Without the categories it is under 0.85.
    fitted.save(tmp_path)
    np.testing.assert_array_equal(Predictor.load(tmp_path).scores(new.features), scores)


def test_an_estimator_is_cloned_and_seeded_unless_it_has_a_seed(mixed):
    dataset = mixed()
    dataset.features.pop("shop")  # Its encoding depends on the seed too.

    def scores(estimator, seed):
        return fit_model(ModelSpec(estimator), dataset, seed=seed).scores(dataset.features)

    unseeded = RandomForestClassifier(3)
    assert np.array_equal(scores(unseeded, 1), scores(RandomForestClassifier(3, random_state=1), 2))
    assert not np.array_equal(scores(unseeded, 1), scores(unseeded, 2))
    assert unseeded.random_state is None
    assert not hasattr(unseeded, "estimators_")


def test_regressors_and_survival_models_get_their_targets(mixed):
    class Risk(BaseEstimator):
        def fit(self, X, y):
            self.slopes_ = np.linalg.lstsq(X[y["event"]], -np.log(y["time"][y["event"]]))[0]
            return self

        def predict(self, X):
            return X @ self.slopes_

    for model, task, metric in [
        ("sklearn.linear_model.Ridge", "regression", "r2"),
        (Risk, "survival", "concordance"),
    ]:
        new = mixed(task, seed=1)
        assert score(metric, new.target, fit_model(ModelSpec(model), mixed(task)).scores(new.features)) > 0.8


def test_failures_name_their_remedy(mixed):
    with pytest.raises(InputError, match="KNeighborsClassifier takes no sample weights"):
        fit_model(ModelSpec("sklearn.neighbors.KNeighborsClassifier"), mixed(), weights=np.ones(400))
    by_name = make_pipeline(make_column_transformer((StandardScaler(), ["absent"])), LogisticRegression())
    with pytest.raises(InputError, match="make_column_selector"):
        fit_model(ModelSpec(by_name), mixed())


SCRIPT = """
import pathlib, numpy, pandas, offsets
from sklearn.dummy import DummyRegressor
from lafs.data.dataset import Dataset
from lafs.data.target import Target
from lafs.models.fitting import fit_model
from lafs.models.spec import ModelSpec

class Shifted(DummyRegressor):
    def predict(self, X):
        return super().predict(X) + offsets.offset()

dataset = Dataset(pandas.DataFrame({"x [m]": [1.0, 2.0]}), Target("regression", numpy.array([2.0, 4.0])), "y")
fit_model(ModelSpec(Shifted()), dataset).save(pathlib.Path("model"))
"""


def test_a_class_from_a_script_travels_with_the_modules_beside_it(mixed, tmp_path):
    (tmp_path / "offsets.py").write_text("def offset():\n    return 10\n")
    (tmp_path / "train.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "train.py"], cwd=tmp_path, check=True)
    assert set(Predictor.load(tmp_path / "model").scores(mixed().features)) == {13}
