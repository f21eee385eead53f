"""A model that is trained on a file, and every route by which rows reach it."""

import json
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from mlflow.pyfunc.scoring_server import invocations

import lafs
from lafs.config.data import DataSettings, ReadSettings
from lafs.evaluation.comparison import compare
from lafs.evaluation.results import FoldResult
from lafs.evaluation.splits import make_folds
from lafs.io.dataset import read_dataset
from lafs.models.fitting import fit_model
from lafs.models.spec import ModelSpec
from lafs.services.mlflow.client import experiment_id, mlflow_client
from lafs.services.mlflow.registry.predict import predict_file
from lafs.services.mlflow.registry.registration import register_version

NAME = "model"


class Routes:
    """Each method returns the predictions of a regression for a frame of raw cells."""

    def __init__(self, dataset, predictor, model, separator):
        self.dataset = dataset
        self.predictor = predictor
        self.model = model
        self.separator = separator

    def file(self, path, **flags):
        predict_file(NAME, ReadSettings(data=path, **flags), Path("scores.parquet"))
        return pd.read_parquet("scores.parquet")["prediction"].tolist()

    def csv_file(self, rows):
        rows.to_csv("rows.csv", index=False, sep=self.separator)
        return self.file("rows.csv")

    def parquet_file(self, rows):
        rows.to_parquet("rows.parquet")
        return self.file("rows.parquet")

    def json_file(self, rows):
        Path("rows.jsonl").write_text("".join(f"{_to_json(record)}\n" for record in rows.to_dict("records")))
        return self.file("rows.jsonl")

    def frame(self, rows):
        return lafs.predict(NAME, rows)["prediction"].tolist()

    def loaded(self, rows):
        return self.model.predict(rows)["prediction"].tolist()

    def served_records(self, rows):
        return self._request(_to_json({"dataframe_records": rows.to_dict("records")}), "application/json")

    def served_inputs(self, rows):
        return self._request(_to_json({"inputs": rows.to_dict("records")}), "application/json")

    def served_csv(self, rows):
        return self._request(rows.to_csv(index=False), "text/csv")

    def _request(self, body, content_type):
        """What `mlflow models serve` does with a request."""
        answer = invocations(body, content_type, self.model, self.model.metadata.get_input_schema())
        return [row["prediction"] for row in json.loads(answer.response)["predictions"]]


def _to_json(content):
    return json.dumps(content, default=str)


@pytest.fixture
def trained(workspace, monkeypatch):
    """Make a model of all columns of a table, saved as CSV, the champion. Its target is `y`."""

    def trained(table, model="linear", separator=",", **flags):
        table.to_csv("training.csv", index=False, sep=separator)
        dataset = read_dataset(DataSettings(data="training.csv", task="regression", **flags))
        predictor = fit_model(ModelSpec(model), dataset)
        scores = predictor.scores(dataset.features)
        k = len(dataset.names)
        folds = make_folds(dataset, 2, 1, 0)
        everything = pd.RangeIndex(k).to_numpy()
        results = [
            FoldResult(everything, {k: everything}, {k: scores[f.test]}, {k: 0}, {k: 0}) for f in folds
        ]
        client = mlflow_client()
        version = register_version(
            client,
            name=NAME,
            run_id=client.create_run(experiment_id(client, "registry")).info.run_id,
            dataset=dataset,
            data_digest="digest",
            config={"seed": 0, "data": str(Path("training.csv").absolute())},
            comparison=compare(dataset, folds, {"mi": results}, failures={}),
            predictor=predictor,
        )
        lafs.promote(NAME, version)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
        return Routes(dataset, predictor, mlflow.pyfunc.load_model(f"models:/{NAME}@champion"), separator)

    return trained
