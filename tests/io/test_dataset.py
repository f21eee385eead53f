import numpy as np
import pandas as pd
import pytest

from lafs.errors import InputError

ROWS = 120
SHUFFLED = np.random.default_rng(0).permutation(ROWS)


def table(**columns):
    return pd.DataFrame({**columns, "x": SHUFFLED / 7, "target": np.arange(ROWS) >= 60}).to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("", np.arange(ROWS)),
        ("Unnamed: 0", np.arange(ROWS) % 60),
        ("Order", np.arange(ROWS) + 1),
        ("n", SHUFFLED + 1),
        ("n", np.delete(np.arange(ROWS + 5), [3, 9, 27, 50, 80])),
        ("id", SHUFFLED**3 + 842302),
        ("tweet_id", SHUFFLED + 10**18),
        ("customerID", [f"{at:04}-X{at}" for at in SHUFFLED]),
        ("name", [f"person {at}" for at in SHUFFLED]),
    ],
)
def test_row_ids_are_left_out_with_a_note_unless_kept(read, name, values):
    dataset = read(table(**{name: values}))
    assert dataset.names == ["x"]
    assert "--keep" in dataset.notes[0]
    assert read(table(**{name: values}), keep=[name or "c1"]).names == [name or "c1", "x"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("dose", np.arange(ROWS) * 0.5),
        ("income", np.sort(SHUFFLED**2 + 900)),
        ("wavelength", np.arange(ROWS) * 2 + 400),
        ("uric acid", SHUFFLED / 3),
        ("store_id", SHUFFLED % 4),
        ("when", pd.date_range("2024-01-01", periods=ROWS)),
    ],
)
def test_measurements_stay_even_when_sorted_and_distinct(read, name, values):
    dataset = read(table(**{name: values}))
    assert (dataset.names, dataset.notes) == ([name, "x"], [])


@pytest.mark.parametrize(
    ("name", "values"), [("PID", 526301100 + SHUFFLED**3), ("year", np.arange(ROWS) + 1900)]
)
def test_a_column_in_doubt_stays_and_is_flagged(read, name, values):
    dataset = read(table(**{name: values}))
    assert dataset.names == [name, "x"]
    assert f"'{name}', which may be a row id" in dataset.notes[0]


def test_a_row_count_is_seen_through_unlabelled_rows(read):
    rows = [f"{at + 1},{at / 7},{'ab'[at % 2] if at % 3 == 0 else ''}\n" for at in range(ROWS)]
    assert read("n,x,y\n" + "".join(rows)).names == ["x"]


def test_a_table_of_ranks_keeps_its_columns(read):
    assert len(read(table(**{f"gene{at}": np.roll(SHUFFLED, at) for at in range(6)})).names) == 7


def test_a_repeating_prefix_is_offered_as_the_group(read):
    content = table(MouseID=[f"{300 + at // 10}_{at % 10}" for at in range(ROWS)])
    assert "12 values" in read(content).notes[1]
    assert "--group 'MouseID:prefix'" in read(content).notes[1]
    grouped = read(content, group="mouseid:prefix")
    assert (grouped.names, grouped.groups[[0, 9, 10]].tolist()) == (["x"], ["300", "300", "301"])


def test_roles_leave_the_features(read):
    content = "key,site,day,w,a,b,y\n007,1.0,1970-01-02,2,1,5,0\n8,2.0,1970-01-03,0.5,3,6,1\n"
    dataset = read(content, id="KEY", group="site", order_by="day", weight="w", drop="b")
    assert dataset.names == ["a"]
    assert (dataset.ids.tolist(), dataset.groups.tolist()) == (["007", "8"], ["1", "2"])
    assert (dataset.order.tolist(), dataset.weights.tolist()) == ([86400, 172800], [2, 0.5])


def test_rows_without_a_label_are_dropped_and_counted(read):
    dataset = read("a,target\n1,0\n2,\n3,?\n,\n4,1\n5,unknown\n")
    assert dataset.features["a"].tolist() == [1, 4]
    assert dataset.target.classes.tolist() == [0, 1]
    assert dataset.notes == ["Dropped 3 rows with no value in 'target'."]


def test_labels_keep_the_users_spelling(read):
    content = "a,target\n1,Mild\n2,mild \n3,None\n4,Mild\n"
    assert read(content).target.classes.tolist() == ["Mild", "None"]
    assert read(content, types="target=category").target.classes.tolist() == ["Mild", "None", "mild"]
    assert read("a,target\n1,01\n2,02\n3,01\n").target.classes.tolist() == ["01", "02"]


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        ("Time,Event", {}),
        ("days,died", {"time": "days", "event": "died"}),
        ("days,died", {"target": "days", "event": "died"}),
        ("days,died", {"time": "days", "target": "died"}),
    ],
)
def test_survival(read, header, flags):
    dataset = read(f"a,{header}\n1,5,yes\n2,7.5,No\n3,,yes\n", **flags)
    assert dataset.names == ["a"]
    assert (dataset.target.values.tolist(), dataset.target.event.tolist()) == ([5, 7.5], [True, False])


@pytest.mark.parametrize("labels", ["sick\nyes\nno\nno\n", "id,sick\nc,no\nz,yes\na,yes\nb,no\n"])
def test_labels_from_a_second_file_pair_by_position_or_id(read, save, labels):
    dataset = read("id,a\na,1.5\nb,2\nc,3\n", labels=save(labels, "labels.csv"))
    assert (dataset.names, dataset.target.values.tolist()) == (["a"], [1, 0, 0])


def test_data_and_labels_without_headers(read, save):
    dataset = read("5 1 7 \n3 2 1 \n4 4 9 \n", "x.data", labels=save("-1\n1\n-1\n", "x.labels"))
    assert (dataset.names, dataset.target.values.tolist()) == (["c1", "c2", "c3"], [0, 1, 0])
    with pytest.raises(InputError, match="3 rows but the labels have 2"):
        read("5 1 7\n3 2 1\n4 4 9\n", labels=save("-1\n1\n", "x.labels"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({}, "--target, or for survival with --time and --event"),
        ({"target": "chrun"}, "Did you mean 'churn'"),
        ({"target": "AB"}, "could be 'ab', 'Ab'"),
        ({"target": "churn", "drop": "nope"}, "no column 'nope'"),
        ({"target": "churn", "drop": "ab,Ab,g"}, "No column is left"),
        ({"target": "churn", "keep": "churn"}, "cannot be kept"),
        ({"target": "churn", "group": "churn"}, "is the target"),
        ({"target": "churn", "group": "g"}, "data row 2"),
        ({"target": "churn", "weight": "Ab"}, "0 or more"),
        ({"target": "churn", "order_by": "g"}, "dates or numbers"),
        ({"target": "churn", "task": "regression"}, "'yes' in column 'churn'"),
    ],
)
def test_mistakes_name_their_cause(read, flags, message):
    with pytest.raises(InputError, match=message):
        read("ab,Ab,g,churn\n1,2,u,yes\n3,-4,,no\n5,6,v,no\n", **flags)


@pytest.mark.parametrize("flags", [{}, {"id": "customer_id"}, {"target": "sick"}])
@pytest.mark.parametrize(
    ("keys", "labels"),
    [
        (["a", "b", "c"], "customer,sick\nc,no\na,yes\nb,no\n"),
        (["a", "b", "c"], ",sick\nc,no\na,yes\nb,no\n"),
        (["a", "b", "c"], ",customer,sick\n0,c,no\n1,a,yes\n2,b,no\n"),
        (["007", "008", "009"], "customer,sick\n9.0,no\n7.0,yes\n8.0,no\n"),
        (["1", "2", "3"], ",sick\n0,yes\n1,no\n2,no\n"),
    ],
)
def test_labels_pair_by_a_key_of_another_name(read, save, keys, labels, flags):
    content = "customer_id,a\n" + "".join(f"{key},{at}.5\n" for at, key in enumerate(keys))
    assert read(content, labels=save(labels, "labels.csv"), **flags).target.values.tolist() == [1, 0, 0]


def test_labels_pair_by_a_shared_key_that_is_not_the_id(read, save):
    labels = save("ticket,sick\nq,no\np,yes\n", "labels.csv")
    assert read("id,ticket,a\nu,p,1.5\nv,q,2\n", labels=labels, id="id").target.values.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("customer,sick\nC3,no\nC1,yes\nC2,no\n", "values of 'customer' do not match"),
        ("customer,sick\n3,no\n1,yes\n1,no\n", "values repeat in the labels"),
        ("n,sick\n1,no\n2,yes\n3,no\n", "perhaps by chance"),
    ],
)
def test_labels_with_a_doubtful_key_are_refused(read, save, labels, message):
    with pytest.raises(InputError, match=message):
        read("key,a\n3,1.5\n1,2\n2,3\n", labels=save(labels, "labels.csv"), id="key", target="sick")
