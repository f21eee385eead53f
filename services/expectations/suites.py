"""Running Great Expectations on a frame."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import great_expectations as gx
import great_expectations.expectations as gxe
import pandas as pd
from great_expectations.data_context.data_context.context_factory import project_manager
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)

MAX_EXAMPLES = 5
MAX_OBSERVED_LENGTH = 200
_context_lock = threading.RLock()


def run_suite(suite: gx.ExpectationSuite, frame: pd.DataFrame, *, name_by: str | None = None) -> list[Any]:
    """One GX result per expectation. With `name_by`, `offenders` can name every row that failed."""
    result_format: dict[str, Any] = {"result_format": "BASIC", "partial_unexpected_count": MAX_EXAMPLES}
    if name_by:
        result_format = {"result_format": "COMPLETE", "unexpected_index_column_names": [name_by]}
    with own_context() as context, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # GX's own use of pandas is nothing that a user can act on.
        asset = context.data_sources.add_pandas("lafs").add_dataframe_asset("table")
        batch = asset.add_batch_definition_whole_dataframe("whole").get_batch({"dataframe": frame})
        # GX stores a suite's parameters, but uses only those that it is given here.
        parameters = suite.suite_parameters or None
        return list(
            batch.validate(suite, result_format=result_format, expectation_parameters=parameters).results
        )


def between(column: str, least: float | None, most: float | None) -> Any:
    return gxe.ExpectColumnValuesToBeBetween(column=column, min_value=least, max_value=most)


def suite_of(
    name: str, expectations: list[Any], parameters: dict[str, Any] | None = None
) -> gx.ExpectationSuite:
    with own_context():  # A suite cannot be made without a context.
        return gx.ExpectationSuite(name, expectations=expectations, suite_parameters=parameters)


@contextmanager
def own_context() -> Iterator[Any]:
    """A new GX context that writes no files.

    GX keeps one current context for the process. So threads take turns, and the user's is put back.
    """
    in_memory = InMemoryStoreBackendDefaults(init_temp_docs_sites=False)
    config = DataContextConfig(
        store_backend_defaults=in_memory, progress_bars=ProgressBarsConfig(globally=False)
    )
    with _context_lock:
        try:
            previous = project_manager.get_current_project()
        except gx.exceptions.DataContextRequiredError:
            previous = None
        try:
            yield gx.get_context(config, mode="ephemeral")
        finally:
            project_manager.set_project(previous)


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
        return f"found {str(details['observed_value'])[:MAX_OBSERVED_LENGTH]}"
    raised = result.exception_info or {}
    causes = [raised] if "exception_message" in raised else raised.values()
    reason = next((cause["exception_message"] for cause in causes if cause["exception_message"]), None)
    return f"it could not be checked: {reason}" if reason else "it does not hold"
