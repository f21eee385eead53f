import numpy as np
import pytest
from markdown_it import MarkdownIt

from lafs.promotion.decision import Decision
from lafs.promotion.description import (
    MAX_DESCRIPTION_LENGTH,
    describe_decision,
    describe_version,
    with_last_decision,
)
from lafs.promotion.figures import label_figures
from lafs.promotion.markdown import as_code, as_prose
from lafs.promotion.version import VersionRecord

FIGURES = dict.fromkeys(
    ["rows", "margin", "challenger", "champion", "gain", "gain_bound", "above_chance_bound"], 0.25
)
PIECES = [
    *"`*_[]()<>&#!|~\\$@:.- \nab年",
    "<b>",
    "&lt;",
    "http://a.test",
    "www.a.test",
    "![a](b)",
    "``",
    "__",
]


def rendered(markdown):
    """The text that a reader sees, and the kinds of inline element that it is in."""
    _, inline, _ = MarkdownIt().enable("strikethrough").parse(markdown)
    own_tags = ("<code>", "</code>")
    tokens = [each for each in inline.children if each.type != "html_inline" or each.content not in own_tags]
    return "".join(token.content for token in tokens), {token.type for token in tokens}


def record(features, metric="auc"):
    own = {"method": "lafs", "k": len(features), metric: 0.8412, "log_loss": 0.41, "stability": None}
    leaderboard = [own, {"method": "all", "k": 20_000, metric: 0.85}]
    return VersionRecord(features, "lafs", len(features), metric, leaderboard, 7043, "", {}, {}, {})


def test_any_text_is_shown_as_it_is():
    rng = np.random.default_rng(0)
    for _ in range(500):
        text = " ".join("".join(rng.choice(PIECES, rng.integers(1, 8))).split()) or "a"
        for markdown in (as_code(text), as_prose(text)):
            shown, kinds = rendered(f"Of {markdown}, {markdown}.")
            assert shown == f"Of {text}, {text}."
            assert kinds <= {"text", "code_inline"}


def test_a_description_has_the_features_and_scores_and_no_raw_name():
    text = describe_version(record(["monthly_charges", "tenure"]))
    assert text.startswith("2 features, AUC 0.841. Selected by `lafs` on 7,043 rows.")
    assert "`monthly_charges`, `tenure`" in text
    assert "with all 20,000 columns 0.850; log loss 0.41." in text


@pytest.mark.parametrize("metric", ["auc", "log_loss", "rmse", "concordance", "profit"])
def test_every_figure_of_the_gate_has_a_plain_label(metric):
    labels = label_figures(Decision("held", "", 2, 1, metric=metric, figures=FIGURES))
    assert len(labels) == len(FIGURES)
    assert not any("_" in label for label in labels)


@pytest.mark.parametrize("name", ["column {}", "<{}" + "<" * 500, "{}" + "`" * 500])
def test_the_longest_description_fits_with_its_first_decision(name):
    names = [name.format(number) for number in range(10_000)]
    decision = Decision("held", "<" * 9000, 2, 1, added=names, removed=names, metric="auc", figures=FIGURES)
    text = with_last_decision(describe_version(record(names)), [decision], 2)
    assert len(text) <= MAX_DESCRIPTION_LENGTH
    assert text.endswith("AUC above chance, at least (95%): +0.250")
    assert text.count(" more") == 3


def test_a_full_description_gives_up_old_entries_and_never_a_persons_words():
    first = Decision("held", "It waits.", 1, None)
    edited = describe_decision(first, 1).replace("waits", "waits for Ann")
    text = f"{edited}\n\n{'Approved. ' * 450}"
    own_words = text
    history = [first]
    for day in range(10, 30):
        when = f"2026-01-{day}T03:00:00+00:00"
        history.append(Decision("promoted", "By hand.", 1, None, manual=True, when=when))
        text = with_last_decision(text, history, 1)
        assert text.startswith(own_words)
        assert len(text) <= MAX_DESCRIPTION_LENGTH
        assert f"**2026-01-{day} 03:00 UTC: promoted.**" in text
    assert "2026-01-10" not in text
    assert with_last_decision("x" * MAX_DESCRIPTION_LENGTH, history, 1) is None
