"""What the checks for subjects, leaks and late labels say of real tables, which mostly have none.

    python benchmarks/false_alarms.py DIR

It reads each Parquet file in or below DIR, whose label is `target`, with the default settings. A table with a
time is read again in that order, and checked for late labels at its end and at 12 earlier times.
"""

import argparse
from pathlib import Path

import numpy as np

from lafs.config.run import RunConfig
from lafs.io.dataset import read_dataset
from lafs.pipeline.intake import propose_roles
from lafs.validation.checks import column_warnings
from lafs.validation.findings import leaking_columns
from lafs.validation.late_labels import check_late_labels
from lafs.validation.profile import profile_columns


def describe(path):
    config = RunConfig(data=str(path))
    dataset = read_dataset(config)
    leaks = leaking_columns(column_warnings(profile_columns(dataset), dataset.target_name))
    parts = [f"likely leaks {sorted(leaks)}"] if leaks else []
    if order_by := propose_roles(config, dataset).get("order_by"):
        dataset = read_dataset(RunConfig(data=str(path), order_by=order_by))
        parts.append(f"ordered by {order_by}")
    if order_by and dataset.target.classes is not None:
        ends = np.quantile(dataset.order, np.linspace(0.4, 1, 13))
        pasts = [dataset.take(np.flatnonzero(dataset.order <= end)) for end in ends]
        *earlier, at_end = (bool(check_late_labels(past, None)) for past in pasts)
        parts.append(f"late labels at the end: {at_end}, and at {sum(earlier)} of 12 earlier times")
    if dataset.groups is not None:
        parts.append(f"{len(set(dataset.groups)):,} groups, by {dataset.proposed.get('group', 'copies')}")
    return "; ".join(parts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for path in sorted(parser.parse_args().folder.rglob("*.parquet")):
        print(f"{path.stem}: {describe(path)}", flush=True)
