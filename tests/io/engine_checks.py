"""What must hold wherever a table lives. `store` puts a frame there, and returns the `data` and settings."""

import numpy as np
import pandas as pd
import pytest

from lafs.config.data import DataSettings
from lafs.data.digest import table_digest
from lafs.io.dataset import read_labelled
from lafs.io.sources.engines import Engine
from lafs.io.tall.design import ADDED_COLUMNS
from tests.io.tall_table import loans


def read(stored, sample=1000, **settings):
    frame, location = stored
    return read_labelled(DataSettings(**{"data": "x", **location}, sample=sample, **settings), frame)


class EngineChecks:
    @pytest.fixture
    def cells_received(self, monkeypatch):
        sizes, select = [], Engine.select

        def counting(*arguments):
            for rows in select(*arguments):
                sizes.append(len(rows) * len(set(rows.column_names) - set(ADDED_COLUMNS)))
                yield rows

        monkeypatch.setattr(Engine, "select", counting)
        return sizes

    def test_only_the_sample_and_the_chosen_columns_arrive(self, store, cells_received):
        table = loans().rename(columns={"x0": "it's 100% {x}"}).replace({"bad": "b'ad %s {0} \\"})
        table.loc[:99, "target"] = None
        result = read(store(table))
        dataset = result.dataset
        assert sum(cells_received) == 8 * len(dataset), dataset.notes
        assert 880 < len(dataset) < 1120
        assert dataset.table_rows == 11_900 and "Dropped 100 rows with no value in 'target'." in dataset.notes
        is_bad = dataset.target.values == 0
        assert 0.2 < is_bad.mean() < 0.3
        expected = table["target"].dropna().ne("good").mean()
        assert np.average(is_bad, weights=dataset.weights) == pytest.approx(expected)
        assert dataset.features["x2"].mean() == pytest.approx(0, abs=0.12)

        cells_received.clear()
        whole = result.whole.read(["it's 100% {x}", "rate"])
        assert sum(cells_received) == 3 * 11_900
        assert whole.features["it's 100% {x}"].sum() == pytest.approx(table["it's 100% {x}"][100:].sum())
        assert whole.features["rate"].mean() == pytest.approx(0.1, abs=0.002)
        assert np.mean(whole.target.values == 0) == pytest.approx(expected)

    def test_the_digest_follows_every_cell_and_not_the_order_of_the_rows(self, store):
        table = loans()
        digest = table_digest(read(store(table)).dataset)
        assert table_digest(read(store(table[::-1])).dataset) == digest
        table.loc[table["target"].eq("good").idxmax(), "x2"] += 1
        assert table_digest(read(store(table)).dataset) != digest

    def test_subjects_come_whole_unless_they_are_large(self, store):
        rows = np.arange(12_000)
        customers = np.where(rows < 2000, "guest", [f"c{row % 2500}" for row in rows])
        dataset = read(store(loans().assign(customer=customers)), group="customer").dataset
        sizes = pd.Series(dataset.uniform().groups).value_counts()
        assert set(sizes.drop("guest")) == {4} and sizes["guest"] / sizes.sum() == pytest.approx(
            1 / 6, abs=0.06
        )

    def test_rows_of_few_patterns_are_drawn_one_by_one(self, store):
        table = loans()[["owner", "grade", "x0"]].rename(columns={"x0": "target"})
        dataset = read(store(table)).dataset
        assert 880 < len(dataset) < 1120 and dataset.target.task == "regression"
        assert dataset.features["owner"].eq("yes").mean() == pytest.approx(0.5, abs=0.06)
        assert dataset.target.values.mean() == pytest.approx(0, abs=0.12)

    def test_a_short_table_is_read_whole(self, store):
        result = read(store(loans(500)), drop=["x2"])
        assert result.whole is None and len(result.dataset) == 500
        assert result.dataset.names == ["x0", "x1", "grade", "owner", "rate", "day"]
