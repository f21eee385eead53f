import os
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from lafs.config.data import DataSettings
from lafs.data.digest import table_digest
from lafs.errors import InputError
from lafs.io import limits
from lafs.io.dataset import read_for_selection, read_labelled
from lafs.io.formats import columnar, delimited
from tests.io.tall_table import loans


def sampled(data, sample=1000, **settings):
    frame = data if isinstance(data, pd.DataFrame) else None
    return read_labelled(
        DataSettings(data=str(data) if frame is None else "x", sample=sample, **settings), frame
    )


def write_parts(table, folder, n_parts):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(table)), n_parts)):
        table.iloc[rows].to_parquet(folder / f"part-{number:02}.parquet", index=False)
    return folder


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_rare_class_is_topped_up_and_weighted_back(tmp_path, is_sorted):
    table = loans().sort_values("target", kind="stable") if is_sorted else loans()
    dataset = sampled(write_parts(table, tmp_path / "parts", 12)).dataset
    is_bad = dataset.target.classes[dataset.target.values] == "bad"
    assert 900 < len(dataset) < 1100 and dataset.table_rows == 12_000
    assert 0.2 < is_bad.mean() < 0.3
    assert np.average(is_bad, weights=dataset.weights) == pytest.approx((table["target"] == "bad").mean())
    uniform = dataset.uniform()
    assert uniform.weights is None and np.mean(uniform.target.values == 0) < 0.06
    assert f"a sample of {len(dataset):,} of the 12,000 rows, with more rows of 'bad'" in dataset.notes[-1]
    months = dataset.features["day"].dt.month
    assert np.bincount(months, dataset.stands_for)[1:8] == pytest.approx(1525, rel=0.3)


def test_a_short_table_is_read_as_it_is_without_a_sample():
    table = loans(800)
    read = sampled(table)
    assert read.whole is None and read.dataset.sample is None and read.dataset.weights is None
    assert table_digest(read.dataset) == table_digest(sampled(table, "all").dataset)


def test_each_format_and_cut_gives_the_same_rows(tmp_path, monkeypatch):
    table = loans(40_000)
    table.to_csv(tmp_path / "t.csv", index=False)
    expected = sampled(table).dataset
    monkeypatch.setattr(delimited, "MAX_HELD_BYTES", 0)
    monkeypatch.setattr("lafs.io.formats.arrow_csv.MIN_BLOCK_CHARACTERS", 100_000)
    parts = [sampled(write_parts(table, tmp_path / f"in{n}", n)).dataset for n in (1, 7)]
    for dataset in [*parts, sampled(tmp_path / "t.csv").dataset]:
        pd.testing.assert_frame_equal(dataset.features, expected.features)
        np.testing.assert_allclose(dataset.weights, expected.weights)
    assert table_digest(parts[0]) == table_digest(parts[1])


@pytest.mark.parametrize(("column", "value"), [("x2", 9.0), ("rate", "1.0%"), ("day", pd.Timestamp("2020"))])
def test_the_digest_covers_the_rows_outside_the_sample(column, value):
    table = loans().assign(loaded=1)
    before = sampled(table, drop=["loaded"])
    assert table_digest(sampled(table.assign(loaded=2), drop=["loaded"]).dataset) == table_digest(
        before.dataset
    )
    table.loc[np.setdiff1d(np.arange(100), before.rows)[0], column] = value
    after = sampled(table, drop=["loaded"]).dataset
    pd.testing.assert_frame_equal(after.features, before.dataset.features)
    assert table_digest(after) != table_digest(before.dataset)


def test_a_taller_export_samples_no_old_row_that_the_earlier_one_left_out():
    earlier, later = sampled(loans()).rows, sampled(loans(13_000)).rows
    assert set(later[later < 12_000]) <= set(earlier) and (later >= 12_000).sum() > 40


@pytest.mark.parametrize("settings", [{}, {"group": "customer_id"}, {"drop": ["customer_id"]}])
def test_a_subjects_rows_come_together_from_anywhere_in_the_table(tmp_path, settings):
    table = loans().assign(customer_id=np.arange(12_000) % 3000 + 10**6)
    dataset = sampled(write_parts(table, tmp_path / "parts", 5), **settings).dataset
    assert "customer_id" not in dataset.names
    assert set(pd.Series(dataset.uniform().groups).value_counts()) == {4}


def test_large_groups_and_placeholders_do_not_fill_the_sample():
    machines = sampled(loans().assign(machine=np.arange(12_000) // 400), group="machine").dataset
    assert len(set(machines.groups)) == 30 and 850 < len(machines) < 1150
    customers = np.where(np.arange(12_000) % 3, [f"c{row // 3}" for row in range(12_000)], "guest")
    read = sampled(loans().assign(customer=customers))
    assert np.average(read.rows % 3 == 0, weights=read.dataset.weights) == pytest.approx(1 / 3, abs=0.06)


@pytest.mark.parametrize("name", ["serial", "n"])
def test_a_row_counter_is_left_out_of_a_sample_too(name):
    assert name not in sampled(loans().assign(**{name: np.arange(12_000) + 1001})).dataset.names


@pytest.mark.parametrize("kind", ["classes", "response", "survival"])
def test_all_rows_are_read_again_as_if_they_had_never_been_sampled(tmp_path, kind):
    table = loans().assign(w=lambda t: t["x2"].abs(), customer_id=np.arange(12_000) // 2)
    settings = {"order_by": "day", "label_delay": "20d", "weight": "w"}
    if kind == "classes":
        table.loc[table["x2"] > 2, "target"] = "Good"
        table.loc[table["x2"] < -2, "target"] = None
    elif kind == "response":
        table["target"] = (table["x0"] + table["x2"]).mask(table["x2"] > 2)
    else:
        table["event"] = np.where(table.pop("target") == "bad", "dead", "alive")
        table["time"] = np.exp(table["x0"]).round(3)
    table.loc[7, "owner"], table.loc[9, "grade"] = None, "Z"
    table.to_csv(tmp_path / "t.csv", index=False)
    read, expected = (
        sampled(tmp_path / "t.csv", **settings),
        sampled(tmp_path / "t.csv", "all", **settings).dataset,
    )
    names = ["rate", "x1", "grade", "owner"]
    whole = read.whole.read(names)
    assert read.dataset.table_rows == len(whole) == len(expected)
    pd.testing.assert_frame_equal(whole.features, expected.features[names], check_categorical=False)
    for role in {"values", "event", "order", "weights"} & expected.roles.keys():
        np.testing.assert_array_equal(whole.roles[role], expected.roles[role])
    np.testing.assert_array_equal(pd.factorize(whole.groups)[0], pd.factorize(expected.groups)[0])
    assert [note for note in read.dataset.notes if "Dropped" in note] == [
        note for note in expected.notes if "Dropped" in note
    ]


def test_a_bad_cell_outside_the_sample_is_named_by_its_row():
    table = loans()
    row = np.setdiff1d(np.arange(5000, 5100), sampled(table).rows)[0]
    table.loc[row, "x0"] = np.inf
    with pytest.raises(InputError, match=f"'x0' holds infinity in data row {row + 1:,}"):
        sampled(table).whole.read(["x0"])


def test_fewer_rows_than_all_keep_the_share_of_each_class():
    table = loans()
    rows = sampled(table).whole.read(["x0"], max_rows=3000)
    assert 2800 < len(rows) < 3200
    share = np.average(rows.target.values == 0, weights=rows.weights)
    assert share == pytest.approx((table["target"] == "bad").mean(), rel=0.1)


def test_rows_without_a_label_take_no_room_in_the_sample():
    table = loans()
    table.loc[table.index % 20 > 0, "target"] = None
    read = sampled(table)
    assert len(read.dataset) == 600 and read.whole is None
    assert "Dropped 11,400 rows with no value in 'target'." in read.dataset.notes
    with pytest.raises(InputError, match="No row has a value in 'target'"):
        sampled(table.assign(target=None))


def test_labels_from_a_second_file_are_paired_before_the_draw(tmp_path):
    table = loans().assign(loan_id=np.arange(12_000) + 10**6)
    table.drop(columns="target").to_csv(tmp_path / "t.csv", index=False)
    table[["loan_id", "target"]].sample(frac=1, random_state=0).to_csv(tmp_path / "y.csv", index=False)
    read = sampled(tmp_path / "t.csv", labels=str(tmp_path / "y.csv"))
    assert (read.dataset.target.classes[read.dataset.target.values] == table["target"][read.rows]).all()
    assert len(read.dataset) < 1100 and len(read.whole.read(["x0"])) == 12_000


def test_a_pipe_can_be_read_again(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_text, args=[loans().to_csv(index=False)])
    writer.start()
    read = sampled(tmp_path / "pipe")
    writer.join()
    assert len(read.whole.read(["x0"])) == 12_000


def test_a_sparse_matrix_is_sampled_by_the_same_rows(tmp_path):
    X = np.random.default_rng(0).normal(size=(3000, 4)).round(2)
    dump_svmlight_file(X, X[:, 0] > 1.5, str(tmp_path / "t.svm"))
    table = read_for_selection(DataSettings(data=str(tmp_path / "t.svm"), sample=500))
    assert 400 < table.X.shape[0] < 600 and table.dataset.table_rows == 3000
    np.testing.assert_array_equal(table.X[:, 0].toarray()[:, 0] > 1.5, table.dataset.target.values)


def test_all_rows_that_cannot_fit_are_refused_before_any_is_read(tmp_path, monkeypatch):
    folder = write_parts(loans(), tmp_path / "parts", 12)
    monkeypatch.setattr(limits, "free_memory", lambda: limits.BYTES_PER_CELL * 8 * 3000)
    assert sampled(folder).dataset.table_rows == 12_000
    monkeypatch.setattr(columnar, "_parquet_tables", None)
    with pytest.raises(
        InputError, match=r"about 1[12],\d{3} rows of 8 columns.* GB of memory.* Set sample to auto"
    ):
        sampled(folder, "all")


@pytest.mark.parametrize("sample", [0, 99, 0.5, "half", True, "inf"])
def test_a_sample_that_is_no_number_of_rows_is_refused(sample):
    with pytest.raises(ValueError, match="auto, all, or a whole number"):
        DataSettings(data="x", sample=sample)


def test_a_response_that_is_mostly_zero_is_not_taken_for_classes():
    table = loans().assign(target=0)
    table.loc[::100, "target"] = np.arange(120) * 7
    read = sampled(table)
    assert read.dataset.target.task == "regression"
    assert read.whole.read(["x0"]).target.values.sum() == table["target"].sum()


def test_a_column_that_only_later_files_have_can_be_dropped_or_kept(tmp_path):
    folder = write_parts(loans(), tmp_path / "parts", 3)
    loans(2000, seed=1).assign(exported="today", fee=1.5).to_parquet(folder / "part-99.parquet")
    read = sampled(folder, drop=["exported"], keep=["fee"])
    assert "exported" not in read.dataset.names
    assert read.whole.read(["fee"]).features["fee"].count() == 2000


def test_a_value_of_another_type_outside_the_sample_names_the_remedy():
    table = loans().assign(level=(np.arange(12_000) % 5).astype(str))
    table.loc[np.setdiff1d(np.arange(100), sampled(table).rows)[0], "level"] = "X"
    with pytest.raises(InputError, match=r"'X' in column 'level'.* taken from the sample.* --types"):
        sampled(table).whole.read(["level"])
    assert "X" in sampled(table, types={"level": "category"}).whole.read(["level"]).features["level"].tolist()
