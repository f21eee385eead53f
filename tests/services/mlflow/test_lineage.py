import json
import shutil
from dataclasses import replace

import mlflow
import numpy as np
import pandas as pd

from lafs.services.mlflow.client import experiment_id, mlflow_client
from lafs.services.mlflow.lineage import MAX_SCHEMA_LENGTH, training_input
from lafs.services.workspace.snapshots import store_table


def test_lineage_leads_to_the_snapshot_also_after_a_move(workspace, make_dataset, tmp_path, monkeypatch):
    dataset = make_dataset(4)
    features = pd.DataFrame({"age": [1, 2, None, 4], "city": pd.Categorical([*"abab"]), "flag": True})
    dataset = replace(dataset, features=features)
    client = mlflow_client()
    run_id = client.create_run(experiment_id(client, "churn")).info.run_id
    client.log_inputs(run_id, [training_input("churn", store_table(dataset))])

    moved = shutil.move(workspace.home, tmp_path / "a new plåce")
    monkeypatch.setenv("LAFS_HOME", str(moved))
    (logged,) = mlflow_client().get_run(run_id).inputs.dataset_inputs
    assert pd.read_feather(mlflow.data.get_source(logged).load())[list(features)].equals(features)
    columns = json.loads(logged.dataset.schema)["mlflow_colspec"]
    assert [(column["name"], column["type"], column["required"]) for column in columns] == [
        ("y", "string", True),
        ("age", "double", False),
        ("city", "string", True),
        ("flag", "boolean", True),
    ]


def test_the_schema_of_a_wide_table_is_cut_and_says_so(workspace, make_dataset):
    dataset = replace(make_dataset(4), features=pd.DataFrame(np.zeros((4, 10_000))).add_prefix("gene"))
    logged = training_input("genes", store_table(dataset)).dataset
    n_listed = len(json.loads(logged.schema)["mlflow_colspec"])
    assert n_listed + json.loads(logged.profile)["columns_not_in_schema"] == 10_001
    assert len(logged.schema) < 1.1 * MAX_SCHEMA_LENGTH
