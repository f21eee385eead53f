import pytest

from lafs import InputError
from lafs.io.sources import drivers
from lafs.services.mlflow.addresses import is_own_store, refuse_unsupported_registry
from lafs.services.workspace.paths import Workspace, sqlite_uri


@pytest.mark.parametrize(
    ("tracking", "registry", "message"),
    [
        ("databricks", "", "Databricks' Unity Catalog"),
        ("databricks://profile", "", "Databricks' Unity Catalog"),
        ("databricks-uc", "", "Databricks' Unity Catalog"),
        ("", "databricks-uc", "Databricks' Unity Catalog"),
        ("databricks", "databricks-uc://profile", "Databricks' Unity Catalog"),
        ("databricks", "databricks", "workspace registry: MLflow cannot set aliases"),
        ("", "uc:", "open-source Unity Catalog"),
    ],
)
def test_a_registry_that_cannot_work_is_refused(tmp_path, monkeypatch, tracking, registry, message):
    # The check alone, so that not even a regression could open a connection.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking)
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
    with pytest.raises(InputError, match=message):
        refuse_unsupported_registry(Workspace(tmp_path))


@pytest.mark.parametrize("folder", ["a b", "a%20b", "a?b=c", "a#b", "données", "100%"])
def test_the_own_store_is_recognised_escaped_or_not(tmp_path, folder):
    workspace = Workspace(tmp_path / folder)
    assert is_own_store(sqlite_uri(workspace.mlflow_db), workspace)
    assert is_own_store(f"sqlite:///{workspace.mlflow_db}", workspace)
    assert not is_own_store(sqlite_uri(tmp_path / "mlflow.db"), workspace)


def test_both_databases_stay_inside_an_awkwardly_named_workspace(
    prefect_api, prefect_workspace, empty_mlflow_store
):
    assert (prefect_workspace.prefect_home / "prefect.db").stat().st_size > 0
    for home in (prefect_workspace.home, empty_mlflow_store.parent):
        assert list(home.parent.iterdir()) == [home]


@pytest.mark.parametrize("driver", ["psycopg2", "psycopg"])
def test_postgresql_gets_whichever_driver_is_installed(monkeypatch, driver):
    monkeypatch.setattr(drivers, "find_spec", lambda name: name == driver)
    assert drivers.with_installed_driver("postgres://db/sales") == f"postgresql+{driver}://db/sales"
