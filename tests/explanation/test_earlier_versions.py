from lafs.config.data import DataSettings
from lafs.explanation.earlier_versions import explain_earlier_version
from lafs.io.dataset import read_dataset
from tests.explanation.explaining import planted

NOTES = [
    "Left out the unnamed first column as a saved index (--keep c1 keeps it).",
    "Left out as row ids: 'a', \"o'clock\", 'b, c' and 1,200 more (--keep overrides this).",
    "Left out 'comment': nearly every row has its own text (--keep overrides this).",
    "Left out 'tags': lists and bytes cannot be features.",
    "Left out the row 'Total' below the table.",
]


def explain(names, dataset=None, notes=(), **config):
    return explain_earlier_version(
        features=["up", "down", "plan"],
        method="lafs",
        metric="auc",
        config=config,
        names=names,
        reader_notes=list(notes),
        dataset=dataset,
    )


def test_with_its_table_every_column_gets_a_status():
    dataset = read_dataset(DataSettings(data="frame", target="y", drop=["dropped"]), planted())
    table = explain(dataset.names, dataset, dataset.notes, drop=["dropped"])
    names = {status: {each.name for each in columns} for status, columns in table.by_status().items()}
    assert names["redundant"] == {"up_copy", "up_proxy"}
    assert names["weak"] == {"weak"}
    assert names["excluded"] == {"customer_id", "constant", "dropped"}
    assert table.find("up").q_value < 0.001
    assert table.find("up").drop_loss is None


def test_without_its_table_nothing_is_guessed():
    table = explain(["up", "down", "plan", "other"], notes=NOTES, group="site:prefix", id="up", keep=["up"])
    statuses = {column.name: column.status for column in table.columns}
    assert len(statuses) == len(table.columns)
    assert statuses == {
        **dict.fromkeys(["up", "down", "plan"], "selected"),
        "other": None,
        **dict.fromkeys(["c1", "a", "o'clock", "b, c", "comment", "tags", "site"], "excluded"),
    }
    assert "not in this workspace" in table.notes[1]
    assert table.notes[2:] == [NOTES[1]]
