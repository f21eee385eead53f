import errno
import itertools
import json
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import sqlalchemy
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from lafs import history, load_features, load_transformer, promote, rollback
from lafs.errors import InputError, RunError
from lafs.promotion.decision import Decision, is_paused
from lafs.services.mlflow.registry import lock as registry_lock
from lafs.services.mlflow.registry.champion import load_champion
from lafs.services.mlflow.registry.versions import Registry
from lafs.services.workspace.paths import Workspace
from lafs.services.workspace.snapshots import store_table


def artifacts(registry, version):
    return Path(urlsplit(registry.client.get_run(registry.run_id(version)).info.artifact_uri).path)


def test_a_new_version_is_the_challenger_until_it_is_promoted(registry, register, make_dataset):
    assert [register(registry), register(registry, ["x2", "x0"])] == [1, 2]
    assert (registry.alias("champion"), registry.alias("challenger")) == (None, 2)
    with pytest.raises(InputError, match="no champion yet"):
        load_features(registry.name)
    promote(registry.name, 1)
    second = promote(registry.name)
    assert (second.version, second.previous, second.added, second.removed) == (2, 1, ["x2"], ["x1"])
    assert history(registry.name)[-1] == second
    assert (load_features(registry.name), load_features(registry.name, 1)) == (["x2", "x0"], ["x0", "x1"])
    assert {"lafs-select", "lightgbm", "torch"} <= registry.record(2).libraries.keys()

    dataset = make_dataset()
    own_model = clone(make_pipeline(load_transformer(registry.name), LogisticRegression()))
    assert own_model.fit(dataset.features, dataset.target.values)[-1].feature_names_in_.tolist() == [
        "x2",
        "x0",
    ]


def test_rollbacks_walk_back_through_the_champions_and_pause_the_gate(registry, register):
    for _ in range(4):
        register(registry)
    promote(registry.name, 1)
    promote(registry.name, 3)
    registry.client.set_registered_model_alias(registry.name, "champion", "4")  # as in MLflow's UI
    assert [rollback(registry.name).version for _ in range(2)] == [3, 1]
    with pytest.raises(InputError, match="no earlier champion"):
        rollback(registry.name)
    assert is_paused(registry.history())
    promote(registry.name, 1)
    assert not is_paused(registry.history())


def test_a_reason_is_kept_in_the_history(registry, register):
    for _ in range(2):
        promote(registry.name, register(registry), reason="Prices are in cents now.")
    rollback(registry.name, reason="They were not.")
    reasons = [decision.reason for decision in history(registry.name)]
    assert reasons[0] == "By hand. Reason: Prices are in cents now."
    assert reasons[2].endswith("Reason: They were not.")


def test_a_champion_without_a_summary_falls_back_on_its_snapshot(registry, register, make_dataset):
    dataset = make_dataset(60)
    version = register(registry, dataset=dataset)
    stored = load_champion(registry, version).past.summary
    (artifacts(registry, version) / "version" / "table.npz").unlink()
    assert load_champion(registry, version).past.summary is None

    snapshots = Workspace.current().snapshots
    file = store_table(dataset).snapshot.file
    (snapshots / file).rename(snapshots / "digest-0.arrow")
    from_snapshot = load_champion(registry, version).past.summary
    assert (from_snapshot.columns, from_snapshot.target) == (stored.columns, stored.target)


def test_mistakes_are_named(registry, register, monkeypatch, tmp_path):
    register(registry)
    with pytest.raises(InputError, match=f"Did you mean '{registry.name}'"):
        promote(registry.name + "x")
    with pytest.raises(InputError, match="no version 7"):
        promote(registry.name, 7)
    monkeypatch.setenv("LAFS_HOME", str(tmp_path / "elsewhere"))
    with pytest.raises(InputError, match="nothing has run"):
        history(registry.name)
    assert not (tmp_path / "elsewhere").exists()


class Killed(BaseException):
    pass


@pytest.mark.parametrize(("action", "moved_to"), [(promote, 3), (rollback, 1)])
def test_a_decision_cut_short_at_any_write_either_happened_or_did_not(registry, register, action, moved_to):
    for _ in range(3):
        register(registry)
    promote(registry.name, 1)
    promote(registry.name, 2)
    store = Workspace.current().mlflow_db
    saved = shutil.copy(store, "saved.db")
    outcomes = set()
    for allowed in range(6):
        with closing(sqlite3.connect(saved)) as source, closing(sqlite3.connect(store)) as target:
            source.backup(target)
        before, writes = registry.history(), itertools.count()

        def die(_connection, _cursor, statement, *_, writes=writes, allowed=allowed):
            is_tag_or_alias = not statement.startswith(("SELECT", "PRAGMA"))
            if is_tag_or_alias and next(writes) >= allowed:  # Nor does any clean-up reach the store.
                raise Killed

        sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", die)
        with suppress(Killed):
            action(registry.name)
        sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", die)

        after, champion = registry.history(), registry.alias("champion")
        outcomes.add(champion)
        assert after[-1].version == champion
        assert len(after) - len(before) == (champion == moved_to)
        assert is_paused(after) == (champion == 1)
        promote(registry.name, moved_to)
        assert registry.history()[:-1] == after
    assert outcomes == {2, moved_to}


def test_promotions_from_several_workspaces_form_one_chain(registry, register, monkeypatch, tmp_path):
    for _ in range(3):
        register(registry)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", registry.client.tracking_uri)
    homes = itertools.count()
    monkeypatch.setattr(Workspace, "current", lambda: Workspace(tmp_path / str(next(homes))))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(promote, [registry.name] * 6, [1, 2, 3] * 2))
    chain = registry.history()
    assert len(chain) == 6
    assert [entry.previous for entry in chain] == [None, *(entry.version for entry in chain[:-1])]
    assert chain[-1].version == registry.alias("champion")
    assert registry.model().tags == {}


def test_the_claim_of_a_dead_workspace_expires_and_a_live_one_does_not(registry, monkeypatch, tmp_path):
    monkeypatch.setattr(registry_lock, "CLAIM_EXPIRY_SECONDS", 2)
    registry.create()
    registry.client.set_registered_model_tag(registry.name, "lafs.lock.retraining.dead", "beat")
    events = []

    def rival():
        with registry_lock.locked(registry, "retraining"):
            events.append("rival")

    with ThreadPoolExecutor(1) as pool, registry_lock.locked(registry, "retraining"):
        monkeypatch.setenv("LAFS_HOME", str(tmp_path))
        pool.submit(rival)
        time.sleep(4)
        events.append("holder")
    assert events == ["holder", "rival"]


def test_a_full_disk_registers_nothing_and_leaves_the_champion(registry, register, monkeypatch):
    promote(registry.name, register(registry))
    copy = shutil.copy2

    def fill_up(source, destination, **options):
        if str(source).endswith("rows.npz"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return copy(source, destination, **options)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(shutil, "copy2", fill_up)
        register(registry, ["x3"])
    assert list(registry.versions()) == [registry.alias("challenger")] == [1]
    assert registry.predictor(registry.alias("champion")).features == ["x0", "x1"]


def test_a_damaged_version_cannot_be_promoted_but_can_be_replaced(registry, register):
    promote(registry.name, register(registry))
    register(registry)
    (artifacts(registry, 1) / "model/artifacts/predictor/booster.ubj").write_bytes(b"")
    (artifacts(registry, 1) / "version/version.json").write_text("{")
    assert promote(registry.name).version == 2
    with pytest.raises(RunError, match="Cannot read"):
        rollback(registry.name)
    assert registry.alias("champion") == 2


def test_newer_formats_are_refused(registry, register):
    promote(registry.name, register(registry))
    path = artifacts(registry, 1) / "version/version.json"
    path.write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="Upgrade"):
        load_features(registry.name)
    registry.client.set_model_version_tag(registry.name, "1", "lafs.decision.2", path.read_text())
    with pytest.raises(InputError, match="Upgrade"):
        history(registry.name)


def test_the_history_stays_within_bounds(registry, register):
    register(registry)
    names = [f"a rather long feature name {i}" for i in range(10_000)]
    registry.commit(Decision("held", "", 1, None, added=names))
    for reason in "abc":
        registry.commit(Decision("unchanged", reason, 1, None))
    held, unchanged = Registry(registry.client, registry.name).history()
    assert (held.added[:100], unchanged.reason) == (names[:100], "c")
