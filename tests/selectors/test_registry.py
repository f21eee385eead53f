import subprocess
import sys

import numpy as np
import pytest
from sklearn import feature_selection
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from lafs import InputError, make_selector
from lafs.selectors.registry import check_method

pytestmark = pytest.mark.filterwarnings("error::FutureWarning")

SKLEARN = "sklearn.feature_selection."
LINEAR = {"estimator": "sklearn.linear_model.LogisticRegression"}


def test_checking_a_name_imports_nothing_heavy():
    code = "import sys, lafs.selectors.registry as r; r.check_method('lafs'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "torch", "sklearn"} & set(loaded)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("rfe_lgbm", "Did you mean 'rfe-lgbm'"),
        ("", "Choose from 'lafs'"),
        (".base:RankingSelector", "no method"),
        ("no_such_package.Selector", "cannot be imported"),
        (SKLEARN + "SelectBest", "Did you mean 'SelectKBest'"),
        ("sklearn.decomposition.PCA", "no scikit-learn selector"),
        ("os.getcwd", "no scikit-learn selector"),
    ],
)
def test_an_unknown_method_is_refused_with_a_hint(name, message):
    for use in (check_method, make_selector):
        with pytest.raises(InputError, match=message):
            use(name)


def test_a_bad_parameter_is_refused_with_a_hint(table):
    with pytest.raises(InputError, match="Did you mean 'criterion'"):
        make_selector("mrmr", criteria="miq")
    with pytest.raises(InputError, match="cannot be imported"):
        make_selector(SKLEARN + "RFE", estimator="sklearn.Nothing")
    with pytest.raises(InputError, match=r"SelectKBest refused .* non-negative"):
        make_selector(SKLEARN + "SelectKBest", score_func=SKLEARN + "chi2").fit(*table)


@pytest.mark.parametrize(
    ("name", "params", "nested"),
    [
        ("SelectKBest", {}, True),
        ("SelectPercentile", {}, True),
        ("SelectFdr", {}, True),
        ("SelectFromModel", {}, True),
        ("SelectFromModel", LINEAR, True),
        ("RFE", LINEAR, False),
        ("RFECV", {**LINEAR, "cv": 2}, True),
        ("SequentialFeatureSelector", {**LINEAR, "cv": 2}, False),
    ],
)
def test_a_wrapped_selector_takes_k_gaps_text_and_weights(table, rng, name, params, nested):
    X, y = table
    X = X.assign(a=X["a"].where(X["b"] > -1), f=np.where(X["f"] > 0, "high", "low"))
    selector = make_selector(SKLEARN + name, k=2, random_state=0, **params).fit(X, y, 1 + rng.random(300))
    assert selector.get_feature_names_out().tolist() == ["c", "f"]
    assert selector.nested is nested


def test_a_wrapped_selector_picks_what_it_picks_alone(table):
    for name, params, size in [
        ("SelectKBest", {}, "k"),
        ("RFE", {"estimator": LogisticRegression()}, "n_features_to_select"),
    ]:
        alone = getattr(feature_selection, name)(**params, **{size: 5}).fit(*table)
        wrapped = make_selector(f"sklearn.feature_selection:{name}", k=5, **params).fit(*table)
        assert wrapped.get_support().tolist() == alone.get_support().tolist()


def test_a_generator_of_splits_serves_more_than_one_fit(table):
    selector = make_selector(SKLEARN + "RFECV", k=2, cv=KFold(2).split(table[0]), **LINEAR)
    assert selector.fit(*table).fit(*table).get_feature_names_out().tolist() == ["c", "f"]


def test_a_ranking_selector_named_by_its_path_is_not_wrapped():
    assert make_selector("lafs.selectors.fsa.FSASelector", epochs=9).epochs == 9
