import json
from decimal import Decimal

import mlflow
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.pyfunc.scoring_server import invocations
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

ROWS = pd.DataFrame(
    {
        "age": [31.0, 45.0, None],
        "rate": [0.12, 0.5, 0.03],
        "day": pd.to_datetime(["2024-01-03", None, "2024-02-01"]),
        "flag": [True, False, False],
        "city": ["Oslo", "Köln", None],
    }
)
AS_TEXT = {
    "age": ["31", "45.0", "n/a"],
    "rate": ["12%", "50 %", "0.03"],
    "day": ["3 Jan 2024", "", "2024-02-01"],
    "flag": ["yes", "no", "FALSE"],
    "city": ["Oslo", "Köln", ""],
}


@pytest.fixture
def routes(trained):
    rng = np.random.default_rng(0)
    n_rows = 41
    table = pd.DataFrame(
        {
            "person": [f"P{row}" for row in range(n_rows)],
            "age": rng.integers(20, 60, n_rows),
            "rate": [f"{share:.4f}%" for share in rng.uniform(1, 90, n_rows)],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(999, size=n_rows), "h"),
            "flag": np.arange(n_rows) % 3 == 0,
            "city": rng.choice(["Oslo", "Köln"], n_rows),
        }
    )
    y = sum(table[name].rank() for name in ROWS)
    return trained(table.assign(y=y), id="person")


def test_the_signature_refuses_nothing_and_changes_no_prediction(routes, caplog):
    model = routes.model
    assert model.metadata.get_input_schema().input_names() == list(ROWS)
    assert model.metadata.get_output_schema() == Schema([ColSpec("double", "prediction")])

    def serve(body, content_type="application/json"):
        answer = invocations(body, content_type, model, model.metadata.get_input_schema())
        return [row["prediction"] for row in json.loads(answer.response)["predictions"]]

    expected = routes.predictor.scores(ROWS).tolist()
    assert len(set(expected)) == len(ROWS)
    text = pd.DataFrame(AS_TEXT)
    frames = [
        ROWS,
        text,
        ROWS.convert_dtypes(),
        ROWS.astype("category"),
        ROWS.assign(flag=[1, 0, 0], age=[31, Decimal(45), None]),
        ROWS.assign(extra=[1, 2, 3]).iloc[:, ::-1].set_axis(["a", "a", "b"]),
        text.rename(columns={"age": " Age", "city": "CITY"}),
    ]
    for frame in frames:
        assert routes.loaded(frame) == expected
        assert serve(frame.to_csv(index=False), "text/csv") == expected
        split = json.loads(frame.to_json(orient="split", date_format="iso"))
        records = [dict(zip(split["columns"], row, strict=True)) for row in split["data"]]
        assert serve(json.dumps({"dataframe_split": split})) == expected
        for key in ("dataframe_records", "inputs", "instances"):
            assert serve(json.dumps({key: records})) == expected, key
    for rows in (AS_TEXT, text.to_dict("records"), pa.Table.from_pandas(ROWS)):
        assert routes.loaded(rows) == expected
    assert serve(json.dumps({"inputs": AS_TEXT})) == expected
    assert routes.loaded(ROWS[:1].astype({"age": int})) == expected[:1]
    assert routes.loaded(ROWS[2:].assign(city=np.nan, age=None)) == expected[2:]
    assert routes.loaded(ROWS[:0]) == []
    assert "extra inputs" not in caplog.text

    # The signature of any other model is still enforced.
    model.metadata.signature = ModelSignature(Schema([ColSpec(AnyType(), "other")]))
    with pytest.raises(MlflowException, match="missing inputs"):
        model.predict(ROWS)


def test_the_input_example_is_typical_and_nobodys_row(routes):
    table = routes.dataset.features
    example = routes.model.input_example
    assert example.to_dict("records") == [
        {
            "age": table["age"].median(),
            "rate": pytest.approx(table["rate"].median(), abs=0.001),
            "day": f"{table['day'].median():%Y-%m-%d}",
            "flag": False,
            "city": table["city"].mode()[0],
        }
    ]
    assert example["rate"][0] not in table["rate"].tolist()
    body = mlflow.artifacts.load_text("models:/model@champion/serving_input_example.json")
    answer = invocations(body, "application/json", routes.model, routes.model.metadata.get_input_schema())
    assert json.loads(answer.response)["predictions"] == routes.model.predict(example).to_dict("records")


def test_the_example_leaves_out_a_value_that_few_rows_have(trained):
    rows = np.arange(40)
    table = pd.DataFrame({"doctor": [f"Dr {row % 10}" for row in rows], "dose": [1.5, 7.25, *[None] * 38]})
    assert trained(table.assign(y=rows)).model.input_example.isna().all(axis=None)
