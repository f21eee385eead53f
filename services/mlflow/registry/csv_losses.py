"""The values that MLflow's server destroys in a CSV request, before the model sees them."""

import io

import pandas as pd

from ....data.cell_formats import CategoryFormat
from ....data.dataset import Dataset
from ....data.values import as_text
from ....errors import format_names
from ....models.predictor import Predictor
from ....validation.findings import Finding

MIN_GROUPED_NUMBER = 1000


def find_csv_losses(dataset: Dataset, predictor: Predictor) -> list[Finding]:
    """Return a warning for each of the model's columns with values that it cannot recover from CSV."""
    findings = []
    for name, column_type in predictor.column_types.items():
        loss = None
        if column_type == "category" and (lost := lost_categories(predictor.encoding.categories[name])):
            loss = f"takes {format_names(lost)} for a missing value or for another category"
        elif column_type == "number" and _may_group_with_points(dataset, name):
            loss = "takes the point in a number such as 1.234 for a decimal mark"
        if loss:
            message = (
                f"In column {name!r}, MLflow's server {loss} if the request is CSV. "
                "Send it JSON, or use `lafs predict`."
            )
            findings.append(Finding("served_csv", "warning", message, (name,)))
    return findings


def lost_categories(categories: list[str]) -> list[str]:
    """Return the categories that are not found again after `pandas.read_csv`, which the server calls."""
    text = pd.Series(categories, dtype=object).to_csv(index=False)
    is_missing = pd.read_csv(io.StringIO(text), dtype=str, skip_blank_lines=False).iloc[:, 0].isna()
    category_format = CategoryFormat(categories)
    lost = []
    for code, category in enumerate(categories):
        if is_missing[code] or category_format.code(_after_type_inference(category)) != code:
            lost.append(category)
    return lost


def _after_type_inference(text: str) -> str:
    """The text of a cell whose column pandas took for booleans, or for floats as one gap makes it do."""
    if text.lower() in ("true", "false"):
        return text.capitalize()
    number = pd.to_numeric(text, errors="coerce")
    return text if pd.isna(number) else as_text(float(number))


def _may_group_with_points(dataset: Dataset, name: str) -> bool:
    has_decimal_commas = dataset.schema.decimal_of(name) == ","
    return has_decimal_commas and dataset.features[name].abs().max() >= MIN_GROUPED_NUMBER
