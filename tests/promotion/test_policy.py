import pytest

from lafs.config.run import RunConfig
from lafs.promotion import policy
from lafs.promotion.decision import Decision


def fingerprint(digest="rows", **keys):
    return policy.fingerprint(RunConfig(**{"data": "a.csv", **keys}), digest)


def test_only_what_changes_the_result_changes_the_fingerprint():
    assert fingerprint() == fingerprint(data="b.parquet", n_jobs=4, time_limit=9, folds=5)
    assert len({fingerprint(), fingerprint("other rows"), fingerprint(k=3), fingerprint(margin=0.1)}) == 4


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
    settled = policy.defer_to_manual_decisions(Decision("promoted", "", 3, 1), history, champion)
    assert (settled.decision, settled.previous) == (outcome, champion)
    rejected = policy.defer_to_manual_decisions(Decision("rejected", "", 3, 1), history, champion)
    assert rejected.decision == "rejected"


def test_a_rollback_passes_over_a_deleted_version():
    history = [Decision("promoted", "", version, version - 1 or None) for version in (1, 2, 3)]
    assert policy.find_rollback_target(history, 3, {1, 2, 3}) == 2
    assert policy.find_rollback_target(history, 3, {1, 3}) == 1
    assert policy.find_rollback_target(history, 3, {3}) is None
