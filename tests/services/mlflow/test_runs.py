import json

from lafs.services.mlflow.client import experiment_id, mlflow_client
from lafs.services.mlflow.runs import DESCRIPTION_TAG, label_run, parent_run
from lafs.services.mlflow.ui import links_to_runs


def test_a_run_holds_every_feature_however_many(workspace):
    client = mlflow_client()
    tags = {DESCRIPTION_TAG: "A trial."}
    run_id = client.create_run(experiment_id(client, "genes"), start_time=86_400_000, tags=tags).info.run_id
    features = [f'größe "{number}"' for number in range(2000)]
    label_run(client, run_id, 12, features, "Its scores.")
    run = client.get_run(run_id)
    assert run.info.run_name == "v12 1970-01-02 00:00"
    assert run.data.tags[DESCRIPTION_TAG] == "A trial.\n\nIts scores."
    assert {"features", "features_2"} < run.data.params.keys()
    assert sorted(name for part in run.data.params.values() for name in json.loads(part)) == sorted(features)


def test_links_lead_to_the_experiments_of_lafs_latest_first(workspace):
    client = mlflow_client()
    assert links_to_runs(client, "http://127.0.0.1:5000") == {}
    client.create_run(client.create_experiment("another tool's"))
    for name in ("churn", "fraud"):
        with parent_run(client, name, {}, "flow") as run:
            pass
    links = links_to_runs(client, "http://127.0.0.1:5000/")
    assert list(links) == ["fraud", "churn"]
    assert links["fraud"].startswith(f"http://127.0.0.1:5000/#/experiments/{run.experiment_id}/runs?")
