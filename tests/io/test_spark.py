"""`make test-spark` runs these. They need Java."""

import os

import pyarrow as pa
import pytest

from lafs.io.sources import engines
from tests.io.engine_checks import EngineChecks, read
from tests.io.tall_table import loans

pytestmark = pytest.mark.spark


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
        yield session


@pytest.fixture
def store(spark):
    return lambda table: (spark.createDataFrame(pa.Table.from_pandas(table, preserve_index=False)), {})


class TestSpark(EngineChecks):
    pass


def test_a_large_result_comes_in_parts_and_the_session_stays_as_it_was(spark, store, monkeypatch):
    whole = read(store(loans())).whole
    monkeypatch.setattr(engines, "MAX_FETCHED_CELLS", 15_000)
    parts = list(whole.parts(["x0"]))
    assert len(parts) == 3
    assert sum(part.features["x0"].sum() for part in parts) == pytest.approx(loans()["x0"].sum())
    assert not spark.catalog.listTables() and spark.conf.get("spark.sql.session.timeZone") == "Asia/Tokyo"


def test_an_ibis_table_on_spark(spark, store):
    import ibis

    store(loans())[0].createTempView("loans")
    result = read((ibis.pyspark.connect(spark).table("loans"), {}))
    assert 880 < len(result.dataset) < 1120 and len(result.whole.read(["x0"])) == 12_000
