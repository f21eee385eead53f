import json

import numpy as np
import pytest

from lafs.errors import InputError
from lafs.io import limits
from lafs.pipeline.intake import load_run_config, read_and_plan
from lafs.services.expectations import rules
from tests.io.tall_table import loans

RULES = [
    {"column": "X0", "max": 8},
    {"column": "grade", "values": list("ABCDE")},
    {"column": "owner", "max_missing": 0},
    {"column": "target", "values": ["good", "bad"]},
    {"column": "absent", "min": 0},
]
SUITE = [
    ("expect_table_row_count_to_equal", {"value": 12_000}),
    ("expect_table_column_count_to_equal", {"value": 8}),
    ("expect_column_max_to_be_between", {"column": "x0", "max_value": 8}),
    ("expect_column_pair_values_a_to_be_greater_than_b", {"column_A": "rate", "column_B": "x2"}),
]


def check(table, sample, folder):
    suite = {"name": "mine", "expectations": [{"type": kind, "kwargs": kwargs} for kind, kwargs in SUITE]}
    (folder / "suite.json").write_text(json.dumps(suite))
    config = load_run_config(table, {"sample": sample, "rules": RULES, "suite": folder / "suite.json"})
    plan = read_and_plan(config, table)
    found = filter(None, rules.check_rules(plan.config, plan.dataset, plan.whole))
    return plan.dataset, sorted(finding.message for finding in found)


@pytest.mark.parametrize("cells", [12_000, 10**6])
def test_rules_and_suites_see_the_rows_outside_the_sample(tmp_path, monkeypatch, cells):
    monkeypatch.setattr(rules, "_CELLS_PER_READING", cells)
    table = loans()
    table.loc[5001, ["x0", "grade", "owner", "target"]] = 9.0, "Z", np.nan, "good"
    sample, messages = check(table, 500, tmp_path)
    assert sample.features["x0"].max() < 8
    assert len(messages) == 6 and messages == check(table, "all", tmp_path)[1]


def test_rules_whose_columns_cannot_fit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 500_000)
    with pytest.raises(InputError, match="Checking your rules on all 12,000 rows needs about"):
        check(loans(), 500, tmp_path)
