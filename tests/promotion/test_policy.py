import hashlib
import json
from types import SimpleNamespace

import pytest

from lafs.config.run import RunConfig
from lafs.promotion import policy
from lafs.promotion.champion import count_missed_nights, find_origins, find_references
from lafs.promotion.decision import Decision


def fingerprint(digest="rows", **keys):
    return policy.fingerprint(RunConfig(**{"data": "a.csv", **keys}), digest)


def test_only_what_changes_the_result_changes_the_fingerprint():
    assert fingerprint() == fingerprint(data="b.parquet", n_jobs=4, time_limit=9, folds=5)
    assert len({fingerprint(), fingerprint("other rows"), fingerprint(k=3), fingerprint(margin=0.1)}) == 4


def test_a_default_config_adds_nothing_to_the_fingerprint():
    assert fingerprint() == hashlib.sha256(b'["rows", {}]').hexdigest()[:32]
    assert len({fingerprint(), fingerprint(model="linear"), fingerprint(on_data_change="warn")}) == 3


def test_an_edited_suite_or_rule_changes_the_fingerprint(tmp_path):
    path = tmp_path / "suite.json"
    seen = set()
    for limit in (1, 2):
        path.write_text(json.dumps({"expectations": [{"type": "any", "kwargs": {"max_value": limit}}]}))
        seen |= {fingerprint(suite=str(path)), fingerprint(rules=[{"column": "a", "max": limit}])}
    assert len(seen) == 4


@pytest.mark.parametrize(("limit", "n_fingerprints"), [({"$PARAMETER": "limit"}, 3), (5, 1)])
def test_a_suites_parameters_count_where_it_uses_them(tmp_path, limit, n_fingerprints):
    path = tmp_path / "suite.json"
    expectations = [{"type": "any", "kwargs": {"max_value": limit}}]
    seen = set()
    for parameters in ({}, {"limit": 1}, {"limit": 2}):
        path.write_text(json.dumps({"expectations": expectations, "suite_parameters": parameters}))
        seen.add(fingerprint(suite=str(path)))
    assert len(seen) == n_fingerprints


@pytest.mark.parametrize(
    ("failures", "limit", "expected"),
    [(["lafs"], 20, True), (["lafs"], None, True), (["lafs"], 10, False), ([], 20, False)],
)
def test_a_failed_method_is_tried_again_under_a_longer_time_limit(failures, limit, expected):
    record = SimpleNamespace(config={"time_limit": 10})
    assert (
        policy.may_finish_more_methods(failures, record, RunConfig(data="a.csv", time_limit=limit))
        == expected
    )


def test_unchanged_repeats_why_a_version_is_still_held():
    assert "still held: Too few rows." in policy.decide_unchanged(2, "held", "Too few rows.", 1, "").reason
    assert "still held" not in policy.decide_unchanged(2, "held", "Too few rows.", 2, "").reason


def promotions(n, by_hand=(), with_other_features=()):
    return [
        Decision("promoted", "", v, v - 1 or None, manual=v in by_hand, churn=float(v in with_other_features))
        for v in range(1, n + 1)
    ]


def test_the_gate_looks_back_to_older_champions_but_not_past_a_manual_promotion():
    assert find_references(promotions(1), 1) == {1: 1}
    assert find_references(promotions(5), 5) == {5: 1, 1: 5}
    assert find_references(promotions(100), 100) == {100: 1, 93: 8, 37: 64}
    assert find_references(promotions(100, by_hand=[97]), 100) == {100: 1, 97: 4}
    assert find_references([], 2) == {2: 1}  # as set in MLflow's UI


def test_the_features_go_back_to_the_version_that_chose_them():
    assert find_origins(promotions(5, with_other_features=[3]), 5) == [3, 4, 5]
    assert find_origins(promotions(2), 2) == [1, 2]


def test_only_the_champions_own_nights_count_as_missed():
    history = [Decision("held", "", 2, 1), Decision("promoted", "", 3, 1), Decision("rejected", "", 4, 3)]
    assert count_missed_nights([*history, Decision("held", "", 5, 3)], 3) == 2


def test_unchanged_means_the_gates_last_decision_whatever_people_did_since():
    history = [
        Decision("promoted", "", 1, None, fingerprint="monday"),
        Decision("rejected", "", 2, 1, fingerprint="tuesday"),
        Decision("promoted", "", 2, 1, manual=True),
    ]
    assert policy.find_unchanged_version(history, "tuesday") == 2
    assert policy.find_unchanged_version(history, "monday") is None
    assert policy.find_unchanged_version([], "monday") is None


@pytest.mark.parametrize(
    ("history", "champion", "outcome"),
    [
        ([], 1, "promoted"),
        ([], 2, "held"),
        ([Decision("rolled back", "", 1, 2, manual=True)], 1, "held"),
        (
            [Decision("rolled back", "", 1, 2, manual=True), Decision("promoted", "", 1, 1, True)],
            1,
            "promoted",
        ),
    ],
)
def test_a_promotion_is_held_after_a_rollback_or_a_change_of_champion(history, champion, outcome):
    settled = policy.settle(Decision("promoted", "", 3, 1), "", history, champion)
    assert (settled.decision, settled.previous) == (outcome, champion)
    rejected = policy.settle(Decision("rejected", "", 3, 1), "", history, champion)
    assert rejected.decision == "rejected"


def test_a_rollback_passes_over_a_deleted_version():
    history = [Decision("promoted", "", version, version - 1 or None) for version in (1, 2, 3)]
    assert policy.find_rollback_target(history, 3, {1, 2, 3}) == 2
    assert policy.find_rollback_target(history, 3, {1, 3}) == 1
    assert policy.find_rollback_target(history, 3, {3}) is None
