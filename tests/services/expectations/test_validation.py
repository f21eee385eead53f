import json

import great_expectations.expectations as gxe
import numpy as np
import pandas as pd
import pytest

from lafs import InputError
from lafs.config.run import RunConfig
from lafs.data.dataset import Dataset
from lafs.data.target import parse_target
from lafs.services.expectations.suites import suite_of
from lafs.services.expectations.validation import validate_dataset
from lafs.validation.checks import column_warnings


@pytest.fixture
def dataset():
    rng = np.random.default_rng(0)
    features = pd.DataFrame(
        {
            "age": rng.integers(20, 60, 40).astype(float),
            "AGE": rng.normal(500, 1, 40),
            "empty": np.nan,
            "colour": pd.Categorical(["red", "green", "blue", None] * 10),
        }
    )
    return Dataset(features, parse_target(rng.choice(["no", "yes"], 40)), "label")


def findings(dataset, check, **settings):
    return [
        f for f in validate_dataset(dataset, RunConfig(data="t.csv", **settings)).findings if f.check == check
    ]


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ({"column": "age", "min": 0, "max": 120}, None),
        ({"column": "AGE", "max": 120}, "'AGE' breaks the rule max 120: 40 of 40 rows fail"),
        ({"column": "empty", "min": 0}, "holds no numbers"),
        ({"column": "colour", "min": 0}, "holds no numbers"),
        ({"column": "colour", "values": ["red", "green", "blue"], "max_missing": 0.25}, None),
        ({"column": "colour", "values": ["red", "green"]}, "10 of 40 rows fail, such as 'blue'"),
        ({"column": "colour", "max_missing": 0.2}, "max_missing 0.2"),
        ({"column": "age", "values": list(range(20, 60))}, None),
        ({"column": "age", "unique": True}, "breaks the rule unique"),
        ({"column": "label", "values": ["no", "yes"]}, None),
        ({"column": "color", "unique": True}, "Did you mean 'colour'?"),
    ],
)
def test_rules(dataset, rule, complaint):
    found = findings(dataset, "rule", rules=[rule])
    assert [(f.severity, complaint in f.message) for f in found] == ([("error", True)] if complaint else [])


def test_a_users_suite_runs_on_the_table_and_keeps_its_severities(dataset, tmp_path):
    expectations = [
        gxe.ExpectColumnValuesToBeBetween(column="age", min_value=0),
        gxe.ExpectColumnMeanToBeBetween(column="age", min_value=100),
        gxe.ExpectColumnValuesToBeInSet(column="colour", value_set=["red"], severity="warning"),
        gxe.ExpectColumnValuesToNotBeNull(column="absent"),
    ]
    path = tmp_path / "suite.json"
    path.write_text(json.dumps(suite_of("mine", expectations).to_json_dict()))
    found = {(f.columns, f.severity) for f in findings(dataset, "suite", suite=str(path))}
    assert found == {(("age",), "error"), (("colour",), "warning"), (("absent",), "error")}

    path.write_text(json.dumps({"expectations": [{"type": "expect_wonders", "kwargs": {}}]}))
    with pytest.raises(InputError, match="cannot load"):
        findings(dataset, "suite", suite=str(path))


@pytest.mark.parametrize(
    ("reference", "oldest", "n_findings"), [("oldest", 60, 0), ("oldest", 30, 1), ("2 * oldest", 30, 0)]
)
def test_a_suite_uses_its_parameters(dataset, tmp_path, reference, oldest, n_findings):
    expectation = gxe.ExpectColumnValuesToBeBetween(column="age", max_value={"$PARAMETER": reference})
    saved = suite_of("mine", [expectation], {"oldest": oldest}).to_json_dict()
    path = tmp_path / "suite.json"
    path.write_text(json.dumps(saved))
    assert len(findings(dataset, "suite", suite=str(path))) == n_findings

    path.write_text(json.dumps(saved | {"suite_parameters": {}}))
    with pytest.raises(InputError, match=r"oldest.*suite_parameters"):
        findings(dataset, "suite", suite=str(path))


def test_a_suite_needs_no_parameters_for_the_present_time(dataset, tmp_path):
    dataset.features["until"] = np.array(["2020-01-01"] * 39 + ["9999-12-31"], "datetime64[us]")
    expectation = gxe.ExpectColumnValuesToBeBetween(column="until", max_value={"$PARAMETER": "now()"})
    path = tmp_path / "suite.json"
    path.write_text(json.dumps(suite_of("mine", [expectation]).to_json_dict()))
    (finding,) = findings(dataset, "suite", suite=str(path))
    assert "1 of 40 rows fail" in finding.message


def test_too_few_rows_are_an_error_and_a_rare_class_is_a_warning(dataset):
    assert [f.severity for f in findings(dataset, "rows", folds=30)] == ["error"]
    rare = Dataset(dataset.features, parse_target(np.arange(40) < 3), "label")
    assert [f.severity for f in findings(rare, "smallest_class")] == ["warning"]


def test_select_warns_exactly_as_a_run_does(dataset):
    validation = validate_dataset(dataset, RunConfig(data="t.csv"))
    assert validation.findings == column_warnings(validation.profile, "label") != []
