import json
from pathlib import Path

import pandas as pd
import pytest

from lafs.errors import InputError
from lafs.experiments.settings import load_benchmark
from lafs.flows.launch import launch_benchmark
from lafs.services.mlflow.client import mlflow_client


def test_xor_is_written_logged_and_resumed(pipeline, lafs_cli, tmp_path):
    config = tmp_path / "small.yaml"
    config.write_text(
        "rows: 400\ncolumns: 5\nmethods: [rfe-lgbm, random]\nmethod_repetitions: {rfe-lgbm: 1}\nn_jobs: 1\n"
    )
    done = lafs_cli("benchmark", "xor", "--config", config, "--repetitions", 2, "--json")
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout)
    rfe, random = printed["results"]
    assert (rfe["vdr"], rfe["repetitions"], random["repetitions"]) == (3, 1, 2)
    assert rfe["f1"] > 0.8 > random["f1"]

    client = mlflow_client()
    files = {"runs.csv", "summary.csv", "summary.md", "summary.png"}
    assert {file.name for file in Path(printed["output"]).iterdir()} == files
    assert {file.path for file in client.list_artifacts(printed["run_id"])} >= files
    experiment = client.get_experiment_by_name("benchmark-xor").experiment_id
    (child,) = client.search_runs([experiment], "params.method = 'rfe-lgbm'")
    assert child.data.metrics["vdr"] == 3

    before = pd.read_csv(Path(printed["output"], "runs.csv"))
    more = lafs_cli("benchmark", "xor", "--config", config, "--repetitions", 3, "--output", "more")
    assert "Reusing 3 of 4 tasks" in more.stderr
    assert "VDR" in more.stdout
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "more" / "runs.csv")[:3], before)


def test_real_runs_a_folder_and_marks_a_failed_method(pipeline, planted_csv, tmp_path):
    pd.read_csv(planted_csv)[:150].to_parquet(tmp_path / "shorter.parquet")
    flags = {"data_dir": tmp_path, "methods": "mi,mrmr,random,all", "k": "3,99", "n_jobs": 1}
    flags["method_params"] = {"mrmr": {"criterion": "none"}}
    summary = launch_benchmark(load_benchmark("real", True, None, flags))
    table = pd.DataFrame(summary.results).set_index(["table", "k", "method"]).sort_index()
    for name in ("planted", "shorter"):
        assert table.loc[(name, 3, "mi"), "auc"] > table.loc[(name, 3, "random"), "auc"]
        assert table.loc[(name, 12, "mi"), "auc"] == pytest.approx(
            table.loc[(name, 3, "all"), "auc"], abs=0.02
        )
        assert "criterion" in table.loc[(name, 3, "mrmr"), "failure"]
    assert "Mean rank" in Path(summary.output, "summary.md").read_text()


def test_a_bad_table_or_output_folder_fails_before_any_server_starts(workspace, tmp_path):
    pd.DataFrame({"a": range(50), "b": 0.5, "target": [x**0.5 for x in range(50)]}).to_csv(
        "t.csv", index=False
    )
    with pytest.raises(InputError, match=r"Table 't'.* regression"):
        launch_benchmark(load_benchmark("real", False, None, {"data_dir": tmp_path}))
    with pytest.raises(InputError, match="Cannot write"):
        launch_benchmark(load_benchmark("xor", False, None, {"output": "t.csv/results"}))
    assert not workspace.prefect_home.exists()
