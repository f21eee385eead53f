from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lafs import InputError
from lafs.data.dataset import Dataset
from lafs.data.schema import TableSchema
from lafs.data.target import parse_target
from lafs.evaluation.recipe import Recipe
from lafs.evaluation.results import Fold, FoldResult
from lafs.io.atomic import atomic_write
from lafs.pipeline.jobs import AssociationJob, FoldJob, SelectionJob
from lafs.pipeline.table import Snapshot
from lafs.services.workspace.cache import cache_key, load_result, save_result
from lafs.services.workspace.snapshots import store_table

SCHEMA = TableSchema.from_json({"version": 1, "decimal": ","})
FEATURES = pd.DataFrame(
    {
        "small": np.array([1, 2, 3, 200], np.uint8),
        "gaps": np.array([0.5, np.nan, 2, 3], np.float32),
        "flag": [True, False, True, True],
        "maybe": pd.array([True, None, False, True], "boolean"),
        "when": pd.to_datetime(["2020-01-01", None, "2021-01-01", "2022-01-01"]),
        "values": pd.Categorical(["b", None, "ä", "b"]),
    }
)
TARGETS = [
    parse_target(["x", "y", "x", "y"]),
    parse_target([True, False, True, False]),
    parse_target([0.5, 1.5, 2.5, 3.25]),
    parse_target(pd.DataFrame({"time": [1.0, 2, 3, 4], "event": [1, 0, 1, 1]})),
]


@pytest.mark.parametrize("target", TARGETS)
def test_a_snapshot_gives_back_the_same_table(workspace, target):
    groups, weights = np.array(list("aabb")), np.arange(4.0)
    stored = Dataset(FEATURES, target, "y", groups=groups, weights=weights, notes=["n"], schema=SCHEMA)
    loaded = store_table(stored).read()
    pd.testing.assert_frame_equal(loaded.features, FEATURES)
    for field in ("task", "values", "classes", "event"):
        np.testing.assert_array_equal(getattr(loaded.target, field), getattr(target, field))
    assert (list(loaded.groups), list(loaded.weights), loaded.order) == (list(groups), list(weights), None)
    assert (loaded.notes, loaded.schema) == (["n"], SCHEMA)


def test_the_digest_follows_the_values_alone(workspace):
    dataset = Dataset(FEATURES, TARGETS[0], "y")
    assert (
        store_table(replace(dataset, notes=["other"])).snapshot.digest == store_table(dataset).snapshot.digest
    )
    changed = [
        replace(dataset, features=FEATURES.assign(small=[1, 2, 3, 4])),
        replace(dataset, features=FEATURES.rename(columns={"gaps": "holes"})),
        replace(dataset, target=parse_target(["y", "x", "x", "y"])),
        replace(dataset, weights=np.arange(4.0)),
    ]
    assert len({store_table(each).snapshot.digest for each in [dataset, *changed]}) == 5


def test_a_jobs_key_follows_data_recipe_and_fold():
    job = FoldJob(
        Snapshot(digest="a", file="f"), Recipe("mi", [2]), "", Fold(0, np.arange(3), np.arange(3, 6))
    )
    on_all_rows = SelectionJob(job.snapshot, job.recipe, "", None)
    others = [
        replace(job, snapshot=Snapshot(digest="b", file="f")),
        replace(job, recipe=Recipe("mi", [2], seed=1)),
        replace(job, recipe=Recipe("mrmr", [2])),
        replace(job, fold=Fold(0, np.arange(4), np.arange(4, 6))),
        replace(job, without=["x"]),
        on_all_rows,
        AssociationJob(job.snapshot, job.recipe, ""),
    ]
    assert len({cache_key(each) for each in [job, *others]}) == 8
    assert cache_key(replace(on_all_rows, threads=8, time_limit=1)) == cache_key(on_all_rows)


def test_a_damaged_cache_entry_is_a_miss_and_never_a_wrong_result(workspace):
    result = FoldResult(np.arange(3.0), {2: np.array([1, 0])}, {2: np.eye(2)}, {2: 0.5}, {2: 0.25})
    save_result("key", result)
    assert repr(load_result("key", FoldResult)) == repr(result)
    (path,) = workspace.cache.iterdir()
    whole = path.read_bytes()
    for position in range(0, len(whole), 3):
        flipped = whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :]
        for damaged in (whole[:position], flipped):
            path.write_bytes(damaged)
            assert repr(load_result("key", FoldResult)) in ("None", repr(result))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), atomic_write(path) as scratch:
        scratch.write_text("half")
        raise OSError("full")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("file", "old")]


def test_a_newer_workspace_is_refused(workspace):
    (workspace.home / "workspace.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="newer LAFS"):
        workspace.prepare()
