"""Random tables, written in random forms, read back equal."""

import csv
import gzip
import io
import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lafs.config.data import DataSettings
from lafs.io import limits
from lafs.io.dataset import read_dataset
from lafs.io.formats import arrow_csv
from lafs.io.notes import Notes

WORDS = ["Köln", "New York", "a,b", "x;y", 'say "hi"', "p|q", "naïve", "it's", "B2"]
NAMES = ["size", "größe", "a b", "x,1", "Rate (%)", "q;r", "2019", "V-9", "€"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y/%m/%d %H:%M"]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_table(rng):
    rows = int(rng.integers(6, 150))
    makers = [
        lambda: rng.normal(0, 10.0 ** rng.integers(0, 7), rows).round(2),
        lambda: rng.integers(-3, 4, rows) * 700.0,
        lambda: rng.choice(rng.choice(WORDS, 3, replace=False), rows),
        lambda: (
            pd.Timestamp("2024-01-20")
            + pd.to_timedelta(rng.integers(0, 400, rows) * (np.arange(rows) > 0), "D")
        ),
    ]
    frame = pd.DataFrame(
        {str(name): pick(rng, makers)() for name in rng.permutation(NAMES)[: rng.integers(7)]}
    )
    frame.insert(0, "level", rng.integers(0, 50, rows) + 0.25)  # shows the decimal mark
    is_missing = (rng.random(frame.shape) < pick(rng, [0, 0.1, 0.3])) & (np.arange(rows) > 1)[:, None]
    return frame.mask(is_missing).assign(outcome=np.resize(["yes", "no"], rows))


def random_form(rng, frame):
    separator, header = pick(rng, ",;\t|"), rng.random() < 0.8
    marks = pick(rng, [("", "."), (",", "."), ("", ","), (".", ","), ("\u00a0", ",")])
    sign, date, missing = pick(rng, ["", "", "€"]), pick(rng, DATES), pick(rng, ["", "?", "NA", "null", " "])

    def spell(cell):
        if pd.isna(cell):
            return missing
        if isinstance(cell, float):
            return f"{cell:,.{2 if cell % 1 else 0}f}{sign}".translate(dict(zip(b",.", marks, strict=True)))
        return cell if isinstance(cell, str) else cell.strftime(date)

    rows = [list(frame.columns)] * header + [[spell(cell) for cell in row] for row in frame.to_numpy(object)]
    if rng.random() < 0.3:
        rows = [[*row, ""] for row in rows]
    if rng.random() < 0.3:
        rows.insert(rng.integers(2, len(rows)), [])
    if rng.random() < 0.3:
        rows = [
            ["Quarterly export", *[""] * pick(rng, [0, len(rows[0]) - 1])],
            *[[]] * rng.integers(2),
            *rows,
        ]
    text, quoting = io.StringIO(), pick(rng, [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(
        text, delimiter=separator, quoting=quoting, lineterminator=pick(rng, ["\n", "\r\n", "\r"])
    ).writerows(rows)
    content = text.getvalue().encode(pick(rng, ["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(content) if rng.random() < 0.2 else content, header


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


@pytest.mark.parametrize("seed", range(int(os.environ.get("ROUND_TRIPS", 150))))
def test_round_trip(read, read_again, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(arrow_csv, "MIN_BYTES_TO_PARSE_NUMBERS", seed % 2 << 20)  # both ways to read numbers
    rng = np.random.default_rng(seed)
    frame = random_table(rng)
    content, header = random_form(rng, frame)
    dataset = read(content, target="OUTCOME" if header else None)
    expected = frame.drop(columns="outcome")
    assert dataset.names == [name if header else f"c{at + 1}" for at, name in enumerate(expected)]
    assert cells(dataset.features) == cells(expected)
    assert dataset.target.classes[dataset.target.values].tolist() == frame["outcome"].tolist()

    assert cells(read_again(dataset, tmp_path / "table.csv")) == cells(expected)


def write_export(rng, frame, path):
    """One part of a table, with the rows and columns that exports add. Returns the captions added."""
    header = ["key", *(pick(rng, [str.upper, str])(name) if name.isascii() else name for name in frame)]
    rows = [["k", *("" if pd.isna(cell) else cell for cell in row)] for row in frame.to_numpy(object)]
    for _ in range(rng.integers(3)):
        rows.insert(rng.integers(3, len(rows)), pick(rng, [header, [], [""] * len(header)]))
    footers = {"Total": ["Total", 12.5, *[""] * (len(header) - 2)], "7 rows selected": ["7 rows selected"]}
    captions = [caption for caption in footers if rng.random() < 0.5]
    rows = [header, *rows, *(footers[caption] for caption in captions)]
    padding = [""] * rng.integers(3)
    text = io.StringIO()
    csv.writer(text, delimiter=pick(rng, ",;\t")).writerows(row and [*row, *padding] for row in rows)
    path.write_bytes(text.getvalue().encode(pick(rng, ["utf-8", "utf-16", "cp1252"])))
    return captions


@pytest.mark.parametrize("seed", range(int(os.environ.get("ROUND_TRIPS", 60))))
def test_whatever_training_reads_prediction_reads_to_the_same_values(read_again, tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(arrow_csv, "MIN_BYTES_TO_PARSE_NUMBERS", pick(rng, [0, 1 << 20]))
    monkeypatch.setattr(arrow_csv, "MIN_BLOCK_CHARACTERS", pick(rng, [50, 500, 1 << 20]))
    monkeypatch.setattr(arrow_csv, "BLOCK_CHARACTERS_PER_COLUMN", 1)
    monkeypatch.setattr(limits, "BATCH_CELLS", 1)
    frame = random_table(rng).assign(flag=lambda rows: rng.choice([True, False, None], len(rows)))
    parts, captions = [], []
    for number in range(rng.integers(1, 4)):
        lacks_a_column = number > 0 and rng.random() < 0.5
        parts.append(frame.drop(columns="flag") if lacks_a_column else frame)
        if rng.random() < 0.25:
            parts[-1].assign(key="k").to_parquet(tmp_path / f"{number}.parquet")
        else:
            captions += write_export(rng, parts[-1], tmp_path / f"{number}.csv")

    dataset = read_dataset(DataSettings(data=tmp_path, target="outcome", drop="key"))
    assert cells(dataset.features) == cells(pd.concat(parts).drop(columns="outcome"))

    # A model needs only some of the columns. Training drops the empty rows, for want of a label.
    columns = [name for name in dataset.names if rng.random() < 0.7]
    dataset = replace(dataset, schema=with_label(dataset.schema))
    notes = Notes()
    again = read_again(dataset, tmp_path, columns=[*columns, "outcome"], notes=notes)
    assert again[again["outcome"].isna()].isna().all(axis=None)
    assert cells(again.dropna(subset="outcome")[columns]) == cells(dataset.features[columns])
    assert all(caption in " ".join(notes.to_list()) for caption in captions)


def with_label(schema):
    return replace(schema, column_types={**schema.column_types, "outcome": "category"})
