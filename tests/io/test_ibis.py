import uuid

import duckdb
import ibis
import numpy as np
import pyarrow as pa
import pytest

import lafs
from lafs.errors import InputError
from tests.io.engine_checks import EngineChecks, read
from tests.io.tall_table import loans


@pytest.fixture
def store():
    database = duckdb.connect()

    def store(table):
        name = f"t{uuid.uuid4().hex}"
        database.from_arrow(pa.Table.from_pandas(table, preserve_index=False)).create(name)
        return ibis.duckdb.from_connection(database).table(name), {}

    return store


class TestDuckDB(EngineChecks):
    pass


def test_an_expression_with_structs_lists_and_dropped_columns(store):
    table, _ = store(loans().assign(loan_id=[f"{row // 2}-{row % 2}" for row in range(12_000)]))
    table = table.mutate(home=ibis.struct({"size": table.x0}), tags=ibis.array([table.grade])).drop("x0")
    result = read((table.filter(table.x2 < 1), {}), drop=["x1"], group="loan_id:prefix")
    assert result.dataset.names == ["x2", "grade", "owner", "rate", "day", "home.size"]
    whole = result.whole.read(["home.size"])
    assert whole.features["home.size"].sum() == pytest.approx(loans().query("x2 < 1")["x0"].sum())
    assert len(set(whole.groups)) == loans().query("x2 < 1").index.map(lambda row: row // 2).nunique()


def test_a_row_counter_is_left_out_and_an_amount_of_the_same_span_is_not(store):
    amounts = np.random.default_rng(0).integers(12_000, size=12_000)
    dataset = read(store(loans().assign(rowno=range(12_000), cents=amounts)), sample=300).dataset
    assert "rowno" not in dataset.names and "cents" in dataset.names


def test_what_the_engine_cannot_compute_is_one_clear_error(store):
    table, _ = store(loans())
    with pytest.raises(InputError, match=r"The engine cannot read the table \(Conversion"):
        read((table.mutate(broken=table.grade.cast("int64")), {}))


def test_a_run_and_its_predictions(pipeline, store):
    table, _ = store(loans().assign(loan_id=range(12_000)))
    result = lafs.run(table, sample=2000, methods=["lafs"], k=3, folds=2, n_jobs=1, name="loans")
    assert set(result.features) == {"x0", "grade", "owner"} and result.rows == 12_000
    lafs.promote("loans")
    with pytest.raises(InputError, match="no order of rows"):
        lafs.predict("loans", table)
    scores = lafs.predict("loans", table, id="loan_id")
    assert len(scores) == 12_000
    assert scores["probability_bad"].mean() == pytest.approx(loans()["target"].eq("bad").mean(), rel=0.15)
