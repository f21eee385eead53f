"""What each release stored, and what the latest one offered, is still there and means the same."""

import hashlib
import io
import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import lafs
from lafs import plots
from lafs.services.mlflow.cleaning import clean_workspace
from lafs.services.mlflow.client import mlflow_client
from lafs.services.workspace.paths import Workspace
from tests.compat import python_api, tables
from tests.compat.conftest import LATEST, RELEASES

SELECTORS = [*python_api.METHODS, "auto", "wrapped", "own"]
COMMANDS = [
    "run",
    "retrain",
    "select",
    "features",
    "history",
    "promote",
    "rollback",
    "predict",
    "benchmark",
    "clean",
]
COLUMNS = {*tables.customers(), "c1", "c2", "c3"}
latest_release = pytest.mark.parametrize("release", [LATEST], indirect=True)
first_release = pytest.mark.parametrize("release", RELEASES[-1:], indirect=True)


def field_types(content, path=""):
    """Return the JSON type of each field, by path. Keys that name a table's columns are all written `*`."""
    found = {}
    if isinstance(content, list):
        for item in content:
            found |= field_types(item, f"{path}[]")
    elif isinstance(content, dict):
        for key, value in content.items():
            field = f"{path}/{'*' if key in COLUMNS else key}"
            found[field] = float if type(value) is int else type(value)
            found |= field_types(value, field)
    return found


def lost_fields(old, new):
    """Return the fields of `old` that `new` lacks or gives another type. Null fits every type."""
    old_types = field_types(old)
    new_types = field_types(new)
    assert old_types
    return [
        field
        for field, old_type in old_types.items()
        if field not in new_types or len({old_type, new_types[field]} - {type(None)}) > 1
    ]


def assert_contains(new, old):
    """Assert that `new` equals `old`, apart from keys that its mappings have gained."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_contains(new[key], value)
    elif isinstance(old, list):
        for new_item, old_item in zip(new, old, strict=True):
            assert_contains(new_item, old_item)
    else:
        assert new == old


def lock_file(name):
    return hashlib.sha256(name.encode()).hexdigest()[:24]


def unpickle(release, name):
    return pickle.loads((release.backup / f"{name}.pickle").read_bytes())


def test_a_lost_or_retyped_field_is_noticed_and_an_added_one_is_not():
    old = {"k": 1, "rows": [{"auc": 0.5, "low": None}], "name": "a"}
    assert lost_fields(old, {"k": 2.5, "rows": [{"auc": None, "low": 1}], "name": "b", "more": 1}) == []
    assert lost_fields(old, {"k": "1", "rows": [{"low": 1}]}) == ["/k", "/rows[]/auc", "/name"]


@pytest.mark.parametrize("name", SELECTORS)
def test_a_pickled_selector_gives_the_same_answers(release, name):
    selector = unpickle(release, name)
    described = python_api.describe_selector(selector)
    old = release.record["selectors"][name].copy()
    assert set(described.pop("attributes")) >= set(old.pop("attributes"))
    assert described == old
    assert clone(selector).get_params().keys() == selector.get_params().keys()


def test_a_pickled_selector_is_plotted_and_fitted_again(release):
    selector = unpickle(release, "lafs")
    interaction = selector.interactions_[0]
    assert (type(interaction).__module__, interaction.columns) == ("lafs.engine.elimination", (0, 1))
    assert plots.plot_interactions(selector, Figure().subplots()).get_yticklabels()[0].get_text() == "a * b"
    assert plots.plot_elimination_path(selector, Figure().subplots()).patches
    assert plots.plot_history(selector, Figure().subplots()).lines
    assert selector.fit(*tables.selector_table()).get_feature_names_out().tolist() == ["a", "b"]


def test_the_pickled_transformer_keeps_the_champions_features(release, release_workspace):
    features = release.record["read_back"]["features"]["features"]
    for transformer in (unpickle(release, "transformer"), lafs.load_transformer("churn")):
        assert type(transformer).__module__ == "lafs.promotion.feature_set"
        pd.testing.assert_frame_equal(transformer.transform(tables.customers()), tables.customers()[features])


@pytest.mark.parametrize("name", SELECTORS)
@latest_release
def test_a_new_selector_has_the_same_class_and_attributes(release, today, name):
    old = release.record["selectors"][name]
    new = today["selectors"][name]
    assert new["class"] == old["class"]
    assert set(new["attributes"]) >= set(old["attributes"])
    assert set(new["problem_fields"]) >= set(old["problem_fields"])


@pytest.mark.parametrize("listing", ["features", "history", "python_features", "python_history"])
def test_the_registry_lists_the_same(release, today, listing):
    assert_contains(today["read_back"][listing], release.record["read_back"][listing])


def test_the_history_has_automatic_and_manual_decisions(today):
    history = today["read_back"]["history"]["history"]
    assert [entry["manual"] for entry in history] == [False, False, True, True, True]
    assert [entry["version"] for entry in history] == [1, 2, 2, 1, 2]


@pytest.mark.parametrize("way", ["predicted", "predicted_by_version_1", "predicted_from_workbook", "served"])
def test_a_stored_model_predicts_exactly_the_same(release, today, way):
    assert today["read_back"][way] == release.record["read_back"][way]


def test_the_command_predicts_exactly_the_same(release, release_workspace, lafs_cli):
    done = lafs_cli("predict", "churn", "new.csv", "--id", "customer", "-o", "again.csv")
    assert done.returncode == 0, done.stderr
    assert Path("again.csv").read_text(encoding="utf-8") == release.record["read_back"]["predicted"]


@pytest.mark.parametrize("has_snapshots", [True, False])
def test_a_stored_version_is_monitored_and_stops_on_a_dead_feature(release_workspace, has_snapshots):
    if not has_snapshots:
        shutil.rmtree(release_workspace / "snapshots")
    tables.save_messy(tables.customers(), "all.csv")
    result = lafs.monitor("churn", "all.csv")
    assert (result.status, result.periods["labelled"].sum()) == ("ok", tables.ALL_ROWS - tables.CHAMPION_ROWS)
    dead = tables.customers()[tables.CHAMPION_ROWS :].assign(balance=0.0)
    assert lafs.monitor("churn", dead).status == "broken"
    with pytest.raises(lafs.InputError, match="'balance' is 0"):
        lafs.predict("churn", dead)


@first_release
def test_a_stored_version_is_explained_as_far_as_can_be_known(release, release_workspace, lafs_cli):
    features = release.record["read_back"]["features"]["features"]
    table = lafs.explain("churn").set_index("name")
    assert set(table.index) == set(tables.customers()) - {"churned"}
    assert table.index[table["status"] == "selected"].tolist() == features
    assert set(table.loc[["noise", "plan"], "status"]) == {"selected", "no-signal"}
    assert table.loc["customer", "status"] == "excluded"
    assert table.loc["balance", "q_value"] < 0.001 < 0.05 < table.loc["noise", "q_value"]
    assert table["drop_loss"].isna().all()

    shutil.rmtree(release_workspace / "snapshots")
    done = lafs_cli("explain", "churn", "--version", "1")
    assert "not selected: 1" in done.stdout
    assert "Its training table is not in this workspace" in done.stdout


@latest_release
def test_a_stored_explanation_is_read(release, release_workspace):
    table = lafs.explain("churn").set_index("name")
    features = release.record["read_back"]["features"]["features"]
    assert table.index[table["status"] == "selected"].tolist() == features
    assert table.loc["balance", "q_value"] < 0.001 < table.loc["balance", "drop_loss"]


def test_a_copy_of_the_workspace_carries_on_without_the_original(
    release, release_workspace, tmp_path, monkeypatch
):
    copy = shutil.copytree(release.backup, tmp_path / "a copy für later")
    monkeypatch.chdir(copy)
    monkeypatch.setenv("LAFS_HOME", str(copy / ".lafs"))
    shutil.rmtree(release_workspace / "artifacts")
    store = (release_workspace / "mlflow.db").read_bytes()

    expected = pd.read_csv(io.StringIO(release.record["read_back"]["predicted"]))
    assert lafs.predict("churn", "new.csv").iloc[:, -1].tolist() == pytest.approx(
        expected.iloc[:, -1].tolist()
    )
    unchanged = lafs.retrain("churn.yaml", manual_approval=True)
    assert (unchanged.decision, unchanged.report) == ("unchanged", str(copy / ".lafs/reports/churn-v2.html"))
    assert lafs.run("churn.yaml").version == 3
    assert [lafs.promote("churn").champion, lafs.rollback("churn").champion] == [3, 2]
    clean_workspace(Workspace.current(), keep_versions=0, dry_run=False)
    kept = {file.name.partition("-")[0] for file in Workspace.current().snapshots.glob("*.arrow")}
    first, champion = (mlflow_client().get_model_version("churn", n).tags["data_digest"] for n in "12")
    assert champion in kept
    assert (first in kept) == (release.commit != LATEST)  # The first release did not record who uses a table.
    assert not (release_workspace / "artifacts").exists()
    assert (release_workspace / "mlflow.db").read_bytes() == store


def test_the_same_data_and_config_are_unchanged(release, today):
    old = release.record["json"]["retrain"]
    new = today["unchanged"]
    assert (new["decision"], new["champion"]) == ("unchanged", 2)
    for key in ("version", "run_id", "features", "leaderboard"):
        assert_contains(new[key], old[key])


def test_a_retraining_is_compared_with_the_old_champion_on_the_new_rows(release, today):
    summary = today["json"]["retrain"]
    assert (summary["decision"], summary["previous"], summary["champion"]) == ("promoted", 2, 3)
    assert summary["comparison"] == "unseen rows"

    churned = tables.customers()["churned"][tables.CHAMPION_ROWS :]
    scores = pd.read_csv(io.StringIO(release.record["read_back"]["predicted"])).iloc[:, -1]
    assert summary["figures"]["rows"] == len(churned)
    assert summary["figures"]["champion"] == pytest.approx(roc_auc_score(churned == "yes", scores), abs=0.005)
    assert summary["figures"]["champion"] > 0.8


def test_a_changed_past_is_held_against_the_old_champion(release_workspace):
    broken = tables.customers()
    broken["balance"] = broken["balance"] * 1.25
    tables.save_messy(broken, "customers.csv")
    result = lafs.retrain("churn.yaml")
    assert (result.decision, result.champion) == ("held", 2)
    assert "The rows that version 2 was trained on have changed" in result.reason
    assert "'balance' has changed in" in result.reason


def test_a_rollback_returns_to_the_old_champion(release, today):
    assert_contains(today["json"]["rollback"], {"decision": "rolled back", "previous": 3, "champion": 2})
    assert today["predicted_after_rollback"] == release.record["read_back"]["predicted"]


@latest_release
def test_every_export_takes_the_same_arguments(release, today):
    for name, old in release.record["signatures"].items():
        new = today["signatures"][name]
        assert set(new["names"]) >= set(old["names"]), name
        assert new["positional"][: len(old["positional"])] == old["positional"], name
        assert set(new["required"]) <= set(old["required"]), name


@latest_release
def test_every_command_has_its_flags(release, today):
    old = release.record["commands"]
    assert len(old) == 16
    assert {"-k", "--k", "--no-manual-approval", "--json"} <= set(old["retrain"])
    assert "--output" in old["predict"]
    for name, flags in old.items():
        assert set(flags) - set(today["commands"][name]) == set(), name


@latest_release
def test_a_config_with_every_key_is_accepted(release, today):
    config = release.record["stored"]["churn"]["run"]["files"]["config.json"]
    assert_contains(today["json"]["select"], {"task": "classification", "k": config["k"][0]})
    assert set(config["keep"]) < set(today["json"]["select"]["features"])


@pytest.mark.parametrize("command", COMMANDS)
@latest_release
def test_every_json_field_is_printed(release, today, command):
    assert lost_fields(release.record["json"][command], today["json"][command]) == []


@pytest.mark.parametrize("part", ["churn", "readings", "benchmark", "aliases", "snapshot", "workspace"])
@latest_release
def test_every_file_field_and_tag_is_stored(release, today, part):
    lost = lost_fields(release.record["stored"][part], today["stored"][part])
    # A model's inner files go by its own format version.
    assert [field for field in lost if not field.startswith("/run/files/model/artifacts/")] == []


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        ("churn", {"encoding", "decimal", "decimals", "units", "dates", "missing", "header"}),
        ("readings", {"sheet", "headerless"}),
    ],
)
@latest_release
def test_how_a_table_was_read_is_stored_in_the_same_words(release, today, model, keys):
    old = release.record["stored"][model]["run"]["files"]["version/version.json"]["reading"]
    new = today["stored"][model]["run"]["files"]["version/version.json"]["reading"]
    assert keys <= old.keys()
    assert new["version"] >= old["version"]
    assert_contains(new, {key: value for key, value in old.items() if key != "version"})


@latest_release
def test_the_locks_have_the_same_names(release, today):
    old = set(release.record["locks"])
    assert {lock_file(name) for name in ("leases", "retraining:churn", "deciding:churn")} <= old
    assert {name.rpartition(".")[0] for name in old} >= {"lafs.lock.retraining", "lafs.lock.deciding"}
    # Only the release had to create the store.
    assert old - set(today["locks"]) <= {lock_file("mlflow-database")}


def test_the_stores_are_created_under_the_same_locks(prefect_api, empty_mlflow_store, prefect_workspace):
    assert (empty_mlflow_store.parent / "locks" / lock_file("mlflow-database")).exists()
    assert (prefect_workspace.home / "locks" / lock_file("prefect-database")).exists()


@latest_release
def test_a_schedule_of_the_release_keeps_a_second_one_out(release_workspace, lafs_cli):
    with FileLock(release_workspace / "locks" / lock_file("schedule:churn")):
        done = lafs_cli("schedule", "churn.yaml", "--interval", "1d")
    assert done.returncode == 2
    assert "is running" in done.stderr
