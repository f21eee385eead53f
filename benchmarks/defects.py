"""How often the check of a model's input stops honest rows, and how often it stops broken ones.

    python benchmarks/defects.py DIR [--without-stretches] [--verbose]

DIR holds Parquet tables whose label is `target`, and DIR/timed those with a `time`. Each model is a small
LightGBM on its 8 strongest columns. A timed table is cut into ten blocks. A model of the first 3 to 9 gets
the next block, whole and in batches of 30 and 150 rows. Any other table is halved at random, and the second
half is scored whole, by category, and from both ends of each sorted feature. So are nine tenths of a large
table, by a model of the rest. Accidents hit the two strongest features of the right type.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

from lafs.monitoring.defects import find_defects
from lafs.monitoring.stored import (
    dump_input_profile,
    dump_table_profile,
    load_input_profile,
    load_table_profile,
    with_table_profile,
)
from lafs.monitoring.stretches import profile_in_order

MAX_ROWS, MAX_COLUMNS, K = 12_000, 130, 8
NUMBER_ACCIDENTS = {
    "zeros": lambda x: x * 0,
    "-999": lambda x: x * 0 - 999,
    "the mean": lambda x: x * 0 + x.mean(),
    "the median": lambda x: x * 0 + x.median(),
    "emptied": lambda x: x * np.nan,
    "x100": lambda x: x * 100,
    "/100": lambda x: x / 100,
    "x1000": lambda x: x * 1000,
    "x12": lambda x: x * 12,
    "x2.2": lambda x: x * 2.2,
    "Fahrenheit": lambda x: x * 1.8 + 32,
}
TEXT_ACCIDENTS = {"recoded": lambda x: "code " + x.astype(str)}


class Model:
    def __init__(self, past, has_stretches):
        table = past.drop(columns=["target", "time"], errors="ignore")
        is_number = pd.api.types.is_numeric_dtype(past.target)
        self.target = past.target if is_number else past.target == past.target.mode()[0]
        self.dtypes = table.dtypes
        gains = self.fit(table).feature_importance("gain")
        self.features = table.columns[np.argsort(-gains)[:K]].tolist()
        self.booster = self.fit(table[self.features])
        profiles = profile_in_order(table[self.features])
        self.profiles = {name: each.for_model(list(each.categories)) for name, each in profiles.items()}
        if not has_stretches:
            self.profiles = as_stored_earlier(self.profiles)

    def matrix(self, rows):
        columns = [
            self.dtypes[name].categories.get_indexer(rows[name])
            if self.dtypes[name] == "category"
            else rows[name]
            for name in rows
        ]
        return np.array(columns, float).T

    def fit(self, table):
        texts = np.flatnonzero(table.dtypes == "category").tolist()
        rows = lightgbm.Dataset(self.matrix(table), self.target.astype(float), categorical_feature=texts)
        return lightgbm.train(
            {"num_leaves": 8, "learning_rate": 0.2, "verbose": -1, "num_threads": 1}, rows, 25
        )

    def scores(self, rows):
        return self.booster.predict(self.matrix(rows[self.features]), num_threads=1)


def as_stored_earlier(profiles):
    stored = dump_input_profile(profiles)
    for facts in stored["columns"].values():
        for key in ("quantiles", "categories", "stretches", "persistence"):
            del facts[key]
    table = load_table_profile(dump_table_profile(profiles))
    loaded = load_input_profile(stored, {name: each.kind for name, each in profiles.items()})
    return {
        name: with_table_profile(each, table[name]).for_model(list(profiles[name].categories))
        for name, each in loaded.items()
    }


def read(path):
    table = pd.read_parquet(path)
    table = table.sample(min(MAX_ROWS, len(table)), random_state=1).sort_index().reset_index(drop=True)
    texts = table.select_dtypes(exclude=["number", "bool", "datetime"]).columns.difference(["target"])
    dates = table.select_dtypes("datetime").columns
    return table.drop(columns=dates).astype(dict.fromkeys(texts, "category"))


def segments(model, rows):
    yield rows
    for name in model.features:
        ordered = rows.dropna(subset=name).sort_values(name)
        yield from (part for size in (50, len(rows) // 5) for part in (ordered[:size], ordered[-size:]))
    for name in rows.select_dtypes("category").columns[:8]:
        yield from (rows[rows[name] == value] for value in rows[name].value_counts().index[:4])


def accidents(model, rows):
    """Yield those that move the mean prediction of a row by at least a quarter of the predictions' spread."""
    rows = rows[model.features]
    clean = model.scores(rows)
    texts = [name for name in model.features if rows[name].dtype == "category"]
    numbers = [name for name in model.features if name not in texts and rows[name].dtype != bool]
    for names, kinds in ((numbers, NUMBER_ACCIDENTS), (texts, TEXT_ACCIDENTS)):
        for name, kind, share in ((n, k, s) for n in names[:2] for k in kinds for s in (1, 0.6, 0.3)):
            column = rows[name].astype(object if name in texts else float)
            is_hit = np.arange(len(rows)) >= (1 - share) * len(rows)
            broken = rows.assign(**{name: column.mask(is_hit, kinds[kind](column))})
            if np.abs(model.scores(broken) - clean).mean() >= np.abs(clean - clean.mean()).mean() / 4:
                yield f"{kind} in {share:.0%}", name, broken


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--without-stretches", action="store_true", help="as for a version of release e38b809"
    )
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    stops = defaultdict(list)

    def check(case, table_name, model, rows, broken=None, **options):
        defects = find_defects(model, model.profiles, rows, **options)
        stops[case].append(bool(defects))
        if args.verbose and bool(defects) != bool(broken):
            print(case, table_name, len(rows), broken or defects[0].message, sep=" | ")

    for path in sorted((args.folder / "timed").glob("*.parquet")):
        table = read(path)
        block = len(table) // 10
        for end in range(3 * block, 10 * block, block):
            model, new = Model(table[:end], not args.without_stretches), table[end : end + block]
            for size in (block, 150, 30):
                for start in range(0, block - size + 1, max(size, 120)):
                    case = f"honest: {'a block' if size == block else f'{size} rows'}"
                    check(case, path.stem, model, new[start : start + size])
                    check(
                        f"{case}, at the gate",
                        path.stem,
                        model,
                        new[start : start + size],
                        may_be_segment=False,
                    )
            check("honest: the last block", path.stem, model, table[-block:])
            if end == 6 * block:
                for case, name, broken in accidents(model, new):
                    check(case, path.stem, model, broken, name)
    for path in sorted(args.folder.glob("*.parquet")):
        table = read(path) if path.stat().st_size < 2e6 else pd.DataFrame()
        if "target" in table and table.shape[1] <= MAX_COLUMNS and len(table) >= 1000:
            past = table.sample(frac=0.5, random_state=0)
            model, new = Model(past, not args.without_stretches), table.drop(past.index)[:3000]
            for rows in segments(model, new):
                check("honest: a segment", path.stem, model, rows)
            for case, name, broken in accidents(model, new):
                check(case, path.stem, model, broken, name)
            if len(table) >= 4000:
                past = table.sample(frac=0.1, random_state=0)
                model = Model(past, not args.without_stretches)
                for rows in segments(model, table.drop(past.index)):
                    check("honest: a segment of a larger table", path.stem, model, rows)
    for case, stopped in sorted(stops.items()):
        print(f"{case}: {sum(stopped)} of {len(stopped)} stopped")


if __name__ == "__main__":
    main()
