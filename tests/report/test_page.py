import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from lafs.data.dataset import Dataset
from lafs.data.target import TASKS, Target
from lafs.evaluation.comparison import compare
from lafs.evaluation.cross_validation import CrossValidation
from lafs.evaluation.results import FoldResult
from lafs.evaluation.splits import make_folds
from lafs.evaluation.verdict import time_order_advice
from lafs.report.page import render_report

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=y>',
    r"$\frac{$",
    "{{ 7*7 }}",
    "年齢",
    "w" * 500,
]


class Page(HTMLParser):
    """The tags, the attributes, and the text of each section."""

    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.attributes, self.pieces, self.section = html, set(), [], {}, None
        self.feed(html)
        self.text = {key: re.sub(r"\s+", " ", " ".join(texts)) for key, texts in self.pieces.items()}

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        self.section = dict(attributes)["id"] if tag == "section" else self.section

    def handle_data(self, data):
        self.pieces.setdefault(self.section, [""]).append(data)


def report(names=tuple("abcdefgh"), task="classification", ks=(2, 4), methods=("mi", "lafs", "all"), **given):
    """The last column copies the first. Each method predicts worse than the one before."""
    rng, d = np.random.default_rng(0), len(names)
    values = rng.normal(size=(60, d))
    values[:, -1] = x = values[:, 0]
    target = {
        "classification": Target(task, (x > 0).astype(int), np.array(["no", "yes"])),
        "regression": Target(task, x),
        "survival": Target(task, np.exp(-x), event=rng.random(60) < 0.8),
    }[task]
    dataset = Dataset(pd.DataFrame(values, columns=list(names)), target, names[0])
    folds = make_folds(dataset, 3, 1, 0)

    def result(fold, noise, sizes):
        guess = x[fold.test] + noise * rng.normal(size=len(fold.test))
        guess = expit(np.c_[-guess, guess]) if task == "classification" else guess
        subsets, seconds = {k: np.arange(k) for k in sizes}, dict.fromkeys(sizes, noise)
        return FoldResult(rng.dirichlet(np.ones(d)), subsets, dict.fromkeys(sizes, guess), seconds, seconds)

    results = {m: [result(f, i, [d] if m == "all" else ks) for f in folds] for i, m in enumerate(methods)}
    comparison = compare(dataset, folds, results, failures=given.pop("failures", {}))
    arguments = {"name": "churn", "interactions": [], "warnings": [], "notes": [], **given}
    features = list(names[: comparison.chosen.k])
    return Page(
        render_report(
            dataset=dataset,
            model="xgboost",
            cross_validation=CrossValidation(folds, results, comparison),
            verdict=comparison.verdict(),
            features=features,
            **arguments,
        )
    )


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("task", TASKS)
def test_the_verdict_comes_first_and_the_page_needs_nothing_else(task):
    page = report(task=task, interactions=[(["a", "c"], 7.25)], warnings=["b is mostly empty"])
    assert list(page.text)[1] == "verdict"
    assert "2 of 8 columns, selected by mi" in page.text["verdict"]
    assert "all columns scores" in page.text["verdict"]
    assert "b is mostly empty" in page.text["verdict"]
    assert "3 of 3 h 1.00" in page.text["features"]
    assert re.search(r"a . c 7.2 1 of 2", page.text["interactions"])
    assert page.html.count("<svg") == (4 if task == "classification" else 2)
    assert "://" not in page.html
    assert not re.search(r"\bnan\b", page.html)


def test_users_text_stays_text():
    evil = HOSTILE[0]
    change = {"added": HOSTILE, "removed": [evil], "figures": {evil: evil}, "previous": 1}
    page = report(
        [*HOSTILE, "\x00\u202e", "copy"],
        ks=[7],
        methods=[r"pkg.$\x$<b>"],
        name=evil,
        failures={evil: evil},
        interactions=[(HOSTILE[:2], 5.0)],
        warnings=HOSTILE,
        notes=HOSTILE,
        decision={"decision": "held", "reason": evil, **change},
    )
    assert not page.tags & {"script", "img"}
    assert "onerror" not in dict(page.attributes)
    assert all(name in page.text["verdict"] for name in HOSTILE[:-1])
    assert ("title", HOSTILE[-1]) in page.attributes
    assert HOSTILE[-1] not in page.text["features"]
    assert "held" in page.text["decision"]
    assert f"{evil} {evil} Added: 6" in page.text["decision"]
    assert f"{evil} failed {evil}" in page.text["leaderboard"]
    assert b"\x00" not in page.html.encode()


def test_a_date_among_shuffled_features_suggests_order_by():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=2), "x": [1, 2]})
    shuffled = Dataset(days, Target("regression", np.arange(2.0)), "y")
    (advice,) = time_order_advice(shuffled, ["x", "day"])
    assert "set order_by to 'day'" in advice
    assert time_order_advice(shuffled, ["x"]) == []
    assert time_order_advice(replace(shuffled, order=np.arange(2.0)), ["day"]) == []


def test_a_wide_table_gives_a_small_page_that_still_names_every_feature():
    page = report([f"gene_{j}" for j in range(10_000)], ks=[200])
    assert len(page.html) < 200_000
    assert "gene_199" in page.text["verdict"]
    assert "gene_49 " in page.text["features"]
    assert "gene_50 " not in page.text["features"]
    assert "gene_9999" in page.text["features"]
