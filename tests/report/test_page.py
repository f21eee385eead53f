import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from lafs.config.run import RunConfig
from lafs.data.dataset import Dataset
from lafs.data.target import TASKS, Target
from lafs.evaluation.comparison import compare
from lafs.evaluation.cross_validation import CrossValidation
from lafs.evaluation.recipe import Recipe, Selection, train_model
from lafs.evaluation.results import FoldResult
from lafs.evaluation.splits import make_folds
from lafs.evaluation.verdict import verdict_sentences
from lafs.explanation.drop_loss import DropLoss
from lafs.explanation.explanation import explain_selection
from lafs.explanation.interactions import tabulate_interaction
from lafs.explanation.measurements import Measurements, plan_explanation
from lafs.report.page import render_report
from lafs.report.provenance import Provenance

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
        self.text = {name: re.sub(r"\s+", " ", " ".join(["", *each])) for name, each in self.pieces.items()}

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        self.section = dict(attributes)["id"] if tag == "section" else self.section

    def handle_data(self, data):
        self.pieces.setdefault(self.section, []).append(data)


def explanation_of(dataset, cross_validation, interactions):
    """The first column is related to the target. The later a feature, the larger its drop loss."""
    k = cross_validation.comparison.chosen.k
    selection = Selection(np.ones(len(dataset.names)), {k: np.arange(k)}, {k: 0.0}, [])
    plan = plan_explanation(dataset, cross_validation, selection)
    q_values = dict.fromkeys(dataset.names, 0.5) | {dataset.names[0]: 1e-9}
    losses = {name: DropLoss(j / 100, -0.01, j / 50 + 0.01) for j, name in enumerate(plan.measured)}
    config = RunConfig(data="table", model="linear")
    predictor = train_model(dataset, Recipe.of(config, "mi"), np.arange(k))
    measurements = Measurements(plan, q_values, losses, notes=[])
    explanation = explain_selection(
        config, dataset, cross_validation.comparison, selection, predictor, measurements
    )
    explanation.interactions = interactions
    explanation.pictures = [tabulate_interaction(dataset, columns, 1) for columns, _ in interactions]
    return explanation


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
    dataset = Dataset(
        pd.DataFrame(values, columns=list(names)), target, names[0], notes=given.pop("notes", [])
    )
    folds = make_folds(dataset, 3, 1, 0)

    def result(fold, noise, sizes):
        guess = x[fold.test] + noise * rng.normal(size=len(fold.test))
        guess = expit(np.c_[-guess, guess]) if task == "classification" else guess
        subsets, seconds = {k: np.arange(k) for k in sizes}, dict.fromkeys(sizes, noise)
        return FoldResult(rng.dirichlet(np.ones(d)), subsets, dict.fromkeys(sizes, guess), seconds, seconds)

    results = {m: [result(f, i, [d] if m == "all" else ks) for f in folds] for i, m in enumerate(methods)}
    comparison = compare(dataset, folds, results, failures=given.pop("failures", {}))
    cross_validation = CrossValidation(folds, results, comparison)
    explanation = explanation_of(dataset, cross_validation, given.pop("interactions", []))
    config = RunConfig(data="table").model_copy(update=given.pop("config", {}))
    return Page(
        render_report(
            dataset=dataset,
            config=config,
            cross_validation=cross_validation,
            verdict=verdict_sentences(comparison),
            explanation=explanation,
            **{"warnings": [], "provenance": Provenance("digest", {}, "source"), **given},
        )
    )


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("task", TASKS)
def test_the_verdict_comes_first_and_the_page_needs_nothing_else(task):
    page = report(task=task, interactions=[(["a", "c"], 7.25)], warnings=["b is mostly empty"])
    assert list(page.text)[1:3] == ["verdict", "trade-off"]
    assert "2 of 8 columns, selected by mi" in page.text["verdict"]
    assert "all columns scores" in page.text["verdict"]
    assert "b is mostly empty" in page.text["verdict"]
    assert " 1 h 1.00" in page.text["features"]
    assert re.search(r"a . c 7.2 1 of 2", page.text["interactions"])
    assert page.html.count("<svg width") == (4 if task == "classification" else 2)
    assert "://" not in page.html
    assert not re.search(r"\bnan\b", page.html)


def test_each_table_of_features_is_in_the_order_of_its_bars():
    page = report(ks=[5])
    assert re.findall(r" ([a-e]) 0\.0", page.text["why"]) == list("edcba")
    bars = [float(width) for width in re.findall(r'class="bar" style="width:([\d.]+)%', page.html)]
    assert len(bars) == 5
    assert bars == sorted(bars, reverse=True)


def test_every_column_is_explained_and_doubtful_features_are_marked():
    page = report(interactions=[(["a", "c"], 7.25)])
    assert re.findall(r'<li class="luck"><bdi[^>]*>(\w)', page.html) == ["b"]
    assert "b 0.0100 -0.0100 to 0.0300 0.50 3 of 3 may be luck a 0.0000" in page.text["why"]
    assert "Higher values raise the probability of a = 'yes'" in page.text["effects"]
    assert "The share of a = 'yes' in each cell" in page.text["interactions"]
    assert "1 redundant" in page.text["columns"]
    assert "h 0.50 A near-copy of 'a'" in page.text["columns"]
    assert "5 no-signal" in page.text["columns"]


def test_no_interaction_found_is_told_from_none_looked_for():
    assert "No interaction was found." in report(methods=("lafs", "all")).text["effects"]
    assert "Only the method lafs looks" in report(methods=("mi", "all")).text["effects"]


def test_what_is_empty_or_repeated_is_left_out_and_the_details_are_folded():
    page = report(methods=("mi", "all"), warnings=["b is mostly empty"])
    assert not page.text.keys() & {"interactions", "selection", "warnings", "periods", "bundles"}
    assert page.html.count("b is mostly empty") == 1 and "Score against time" not in page.html
    assert re.findall(r'<section id="(\w+)">\s*<details>', page.html) == ["features", "leaderboard"]
    assert "second" in report(warnings=["first", "second"]).text["warnings"]


def test_users_text_stays_text():
    evil = HOSTILE[0]
    change = {"added": HOSTILE, "removed": [evil], "figures": {evil: evil}, "previous": 1}
    page = report(
        [*HOSTILE, "\x00\u202e", "copy"],
        ks=[7],
        methods=[r"pkg.$\x$<b>"],
        config={"name": evil, "data": HOSTILE[1], "query": evil, "drop": HOSTILE},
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


def test_a_wide_table_gives_a_light_page_that_still_names_every_column():
    page = report([f"gene_{j}" for j in range(10_000)], ks=[200])
    assert len(page.html) < 700_000
    assert "gene_199" in page.text["verdict"]
    assert "gene_49 " in page.text["features"]
    assert "gene_50 " not in page.text["features"]
    assert "gene_9999" in page.text["features"]
    assert len(set(re.findall(r"gene_\d+", page.text["columns"]))) == 10_000
    assert '<details class="status">\n    <summary><b>9,799 no-signal' in page.html


def test_the_title_of_a_held_version_says_so():
    titles = {
        outcome: report(
            provenance=Provenance("digest", {}, "source", version=3),
            decision={"decision": outcome, "reason": ""},
        ).text[None]
        for outcome in ("held", "promoted")
    }
    assert "version 3 is held" in titles["held"]
    assert "version 3 is" not in titles["promoted"]
