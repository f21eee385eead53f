from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lafs.errors import InputError
from lafs.promotion import rows as rows_module
from lafs.promotion.rows import TrainingRows, hash_keys, hash_rows

NO_ROLES = {"id": None, "group": None, "order_by": None}
NEW = np.arange(150) >= 100


def first_rows(dataset, count=100):
    roles = {key: getattr(dataset, key) for key in ("ids", "groups", "order")}
    kept = {key: values[:count] for key, values in roles.items() if values is not None}
    return replace(
        dataset, features=dataset.features[:count], target=dataset.target.take(slice(count)), **kept
    )


def test_the_hashes_of_the_first_scheme_never_change():
    frame = pd.DataFrame({"a": [1.5, None], "b": ["x", "7"], "c": pd.to_datetime(["2024-01-31", None])})
    assert hash_rows(frame).tolist() == [2810900111556904302, 14180536478109628718]
    assert hash_keys(["A-1"]).tolist() == [7680245424303175113]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([1, 0, 3], [1.0, -0.0, 3.0]),
        ([0.1, None, 1e300], np.array([0.1, np.nan, np.inf], dtype=np.float32)),
        ([7, None, 9], pd.Categorical(["007", None, "9.0"])),
        ([True, False, True], ["Yes", "no", "TRUE"]),
        (pd.to_datetime(["2024-01-31", None, "2024-03-01"]), ["2024-01-31", None, "2024-03-01T00:00"]),
        (pd.Categorical(["b", "a", "c"]), ["B", "a ", "c"]),
    ],
)
def test_a_retyped_column_hashes_the_same(before, after):
    hashes = hash_rows(pd.DataFrame({"a": before, "b": [1, 2, 2]}))
    assert hashes.tolist() == hash_rows(pd.DataFrame({"b": [1, 2, 2], "a": after})).tolist()
    assert len(set(hashes)) == 3


def test_small_whole_numbers_do_not_collide():
    grid = pd.DataFrame(np.indices((12,) * 4).reshape(4, -1).T).add_prefix("x")
    assert len(set(hash_rows(grid))) == len(grid)


def test_only_new_rows_are_unseen_whatever_happens_to_other_columns_and_labels(make_dataset):
    new = make_dataset(150)
    rows = TrainingRows.of(first_rows(new), ["x0", "x1"], NO_ROLES)
    changed = new.features.drop(columns="x5").assign(added=1, x4=new.features["x4"] + 1)
    relabelled = replace(new, features=changed, target=replace(new.target, values=1 - new.target.values))
    np.testing.assert_array_equal(rows.unseen(relabelled, NO_ROLES), NEW)


def test_features_with_few_values_fall_back_on_the_whole_row(make_dataset):
    new = make_dataset(150)
    new.features["x0"] = new.features["x0"] > 0
    rows = TrainingRows.of(first_rows(new), ["x0"], NO_ROLES)
    np.testing.assert_array_equal(rows.unseen(new, NO_ROLES), NEW)
    assert not rows.unseen(replace(new, features=new.features.drop(columns="x5")), NO_ROLES).any()


def test_an_id_recognises_a_row_whose_values_changed(make_dataset):
    roles = NO_ROLES | {"id": "customer"}
    old = replace(make_dataset(100), ids=np.arange(100).astype(str))
    updated = replace(make_dataset(150, seed=1), ids=np.arange(150.0).astype(str))
    np.testing.assert_array_equal(TrainingRows.of(old, ["x0"], roles).unseen(updated, roles), NEW)


@pytest.mark.parametrize("trained_with_groups", [True, False])
def test_a_new_row_of_a_known_group_is_seen(make_dataset, trained_with_groups):
    roles = NO_ROLES | {"group": "patient"}
    new = replace(make_dataset(150), groups=(np.arange(150) % 120).astype(str))
    old = first_rows(new if trained_with_groups else replace(new, groups=None))
    rows = TrainingRows.of(old, ["x0"], roles if trained_with_groups else NO_ROLES)
    assert np.flatnonzero(rows.unseen(new, roles)).tolist() == list(range(100, 120))


def test_with_a_time_column_only_later_rows_are_unseen(make_dataset):
    roles = NO_ROLES | {"order_by": "day"}
    rows = TrainingRows.of(replace(make_dataset(100), order=np.arange(100.0)), ["x0"], roles)
    np.testing.assert_array_equal(
        rows.unseen(replace(make_dataset(150, seed=1), order=np.arange(150.0)), roles), NEW
    )


def test_one_mistyped_time_does_not_make_later_rows_look_old(make_dataset):
    roles = NO_ROLES | {"order_by": "day"}
    new = replace(make_dataset(150), order=np.append(70_000, np.arange(1.0, 150)))
    rows = TrainingRows.of(first_rows(new), ["x0"], roles)
    assert rows.latest == 99
    for stored in (rows, replace(rows, latest=70_000)):
        np.testing.assert_array_equal(stored.unseen(new, roles), NEW)


def test_stored_rows_load_again_unless_their_scheme_is_newer(make_dataset, tmp_path, monkeypatch):
    rows, path = TrainingRows.of(make_dataset(100), ["x0"], NO_ROLES), tmp_path / "rows.npz"
    rows.save(path)
    np.testing.assert_array_equal(TrainingRows.load(path).unseen(make_dataset(150), NO_ROLES), NEW)
    monkeypatch.setattr(rows_module, "SCHEME", 0)
    with pytest.raises(InputError, match="Upgrade"):
        TrainingRows.load(path)
