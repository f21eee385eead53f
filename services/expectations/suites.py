"""Running Great Expectations on a frame."""

import warnings
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)


def run_suite(suite: gx.ExpectationSuite, frame: pd.DataFrame, *, name_by: str | None = None) -> list[Any]:
    """One GX result per expectation. With `name_by`, `offenders` can name every row that failed."""
    asset = _new_context().data_sources.add_pandas("lafs").add_dataframe_asset("table")
    batch = asset.add_batch_definition_whole_dataframe("whole").get_batch({"dataframe": frame})
    result_format: dict[str, Any] = {"result_format": "BASIC", "partial_unexpected_count": 5}
    if name_by:
        result_format = {"result_format": "COMPLETE", "unexpected_index_column_names": [name_by]}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # GX's own use of pandas is nothing that a user can act on.
        return list(batch.validate(suite, result_format=result_format).results)


def suite_of(name: str, expectations: list[Any]) -> gx.ExpectationSuite:
    _new_context()  # A suite cannot be made before a context exists.
    return gx.ExpectationSuite(name, expectations=expectations)


def _new_context() -> Any:
    """One for each use, as threads that share a context get wrong results. It writes no files."""
    in_memory = InMemoryStoreBackendDefaults(init_temp_docs_sites=False)
    config = DataContextConfig(
        store_backend_defaults=in_memory, progress_bars=ProgressBarsConfig(globally=False)
    )
    return gx.get_context(config, mode="ephemeral")


def offenders(result: Any, name_by: str) -> tuple[str, ...]:
    return tuple(row[name_by] for row in result.result.get("unexpected_index_list", []))


def failure_detail(result: Any) -> str:
    """What a failed expectation saw."""
    details = result.result or {}
    if details.get("unexpected_count"):
        examples = ", ".join(dict.fromkeys(map(repr, details.get("partial_unexpected_list", []))))
        return (
            f"{details['unexpected_count']:,} of {details['element_count']:,} rows fail, such as {examples}"
        )
    if "observed_value" in details:
        return f"found {str(details['observed_value'])[:200]}"
    raised = result.exception_info or {}
    causes = [raised] if "exception_message" in raised else raised.values()
    reason = next((cause["exception_message"] for cause in causes if cause["exception_message"]), None)
    return f"it could not be checked: {reason}" if reason else "it does not hold"
