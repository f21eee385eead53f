"""What a reviewer checks: where a report came from, and that its figures agree."""

import html
import re
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import f1_score, roc_auc_score

from lafs.config.data import without_credentials
from lafs.config.run import RunConfig
from lafs.report.provenance import Provenance
from lafs.results import report_page, summarise_comparison
from tests.explanation.explaining import explain
from tests.report.test_page import Page

LIBRARIES = {"lafs-select": "1.2", "xgboost": "3.4"}
PROVENANCE = Provenance("d1935", LIBRARIES, "c0de", "run7", 12, datetime(2030, 1, 2, 3, 4, tzinfo=UTC))
SCORE = r"([+-]?[\d,]+\.?\d*(?:e-\d+)?)"


def daily(n_rows=600):
    """`fading` stops acting after two thirds of the days."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=["fading", "steady", "c", "d", "e"])
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(n_rows) // 10, "D")
    risk = 3 * frame["fading"] * (frame.index < 2 * n_rows / 3) + frame["steady"] + 0.3 * frame["c"]
    return frame.assign(y=np.where(risk + rng.logistic(size=n_rows) > 0.5, "yes", "no"))


def review(frame, logged=None, **keys):
    keys = {"methods": "mi,mrmr,random", "k": [1, 2, 3], "model": "linear", "folds": 3} | keys
    plan, cross_validation, explanation = explain(frame, **keys)
    config = plan.config.model_copy(update=logged)
    result = summarise_comparison(config, plan.dataset, cross_validation, explanation, [], PROVENANCE)
    return Page(report_page(result)), result, cross_validation.chosen_predictions(plan.dataset), config


def test_the_report_says_where_it_came_from_and_keeps_no_secret():
    logged = {"data": "postgresql://ann:hunter2@db/sales?sslpassword=hunter2", "query": "SELECT 1"}
    page, _, _, config = review(daily(200), logged, seed=41, name="churn", drop="day")
    assert "2030-01-02 03:04 UTC, version 12" in page.text[None]
    assert (
        "Date 2030-01-02 03:04 UTC Model churn version 12 MLflow run run7 Data postgresql://***@db/sales?*** "
        "Query SELECT 1 Data digest d1935 Seed 41 LAFS 1.2 (source c0de) Libraries Python 3."
    ) in page.text["provenance"]
    assert "xgboost 3.4" in page.text["provenance"] and "hunter2" not in page.html
    shown = yaml.safe_load(html.unescape(re.search("<pre>(.*)</pre>", page.html, re.S)[1]))
    assert RunConfig(**shown).redacted() == config.redacted()


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ("https://host/t.csv#access_token=hunter2", "https://host/t.csv?***"),
        ("https://host/t.csv;jsessionid=hunter2", "https://host/t.csv?***"),
        ("simplecache::https://host/t.csv?hunter2", "simplecache::https://host/t.csv?***"),
        ("zip:///t.csv::ftp://ann:hunter2@host/t.zip", "zip:///t.csv::ftp://***@host/t.zip"),
        ("s3://bucket/no#1/part-?.csv", "s3://bucket/no#1/part-?.csv"),
    ],
)
def test_every_place_for_a_secret_in_a_url_is_masked(location, shown):
    assert without_credentials(location) == shown == without_credentials(shown)


def test_each_period_has_its_dates_its_rows_and_its_own_score():
    frame = daily()
    page, result, predictions, _ = review(frame, order_by="day", folds=5, half_life="none", methods="mrmr")
    scores = []
    for _, tested in predictions.groupby("fold"):
        days = frame["day"][tested["row"]]
        scores.append(roc_auc_score(tested["target"], tested["probability_yes"]))
        share = (tested["target"] == "yes").mean()
        row = f"{days.min():%F} to {days.max():%F} {tested['row'].min()} 100 {share:.0%} {scores[-1]:.3f}"
        assert row in page.text["periods"]
    assert scores[-1] < scores[0] - 0.15
    assert f"Mean {np.mean(scores):.3f}" in page.text["periods"]
    assert f"AUC of {np.mean(scores):.3f}" in result.verdict[0]


@pytest.mark.parametrize(
    ("times", "first_period"),
    [
        (np.arange(120) / 7, "4.29 to 8.43"),
        (202_400 + np.arange(120) // 30, "202401"),
        ([f"{8 + row // 30:02}:{row % 30:02}:00" for row in range(120)], "9:00:00 to 9:29:00"),
        (pd.date_range("2024-05-01", periods=120, freq="min"), "2024-05-01 00:30 to 2024-05-01 00:59"),
    ],
)
def test_a_period_is_named_in_the_terms_of_its_column(times, first_period):
    page = review(daily(120).assign(day=times), order_by="day", methods="mrmr", k=1)[0]
    assert f" {first_period} 30 30 " in page.text["periods"]


@pytest.mark.parametrize(("metric", "scale"), [("r2", 1), ("rmse", 1), ("rmse", 20_000), ("mae", 0.01)])
def test_a_score_has_one_rounding_and_every_difference_subtracts(metric, scale):
    frame = daily().drop(columns="day")
    frame["y"] = scale * (frame["steady"] + 0.2 * frame["c"] + 0.1 * frame["d"] + frame.pop("e"))
    page, result, _, _ = review(frame, metric=metric, folds=5, feature_sets={"today": ["steady", "d"]})
    chosen = re.search(rf"of {SCORE} \(95%", result.verdict[0])[1]
    for section in ("trade-off", "differences", "leaderboard"):
        assert re.search(rf" {re.escape(chosen)}[ ,]", page.text[section])

    def number(text):
        return float(text.replace(",", ""))

    sign = 1 if metric == "r2" else -1
    sides = {"better": 1, "worse": -1}
    said = re.findall(rf"scores {SCORE}: the chosen set is {SCORE} (better|worse)", page.text["verdict"])
    gains = [(other, sides[side] * number(gain)) for other, gain, side in said]
    tested = re.findall(rf" {SCORE} {SCORE} {SCORE} to {SCORE} ", page.text["differences"])
    assert said and len(tested) == 4
    assert all(number(low) <= number(gain) <= number(high) for _, gain, low, high in tested)
    gains += [(other, number(gain)) for other, gain, _, _ in tested]
    curve = re.findall(r" \d ([\d,.]+) ([+-][\d,.e-]+)(?= )", page.text["trade-off"])
    assert len(curve) >= 2
    for other, gain in gains + [(other, -number(gain)) for other, gain in curve]:
        assert gain == pytest.approx(sign * (number(chosen) - number(other)), rel=1e-3, abs=1e-12)

    stated = re.findall(r"p [=<] ([\d.]+)", page.text["verdict"] + page.text["differences"])
    assert "within noise" in page.text["differences"] and stated and max(map(float, stated)) <= 0.05


def test_macro_f1_is_called_that():
    page, result, predictions, _ = review(daily().drop(columns="day"), metric="f1")
    folds = predictions.groupby("fold")
    macro = np.mean([f1_score(each["target"], each["prediction"], average="macro") for _, each in folds])
    assert f"macro F1 of {macro:.3f}" in result.verdict[0]
    assert not re.search(r"(?<![Mm]acro )\bF1\b", " ".join(page.text.values()))


def test_the_trade_off_shows_what_a_pinned_size_gives_up():
    _, result, _, _ = review(daily().drop(columns="day"), choose_k=1, methods="mrmr")
    best = result.leaderboard.query("method == 'mrmr'").iloc[0]
    (line,) = [sentence for sentence in result.verdict if sentence.startswith("Trade-off")]
    assert "with 1 (chosen)" in line and f"{best['auc']:.3f} with {best['k']};" in line
