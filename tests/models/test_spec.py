import cloudpickle
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lafs.data.dataset import Dataset
from lafs.data.target import parse_target
from lafs.errors import InputError
from lafs.models.spec import ModelSpec, check_model, notes_on_model


def check(model, params, task="classification"):
    features = pd.DataFrame({"age": np.arange(6), "city": pd.Categorical(list("aabbcc"))})
    check_model(ModelSpec(model, params), Dataset(features, parse_target([0, 1] * 3, task), "y"))


@pytest.mark.parametrize(
    ("model", "params", "message"),
    [
        ("xgbost", {}, "Did you mean 'xgboost'"),
        ("sklearn.ensemble.Forest", {}, "Cannot import"),
        ("math.pi", {}, "no scikit-learn estimator"),
        ("sklearn.pipeline.Pipeline", {}, "without arguments"),
        ("sklearn.linear_model.Ridge", {}, "is a regressor"),
        ("sklearn.svm.LinearSVC", {}, "no predict_proba"),
        ("sklearn.tree.DecisionTreeClassifier", {"max_dept": 3}, "Did you mean 'max_depth'"),
        ("sklearn.tree.DecisionTreeClassifier", {"max_depth": "deep"}, "'max_depth' parameter"),
        ("linear", {"max_depth": 3}, "no parameter 'max_depth'"),
        ("linear", {"alpha": "big"}, "positive number"),
        ("xgboost", {"max_dept": 3}, "Did you mean 'max_depth'"),
        ("xgboost", {"max_depth": "deep"}, "max_depth"),
        ("xgboost", {"subsample": 2}, "subsample"),
        ("xgboost", {"importance_type": "gain"}, "ignores"),
        ("xgboost", {"eta": 0.1, "learning_rate": 0.2}, "two names"),
        ("xgboost", {"n_estimators": 0}, "whole number"),
        ("xgboost", {"monotone_constraints": {"aeg": 1}}, "Did you mean 'age'"),
        ("xgboost", {"monotone_constraints": {"city": 1}}, "no order"),
        ("xgboost", {"monotone_constraints": "(1,0)"}, "by column name"),
        ("xgboost", {"booster": "gblinear"}, "the model 'linear'"),
        ("xgboost", {"objective": "reg:squarederror"}, "does not suit the task, 2 classes"),
        ("xgboost", {"interaction_constraints": "[[0, 1]]"}, "by position"),
        ("lightgbm", {"categorical_feature": [0]}, "by position"),
        ("lightgbm", {"boosting": "rf", "subsample": 1.0}, "bagging"),
        ("lightgbm", {"num_leafs": 3}, "Did you mean"),
        ("lightgbm", {"num_leaves": "many"}, "num_leaves"),
    ],
)
def test_a_model_that_cannot_work_is_refused_with_the_cause(model, params, message):
    with pytest.raises(InputError, match=message):
        check(model, params)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_objectives_must_suit_the_task(library):
    objective = "binary:logistic" if library == "xgboost" else "binary"
    params = {
        "objective": objective,
        "n_estimators": 9,
        "subsample": 0.5,
        "monotone_constraints": {"age": -1},
    }
    check(library, params)
    with pytest.raises(InputError, match="does not suit"):
        check(library, params, "regression")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (make_pipeline(StandardScaler(with_mean="yes"), Ridge()), "'with_mean' parameter of StandardScaler"),
        (GridSearchCV(Ridge(alpha=-1), {}), "'alpha' parameter of Ridge"),
        (GridSearchCV(Ridge(), {}, scoring="r3"), "'scoring' parameter of GridSearchCV"),
    ],
)
def test_a_bad_parameter_of_any_part_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        check(model, {}, "regression")


def test_parameters_without_effect_are_named():
    (note,) = notes_on_model(ModelSpec("lightgbm", {"metric": "auc", "num_leaves": 5}))
    assert "'metric'" in note and "num_leaves" not in note


def test_a_parameter_counts_even_if_only_the_constructor_lists_it():
    class ListsWhatIsSet(DummyRegressor):
        def __init__(self, depth=None):
            super().__init__()
            self.depth = depth

        def get_params(self, deep=True):
            return {} if self.depth is None else {"depth": self.depth}

        def set_params(self, **params):
            vars(self).update(params)
            return self

    check(ListsWhatIsSet, {"depth": 3}, "regression")
    with pytest.raises(InputError, match="Did you mean 'depth'"):
        check(ListsWhatIsSet, {"dept": 3}, "regression")


def test_a_spec_keeps_its_name_through_a_pickle():
    specs = [ModelSpec(), ModelSpec(Ridge()), ModelSpec(Ridge), ModelSpec(make_pipeline(Ridge()))]
    names = [spec.name for spec in cloudpickle.loads(cloudpickle.dumps(specs))]
    assert names == ["xgboost", "Ridge", "Ridge", "Pipeline(Ridge)"]
