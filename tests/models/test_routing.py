"""Groups, the time order, weights and labels reach every part of the user's estimator."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    HalvingGridSearchCV,
    PredefinedSplit,
    RandomizedSearchCV,
    TimeSeriesSplit,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder

from lafs.data.dataset import Dataset
from lafs.data.target import Target
from lafs.errors import InputError
from lafs.models.fitting import fit_model
from lafs.models.predictor import Predictor
from lafs.models.routing import give_inner_folds
from lafs.models.spec import ModelSpec, check_model
from lafs.selectors.wrapped import WrappedSelector

ROWS = 240
NUMBERS = np.random.default_rng(0).permutation(ROWS)  # The one column is a row's time, and tells its group.
TABLE = Dataset(pd.DataFrame({"n": NUMBERS * 1.0}), Target("classification", NUMBERS % 2, np.arange(2)), "y")
GROUPED = replace(TABLE, groups=(NUMBERS % 15).astype(str))
ORDERED = replace(TABLE, order=NUMBERS * 1.0)
WEIGHTS = 1.0 + NUMBERS % 3
GRID = {"setting": [1, 2]}
SEEN = []


@pytest.fixture(autouse=True)
def forget():
    SEEN.clear()


class Witness(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Records the rows that it is trained and tested on, and its weights."""

    def __init__(self, setting=1):
        self.setting = setting

    def fit(self, X, y, sample_weight=None):
        self.rows_ = np.asarray(X)[:, 0]
        self.classes_ = np.unique(y)
        self.coef_ = np.ones(X.shape[1])
        SEEN.append(("fit", self.rows_, sample_weight))
        return self

    def transform(self, X):
        return X

    def predict_proba(self, X):
        SEEN.append(("test", self.rows_, np.asarray(X)[:, 0]))
        return np.full((len(X), 2), 0.5)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def seen(kind):
    records = [record[1:] for record in SEEN if record[0] == kind]
    assert records
    return records


def unscaled(estimator):
    return make_pipeline(FunctionTransformer(), estimator)


SEARCHES = {
    "grid": lambda cv: GridSearchCV(Witness(), GRID, cv=cv),
    "random": lambda cv: RandomizedSearchCV(Witness(), GRID, n_iter=1, cv=cv, scoring="roc_auc"),
    "halving": lambda cv: HalvingGridSearchCV(Witness(), GRID, cv=cv),
    "calibrated": lambda cv: CalibratedClassifierCV(Witness(), cv=cv),
    "nested": lambda cv: CalibratedClassifierCV(GridSearchCV(Witness(), GRID, cv=cv), cv=cv),
}


@pytest.mark.parametrize("is_routing_on", [False, True])
@pytest.mark.parametrize("cv", [2, GroupKFold(2)], ids=str)
@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_keeps_groups_whole_and_weighs_its_rows(search, cv, is_routing_on):
    with config_context(enable_metadata_routing=is_routing_on):
        fit_model(ModelSpec(unscaled(SEARCHES[search](cv))), GROUPED, weights=WEIGHTS)
    for train, test in seen("test"):
        assert set(train % 15).isdisjoint(test % 15) or set(test) <= set(train)  # Halving scores both.
    for rows, weights in seen("fit"):
        np.testing.assert_array_equal(weights, 1 + rows % 3)


@pytest.mark.parametrize("cv", [None, TimeSeriesSplit(2)], ids=["default", "given"])
@pytest.mark.parametrize("search", ["grid", "calibrated", "nested"])
def test_a_search_never_trains_on_the_future(search, cv):
    fit_model(ModelSpec(unscaled(SEARCHES[search](cv))), ORDERED)
    assert all(train.max() < test.min() for train, test in seen("test"))


def test_a_stack_predicts_each_group_from_the_others():
    fit_model(ModelSpec(unscaled(StackingClassifier([("one", Witness())]))), GROUPED, weights=WEIGHTS)
    assert all(set(train % 15).isdisjoint(test % 15) for train, test in seen("test"))


@pytest.mark.parametrize("dataset", [GROUPED, ORDERED], ids=["groups", "order"])
def test_a_wrapped_selector_cross_validates_on_the_inner_folds(dataset):
    selector = WrappedSelector(k=1, selector=RFECV(Witness(), cv=2), random_state=0, n_jobs=1)
    give_inner_folds(selector, dataset, seed=0)
    halves = pd.DataFrame({"n": NUMBERS + 0.5, "twin": NUMBERS + 0.5})  # Whole numbers would be row ids.
    selector.fit(halves, dataset.target.values, sample_weight=WEIGHTS)
    for train, test in seen("test"):
        assert train.max() < test.min() if dataset is ORDERED else set(train % 15).isdisjoint(test % 15)


def test_weights_reach_transformers_and_the_scorer_of_a_search():
    def agreement(y, predicted, sample_weight=None):
        SEEN.append(("score", sample_weight))
        return 0.0

    columns = make_column_transformer((Witness(), make_column_selector()))
    pipeline = Pipeline([("columns", columns), ("model", Witness())])
    search = GridSearchCV(pipeline, {"model__setting": [1]}, cv=2, scoring=make_scorer(agreement))
    fit_model(ModelSpec(search), TABLE, weights=WEIGHTS)
    assert len(seen("fit")) == 6
    assert all(record[-1] is not None for record in seen("fit") + seen("score"))


def test_the_users_own_requests_hold():
    with config_context(enable_metadata_routing=True):
        declines = Witness().set_fit_request(sample_weight=False)
        renames = Witness().set_fit_request(sample_weight="exposure")
    fit_model(ModelSpec(make_pipeline(declines, renames)), TABLE, weights=WEIGHTS)
    (_, declined), (_, renamed) = seen("fit")
    assert declined is None
    np.testing.assert_array_equal(renamed, WEIGHTS)


def test_a_model_that_refuses_routing_still_gets_its_weights():
    pipeline = make_pipeline(Witness(), AdaBoostClassifier(n_estimators=1))
    with config_context(enable_metadata_routing=True):
        fit_model(ModelSpec(GridSearchCV(pipeline, {}, cv=GroupKFold(2))), GROUPED, weights=WEIGHTS)
    assert all(weights is not None for _, weights in seen("fit"))


def test_a_target_encoder_takes_the_routed_fit(mixed):
    columns = make_column_transformer((TargetEncoder(), make_column_selector(dtype_include="category")))
    fitted = fit_model(ModelSpec(make_pipeline(columns, LogisticRegression())), mixed(), weights=np.ones(400))
    assert fitted.scores(mixed().features)[:, 1].std() > 0.1


@pytest.mark.parametrize("model", [Ridge(50), make_pipeline(StandardScaler(), Ridge(50))], ids=str)
def test_a_weight_counts_as_that_many_rows_in_imputing_and_scaling(mixed, model):
    dataset = mixed("regression")
    dataset.features.pop("shop")  # Its encoding draws folds.
    counts = np.digitize(dataset.features["x [m]"], [40, 55, 60])
    weighted = fit_model(ModelSpec(model), dataset, weights=counts * 1.0)
    repeated = fit_model(ModelSpec(model), dataset.take(np.repeat(np.arange(400), counts)))
    np.testing.assert_allclose(weighted.scores(dataset.features), repeated.scores(dataset.features))


def test_a_stored_search_needs_no_lafs_and_can_be_refitted(mixed, tmp_path):
    dataset = replace(mixed("regression"), groups=(np.arange(400) % 9).astype(str))
    fitted = fit_model(ModelSpec(make_pipeline(StandardScaler(), RidgeCV(cv=3))), dataset)
    fitted.save(tmp_path)
    assert "lafs" not in fitted.scorer.modules()
    assert Predictor.load(tmp_path).scorer.estimator[-1].cv == 3
    refitted = fit_model(ModelSpec(fitted.scorer.estimator), mixed("regression", rows=100))
    assert refitted.scorer.estimator[-1].cv == 3


@pytest.mark.parametrize(("labels", "named"), [((1, 2), 1), (("bad", "good"), "bad"), ((2, 10), 2)])
def test_class_weights_and_scorers_mean_the_label_that_they_name(labels, named):
    dataset = replace(TABLE, target=replace(TABLE.target, classes=np.array(labels)))
    grid = {"class_weight": [{labels[1]: 9}, {named: 9}]}
    search = GridSearchCV(LogisticRegression(), grid, scoring=make_scorer(recall_score, pos_label=named))
    for model in (search, *(LogisticRegression(class_weight={key: 9}) for key in (named, str(named)))):
        first_class = fit_model(ModelSpec(model), dataset).scores(TABLE.features)[:, 0]
        assert first_class.mean() == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GridSearchCV(Witness(), GRID, cv=GroupKFold(2)), "the rows have no groups"),
        (GridSearchCV(Witness(), GRID, cv=PredefinedSplit(NUMBERS % 2)), "by position"),
        (GridSearchCV(make_pipeline(KNeighborsClassifier()), {}), "KNeighborsClassifier takes no sample"),
        (LogisticRegression(class_weight={"fraud": 5}), "names 'fraud'"),
    ],
)
def test_what_cannot_reach_the_model_is_refused_before_training(model, message):
    with pytest.raises(InputError, match=message):
        check_model(ModelSpec(model), TABLE, has_weights=True)
