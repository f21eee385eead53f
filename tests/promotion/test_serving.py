import json
import os
import sys
import urllib.error
import urllib.request
from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException

from lafs import promote
from lafs.config.data import ReadSettings
from lafs.data.schema import TableSchema
from lafs.errors import InputError
from lafs.models.spec import ModelSpec
from lafs.services.mlflow.registry.predict import predict_file, predict_frame
from lafs.services.workers import children

FEATURES = ["x0", "city", "day", "flag"]
READING = {"missing": ["-999"], "units": {"x0": "%"}}
ROWS = pd.DataFrame(
    {
        "extra": ["=a", "007", "c", "d"],
        "flag": [True, False, None, True],
        "day": ["2024-01-03", None, "2024-03-01", "2024-02-11"],
        "city": ["Oslo", "never seen", None, "Köln"],
        "x0": pd.array([1, -1, None, 0], "Int64"),
    }
)
LOCAL_MODULE = """
from sklearn.linear_model import LogisticRegression


class Local(LogisticRegression):
    def predict_proba(self, X):
        return 0.1 + 0.8 * super().predict_proba(X)
"""
# The files and packages that each kind of model adds to the common ones.
KINDS = {
    "xgboost": ({".ubj"}, {"xgboost"}),
    "lightgbm": (set(), {"lightgbm"}),
    "linear": (set(), set()),
    "beside_the_config.Local": ({".pkl"}, {"cloudpickle", "scikit-learn"}),
}


@pytest.fixture
def kind():
    return "xgboost"


@pytest.fixture
def expected(registry, register, make_dataset, kind, tmp_path_factory):
    """The champion's own predictions for `ROWS`, given in the types of its training table."""
    dataset = make_dataset(200, signal=("x0", "x1", "x2", "x3"))
    table = dataset.features
    table = table.assign(
        city=pd.Categorical(np.where(table["x1"] > 0, "Oslo", "Köln")),
        day=pd.Timestamp("2024-02-01") + pd.to_timedelta((20 * table["x2"]).round(), "D"),
        flag=table["x3"] > 0,
    )
    dataset = replace(dataset, features=table, schema=TableSchema.from_json(READING))
    folder = tmp_path_factory.mktemp("config")
    (folder / "beside_the_config.py").write_text(LOCAL_MODULE)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        promote(registry.name, register(registry, FEATURES, dataset, ModelSpec(kind)))
    sys.modules.pop("beside_the_config", None)
    typed = ROWS.astype({"x0": float, "city": "category", "day": "datetime64[us]", "flag": float})
    return registry.predictor(1).predict(typed)


@pytest.mark.parametrize("kind", KINDS)
def test_the_model_loads_in_mlflow_and_says_what_it_needs(registry, expected, kind, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", registry.client.tracking_uri)
    model = mlflow.pyfunc.load_model("models:/churn@champion")
    folder = Path(mlflow.artifacts.download_artifacts("models:/churn@champion"))
    suffixes, packages = KINDS[kind]
    assert {path.suffix for path in folder.rglob("*")} <= {
        "",
        ".py",
        ".pyc",
        ".json",
        ".txt",
        ".yaml",
        *suffixes,
    }
    listed = {line.partition("==")[0] for line in (folder / "requirements.txt").read_text().split()}
    assert listed == {"mlflow", "numpy", "pandas", *packages}
    assert model.metadata.metadata["storage"] == ("cloudpickle" if ".pkl" in suffixes else "pickle-free")
    outputs = [(spec.name, spec.type.name) for spec in model.metadata.signature.outputs]
    assert outputs == [("prediction", "string"), ("probability_no", "double"), ("probability_yes", "double")]
    coded = [ROWS.assign(x0=[1, -1, gap, 0]) for gap in (-999, "-999.0", " ?")]
    retyped = [ROWS.convert_dtypes(), ROWS.astype("category"), ROWS.to_dict("records")]
    as_saved = ROWS.assign(x0=["100%", "-100.0 %", None, "0"]).rename(columns={"x0": "X0 "})
    for rows in (ROWS, *retyped, *coded, as_saved):
        pd.testing.assert_frame_equal(model.predict(rows), expected, check_exact=True)
    assert coded[0]["x0"][2] == -999
    with pytest.raises(MlflowException, match="lack 'city'"):
        model.predict(ROWS.drop(columns="city"))


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_predict_writes_the_same_predictions(registry, expected, tmp_path, suffix):
    source, output = tmp_path / "rows.csv", tmp_path / f"scores{suffix}"
    ROWS.to_csv(source, index=False)
    scored = predict_file(registry.name, ReadSettings(data=source), output, id_column="extra")
    assert (scored.version, scored.rows) == (1, 4)
    assert ["'city'" in warning and "'never seen'" in warning for warning in scored.warnings] == [True]
    written = pd.read_parquet(output) if suffix == ".parquet" else pd.read_csv(output, dtype={"extra": str})
    assert written.pop("extra").tolist()[1:] == ["007", "c", "d"]
    pd.testing.assert_frame_equal(written, expected, rtol=1e-12)

    earlier = output.read_bytes()
    ROWS.drop(columns="city").to_csv(source, index=False)
    with pytest.raises(InputError, match="city"):
        predict_file(registry.name, ReadSettings(data=source), output)
    with pytest.raises(InputError, match="table to be scored"):
        predict_file(registry.name, ReadSettings(data=source), source)
    assert output.read_bytes() == earlier


def test_a_frame_gets_a_prediction_for_each_row_under_its_index(registry, expected):
    source = ReadSettings(data="rows")
    rows = ROWS.set_index(["extra", "city"])
    scored = predict_frame(registry.name, source, rows)
    pd.testing.assert_frame_equal(scored, expected.set_axis(rows.index))
    assert predict_frame(registry.name, source, rows, id_column="extra")["extra"].tolist()[1] == "007"
    assert predict_frame(registry.name, source, rows[:0]).columns.tolist() == expected.columns.tolist()
    with pytest.raises(InputError, match="city"):
        predict_frame(registry.name, source, ROWS.drop(columns="city"))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.server
def test_mlflow_serves_the_champion_without_this_project(registry, expected, kind, tmp_path):
    for package in {"lafs", "torch", "prefect", "xgboost", "lightgbm"} - KINDS[kind][1]:
        (tmp_path / f"{package}.py").write_text(
            "raise ImportError('not installed where the model is served')"
        )
    # The helper that ties the server's life to this test is the only part that may import LAFS.
    port = children.free_port()
    command = ["env", f"PYTHONPATH={tmp_path}", "mlflow", "models", "serve", "--env-manager", "local"]
    command += ["-m", f"models:/{registry.name}@champion", "--host", "127.0.0.1", "--port", str(port)]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {"PATH": path, "MLFLOW_TRACKING_URI": registry.client.tracking_uri}
    url, direct = f"http://127.0.0.1:{port}", urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def post(body, content_type="application/json"):
        request = urllib.request.Request(f"{url}/invocations", body.encode(), {"Content-Type": content_type})
        with direct.open(request) as response:
            return pd.DataFrame(json.load(response)["predictions"])

    records = json.loads(ROWS.to_json(orient="records"))
    with children.serving(children.__name__, *command, url=url, env=env, log=tmp_path / "log") as server:
        server.wait_until_ready()
        pd.testing.assert_frame_equal(post(ROWS.to_csv(index=False), "text/csv"), expected)
        for key in ("dataframe_records", "inputs", "instances"):
            pd.testing.assert_frame_equal(post(json.dumps({key: records})), expected)
        pd.testing.assert_frame_equal(post(json.dumps({"inputs": records[0]})), expected[:1])
        with pytest.raises(urllib.error.HTTPError) as refusal:
            post(json.dumps({"dataframe_records": [{"x0": 1, "day": None, "flag": None}]}))
        assert refusal.value.code == 400
        assert "lack 'city'" in json.load(refusal.value)["message"]
