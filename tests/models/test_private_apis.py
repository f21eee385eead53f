"""These fail when scikit-learn or LightGBM changes a private name that LAFS reads."""

from sklearn.metrics import fbeta_score, make_scorer

from lafs.models.private_apis import lightgbm_aliases, scorer_function, scorer_keywords


def test_a_scorer_shows_its_function_and_keywords():
    scorer = make_scorer(fbeta_score, beta=2, pos_label="fraud")
    assert scorer_function(scorer) is fbeta_score
    assert scorer_keywords(scorer) == {"beta": 2, "pos_label": "fraud"}


def test_a_plain_function_is_its_own_and_has_no_keywords():
    assert scorer_function(fbeta_score) is fbeta_score
    assert scorer_keywords(fbeta_score) == {}


def test_lightgbm_lists_every_name_of_a_parameter():
    aliases = lightgbm_aliases()
    assert {"num_iterations", "n_estimators", "num_boost_round"} <= set(aliases["num_iterations"])
    assert aliases["max_depth"] == ["max_depth"]
    assert "n_estimators" not in aliases
