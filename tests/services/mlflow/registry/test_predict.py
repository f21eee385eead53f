import json
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import lafs
from lafs.config.data import ReadSettings
from lafs.errors import InputError
from lafs.io.writing import write_csv
from lafs.models.stored_schema import SCHEMA_FILE
from lafs.services.mlflow.registry.predict import predict_file
from lafs.services.mlflow.registry.production import open_registry
from lafs.validation.profile import profile_columns


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    columns = {
        "plan": rng.choice(["basic", "Average", "New York"], 300),
        "tenure": rng.integers(1, 72, 300),
        "=rate": [f"{percent}%" for percent in rng.integers(100, size=300)],
    }
    return pd.DataFrame(columns).assign(y=lambda table: table["tenure"] + rng.normal(size=300))


def test_a_broken_feature_is_an_error_that_writes_nothing(trained, table, lafs_cli):
    trained(table)
    broken = table.assign(tenure=30 * table["tenure"], plan=table["plan"].replace("basic", "gold"))
    broken.to_csv("new.csv", index=False)
    refused = lafs_cli("predict", "model", "new.csv", "-o", "out/scores.csv")
    assert (refused.returncode, refused.stdout, list(Path("out").glob("*"))) == (2, "", [])
    done = lafs_cli("predict", "model", "new.csv", "-o", "out/scores.csv", "--no-strict", "--json")
    summary = json.loads(done.stdout)
    assert summary["rows"] == len(pd.read_csv("out/scores.csv")) == 300
    defect, unseen = summary["warnings"]
    assert "'tenure'" in defect and defect in done.stderr and defect in refused.stderr
    assert "'gold'" in unseen and unseen in done.stderr

    with pytest.raises(InputError, match=r"(?s)'tenure'.*strict=False"):
        lafs.predict("model", broken)
    assert len(lafs.predict("model", broken, strict=False)) == len(lafs.predict("model", table)) == 300


def test_a_late_defect_in_a_file_of_many_batches_keeps_the_earlier_output(trained, table, monkeypatch):
    trained(table)
    monkeypatch.setattr("lafs.io.limits.BATCH_CELLS", 300)
    pd.concat([table, table.assign(tenure=0)]).to_csv("new.csv", index=False)
    Path("scores.csv").write_text("prediction\n1\n")
    with pytest.raises(InputError, match="'tenure' is 0 in 50% of the rows"):
        predict_file("model", ReadSettings(data="new.csv"), Path("scores.csv"))
    assert Path("scores.csv").read_text() == "prediction\n1\n"


def test_a_model_without_a_stored_schema_is_read_and_checked_by_its_runs_profiles(trained, table):
    routes = trained(table)
    expected = routes.frame(table)
    registry = open_registry("model")
    write_csv(profile_columns(routes.dataset), "profile.csv")
    registry.client.log_artifact(registry.run_id(1), "profile.csv")
    (stored,) = Path("home").rglob(SCHEMA_FILE)
    stored.unlink()
    assert lafs.predict("model", table, strict=True)["prediction"].tolist() == expected
    for change, message in [
        ({"tenure": 30 * table["tenure"]}, "'tenure' has a typical size of .* check its unit"),
        ({"tenure": None}, "'tenure' is missing in 100% of the rows"),
        ({"=rate": 12}, "12 in column '=rate'"),
        ({"tenure": "no"}, "'no' in column 'tenure'"),
    ]:
        with pytest.raises(InputError, match=message):
            lafs.predict("model", table.assign(**change), strict=True)


def test_ids_are_copied_as_written(trained, table):
    trained(table)
    ids = ["NA", "007", "7.0", " a  b", "?", "null", "o\u0308"]
    rows = table[: len(ids)].assign(key=ids)
    rows.to_csv("new.csv", index=False)
    for data in (rows, "new.csv"):
        assert lafs.predict("model", data, id="key")["key"].tolist() == ids
        assert lafs.predict("model", data, id="=rate")["=rate"].tolist() == rows["=rate"].tolist()


def test_a_last_row_with_a_known_category_is_no_footer(trained, table):
    routes = trained(table)
    for last in (["Average", 3, "5%", None], ["New York", None, None, None]):
        rows = pd.concat([table[table["plan"] == "basic"][:5], pd.DataFrame([last], columns=table.columns)])
        assert routes.csv_file(rows) == routes.frame(rows)


def test_a_run_warns_of_a_category_that_a_csv_request_loses(pipeline, table):
    table = table.assign(plan=table["plan"].replace("basic", "None"))
    result = lafs.run(table, target="y", methods="lgbm-gain", k=3, folds=2, n_jobs=1, model="linear")
    assert any("'plan', MLflow's server takes 'None'" in warning for warning in result.warnings)


def test_an_xgboost_that_would_mispredict_is_refused_by_predict_and_by_mlflow(trained, table, monkeypatch):
    trained(table, "xgboost")
    monkeypatch.setattr("xgboost.__version__", "3.0.5")
    with pytest.raises(InputError, match="Upgrade xgboost"):
        lafs.predict("model", table)
    with pytest.raises(Exception, match="Upgrade xgboost"):
        mlflow.pyfunc.load_model("models:/model@champion")


def test_no_table_is_overwritten_or_added_to(trained, table, monkeypatch):
    trained(table)
    for name in ("exports/jan.csv", "exports/2024/feb.csv", "elsewhere/mar.csv", "copy.csv"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        table.assign(prediction=1).to_csv(name, index=False)
    table.to_parquet("moved.parquet")
    Path("exports/mar.csv").symlink_to(Path("elsewhere/mar.csv").absolute())
    monkeypatch.setenv("EXPORTS", str(Path("exports").absolute()))
    for data, output, message in [
        ("exports", "exports/2024/feb.csv", "to be scored"),
        ("exports", "elsewhere/mar.csv", "to be scored"),
        ("exports", "exports/scores.csv", "to be scored"),
        ("exports/*.csv", "exports/scores.csv", "to be scored"),
        ("${EXPORTS}/j*.csv", "exports/jan.csv", "to be scored"),
        (Path("copy.csv").absolute().as_uri(), "copy.csv", "to be scored"),
        ("exports", "training.csv", "training table"),
        ("exports", "moved.parquet", "the model's features"),
    ]:
        before = Path(output).exists() and Path(output).read_bytes()
        with pytest.raises(InputError, match=message):
            predict_file("model", ReadSettings(data=data), Path(output))
        assert (Path(output).exists() and Path(output).read_bytes()) == before
    for _ in range(2):  # Earlier predictions are replaced.
        assert (
            predict_file("model", ReadSettings(data="exports/j*.csv"), Path("exports/scores.csv")).rows == 300
        )


def test_an_id_that_gains_an_apostrophe_is_named(trained, table, capsys):
    trained(table)
    table[:2].assign(key=["-Nx3", "a"], number=["-5", "+4.5"]).to_csv("new.csv", index=False)

    def score(id_column, output):
        predict_file("model", ReadSettings(data="new.csv"), Path(output), id_column=id_column)
        return [line for line in capsys.readouterr().err.splitlines() if "apostrophe" in line]

    (warning,) = score("key", "scores.csv")
    assert "'key'" in warning and "scores.parquet" in warning
    assert score("number", "scores.csv") == score("key", "scores.parquet") == []
    assert pd.read_parquet("scores.parquet")["key"].tolist() == ["-Nx3", "a"]
