import cloudpickle
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from lafs.errors import InputError
from lafs.models.spec import ModelSpec, check_model


def check(model, params, task="classification"):
    check_model(ModelSpec(model, params), task, ["age", "city"], categorical=["city"])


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


def test_a_spec_keeps_its_name_through_a_pickle():
    specs = [ModelSpec(), ModelSpec(Ridge()), ModelSpec(Ridge), ModelSpec(make_pipeline(Ridge()))]
    names = [spec.name for spec in cloudpickle.loads(cloudpickle.dumps(specs))]
    assert names == ["xgboost", "Ridge", "Ridge", "Pipeline(Ridge)"]
