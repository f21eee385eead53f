"""What saves memory on a large table changes no result. Lowered limits make a small table count as large."""

import os

import numpy as np
import pandas as pd
import pytest

from lafs.config.run import RunConfig
from lafs.data.dataset import Dataset
from lafs.data.target import parse_target
from lafs.evaluation.fold import evaluate_fold
from lafs.evaluation.recipe import Recipe
from lafs.evaluation.results import Fold
from lafs.pipeline import jobs, table
from lafs.pipeline.table import StoredTable
from lafs.services.workers import capacity
from lafs.services.workers.pool import WorkerPool, worker_pool

N_ROWS = 200
ORDER = np.random.default_rng(0).permutation(N_ROWS)
FOLD = Fold(0, ORDER[:150], ORDER[150:])


def make_dataset(is_mixed):
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.standard_normal((N_ROWS, 7), dtype=np.float32)).add_prefix("x")
    target = parse_target(features["x5"] + 0.5 * features["x1"] > 0)
    features.loc[::9, "x2"] = np.nan
    if is_mixed:
        features["colour"] = pd.Categorical(rng.choice(["red", "green", None], N_ROWS))
        features["count"] = rng.integers(9, size=N_ROWS)
    return Dataset(features, target, "y", weights=1.0 + np.arange(N_ROWS) % 2)


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(table, "MAX_KEPT_CELLS", 0)
    monkeypatch.setattr(table, "MAX_CELLS_AT_ONCE", 2 * N_ROWS)


@pytest.mark.parametrize("is_mixed", [False, True])
def test_a_part_of_a_snapshot_has_its_rows_and_columns_in_the_order_asked(tmp_path, is_mixed):
    dataset = make_dataset(is_mixed)
    names = dataset.names[:0:-1]
    part = StoredTable.write(dataset, tmp_path).read(FOLD.train, names)
    expected = dataset.take(FOLD.train)
    pd.testing.assert_frame_equal(part.features, expected.features[names])
    np.testing.assert_array_equal(part.target.values, expected.target.values)
    np.testing.assert_array_equal(part.weights, expected.weights)


@pytest.mark.parametrize("is_mixed", [False, True])
@pytest.mark.parametrize("method", ["lgbm-gain", "all"])
def test_a_job_that_reads_only_its_rows_predicts_as_on_the_whole_table(tmp_path, is_mixed, method):
    dataset = make_dataset(is_mixed)
    recipe = Recipe.of(RunConfig(data="table.csv", k=[3]), method)
    stored = StoredTable.write(dataset, tmp_path)
    found = jobs.FoldJob(stored.snapshot, recipe, "", FOLD).run(stored)
    expected = evaluate_fold(dataset, FOLD, recipe)
    np.testing.assert_equal(found.subsets, expected.subsets)
    np.testing.assert_equal(found.predictions, expected.predictions)
    pd.testing.assert_frame_equal(dataset.features, make_dataset(is_mixed).features)


@pytest.mark.parametrize(("room_for", "expected"), [(0.5, 1), (2.5, 2), (9, 4)])
def test_fewer_workers_start_when_memory_is_short_and_it_is_said_once(
    tmp_path, monkeypatch, capsys, room_for, expected
):
    monkeypatch.setattr(capacity, "free_memory", lambda: int(room_for * capacity.WORKER_BYTES))
    recipe = Recipe.of(RunConfig(data="table.csv", k=[3]), "mi")
    job = jobs.Job(StoredTable.write(make_dataset(False), tmp_path).snapshot, recipe, "")
    pool = WorkerPool(tmp_path)
    assert pool.count_workers([job], 4) == pool.count_workers([job], 4) == expected
    assert capsys.readouterr().err.count(f"Starting {expected} of 4 workers") == (expected < 4)


@pytest.mark.parametrize(("max_kept_cells", "n_processes"), [(0, 2), (10 * N_ROWS, 1)])
def test_each_method_gets_a_new_process_only_on_a_large_table(
    tmp_path, monkeypatch, max_kept_cells, n_processes
):
    class ProcessIdJob(jobs.Job):
        def run(self, table):
            return os.getpid()

    monkeypatch.setattr(table, "MAX_KEPT_CELLS", max_kept_cells)
    snapshot = StoredTable.write(make_dataset(False), tmp_path).snapshot
    with worker_pool(tmp_path) as pool:
        ids = [pool.run(ProcessIdJob(snapshot, Recipe(name, [], 0), "")) for name in ("mi", "mi", "all")]
    assert ids[0] == ids[1]
    assert len(set(ids)) == n_processes
