import re
from datetime import date

import numpy as np

from lafs.promotion.decision import Decision
from lafs.promotion.history import RegisteredVersion, VersionSummary, build_timeline
from lafs.report.trend import draw_trend
from tests.report.test_page import HOSTILE, report

DAY = date(2026, 1, 31)


def version(number, features, metric="auc", **scores):
    return RegisteredVersion(number, DAY, VersionSummary(list(features), metric, scores or {"auc": 0.8}, []))


def season():
    """Version 1 is of `lafs run`, 4 and 5 were deleted, 6 is another tool's, and 7 was rolled back."""
    versions = [
        version(8, "abe", auc=0.83),
        version(1, "a", "rmse", rmse=12.5),
        version(2, "ab", "f1", f1=0.7, auc=0.81),
        version(3, "c", auc=0.6),
        RegisteredVersion(6, DAY, None),
        version(7, "ad", auc=0.9),
    ]
    history = [
        Decision("promoted", "The first.", 2, None),
        Decision("unchanged", "Nothing new.", 2, 2),
        Decision("rejected", "Too weak.", 3, 2),
        Decision("held", "A leak.", 7, 5, added=["d"], removed=["z"]),
        Decision("promoted", "By hand.", 7, 5, manual=True),
        Decision("rolled back", "It was a leak.", 2, 7, manual=True),
        Decision("held", "After a rollback.", 8, 2),
    ]
    return build_timeline(versions, history)


def test_the_timeline_follows_every_kind_of_version():
    entries = season().entries
    assert [(entry.number, entry.status, entry.champion) for entry in entries] == [
        (1, "not judged", None),
        (2, "restored", 2),
        (3, "rejected", 2),
        (6, "not judged", 2),
        (7, "rolled back", 2),
        (8, "held", 2),
    ]
    assert [tuple(vars(entry.changes).values()) for entry in entries] == [
        (None, [], []),
        (1, ["b"], []),
        (2, ["c"], ["a", "b"]),
        (None, [], []),
        (5, ["d"], ["z"]),
        (2, ["e"], []),
    ]


def test_the_trend_shows_scores_decisions_and_features():
    page = report(task="classification", timeline=season())
    text = page.text["trend"]
    assert "Deleted from the registry: 4 to 5." in text
    assert "Cross-validated AUC" in text
    assert "Cross-validated RMSE (lower is better)" in text
    assert "7 2026-01-31 0.900 2 held promoted by hand rolled back It was a leak." in text
    assert "+ d \N{MINUS SIGN} z against version 5" in text
    assert "2 2026-01-31 0.810 2 champion promoted restored" in text
    assert "1 2026-01-31 RMSE 12.5 1 not judged" in text
    assert "a 4 of 6 b 2 of 6 e 1 of 6" in text
    assert ("d", "M1 .5H3M7 .5H9") in page.attributes
    assert not re.search(r"\bnan\b|://", page.html)


def test_the_chart_reaches_to_the_ends_of_each_interval():
    def ticks(interval):
        versions = [
            RegisteredVersion(number, DAY, VersionSummary(["a"], "auc", {"auc": score}, interval))
            for number, score in ((1, 0.79), (2, 0.81))
        ]
        ((_, chart),) = draw_trend(build_timeline(versions, []), "auc").charts
        return [float(label) for label in re.findall(r">(0\.\d+)<", chart)]

    assert 0.78 <= min(ticks([])) < max(ticks([])) <= 0.82
    assert min(ticks([0.6, 0.9])) <= 0.65
    assert max(ticks([0.6, 0.9])) >= 0.85


def test_one_version_has_no_trend():
    assert draw_trend(build_timeline([version(3, "a")], []), "auc") is None


def test_a_thousand_versions_stay_small_and_their_names_stay_text():
    rng = np.random.default_rng(0)
    names = [*HOSTILE, *(f"column {number}" for number in range(300))]
    versions = [
        version(n, names[:6] + rng.choice(names[6:], 4, replace=False).tolist()) for n in range(1, 1001)
    ]
    versions[0] = version(1, HOSTILE, r"$\frac{$", **{r"$\frac{$": 1.0})
    history = [Decision("promoted", HOSTILE[0], n, n - 1 or None) for n in range(1, 1001)]
    page = report(task="regression", timeline=build_timeline(versions, history))
    assert "and 990 earlier" in page.text["trend"]
    assert "These are 30 of the 306" in page.text["trend"]
    assert HOSTILE[0] in page.text["trend"]
    assert not page.tags & {"script", "img"}
    assert len(page.html) < 1_500_000
