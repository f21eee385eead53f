"""The settings of a run."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, field_validator

from ..selectors.registry import check_method
from .base import ConfigSection, Names, Parameters, as_list
from .data import DataSettings, is_url, without_credentials
from .promotion import PromotionSettings

Size = Annotated[int, Field(ge=1)]
_SHARED_PARAMETERS = {"k", "task", "keep", "column_groups", "class_weight", "random_state", "n_jobs"}
_NAME = re.compile(r"\w[\w.-]{0,99}")


def _as_sizes(value: Any) -> Any:
    sizes = as_list(value)
    if any(isinstance(size, bool) for size in sizes):
        raise ValueError("give whole numbers, such as 10,20,50")
    return sizes


class Rule(ConfigSection):
    column: str = Field(description="The feature or target that the rule is about.")
    min: float | None = Field(default=None, description="The least value allowed.")
    max: float | None = Field(default=None, description="The greatest value allowed.")
    values: Names | None = Field(default=None, description="The only values allowed.")
    max_missing: float | None = Field(
        default=None, ge=0, le=1, description="The largest share of missing values."
    )
    unique: bool = Field(default=False, description="No value may repeat.")
    severity: Literal["error", "warning"] = Field(
        default="error", description="Whether breaking it stops the run."
    )


class SelectionSettings(ConfigSection):
    k: Annotated[list[Size | Literal["auto"]], BeforeValidator(_as_sizes)] = Field(
        default=[],
        description="The numbers of features to try, such as 10,20,50; by default they suit the table.",
    )
    seed: int = Field(
        default=0, ge=0, lt=2**31, description="The seed of the folds, the selectors and XGBoost."
    )
    class_weight: Literal["balanced"] | dict[str, PositiveFloat] | None = Field(
        default=None,
        description="To make rare classes count more: balanced, or in a config a weight for each label.",
    )
    column_groups: list[Names] = Field(
        default=[], description="Lists of columns that are kept or dropped whole."
    )
    method_params: dict[str, Parameters] = Field(default={}, description="Each method's own parameters.")
    n_jobs: int = Field(default=-1, ge=-1, description="How many cores to use; -1 for all.")

    @property
    def sizes(self) -> list[int]:
        return [size for size in self.k if size != "auto"]

    @field_validator("method_params")
    @classmethod
    def _own_parameters(cls, by_method: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        for method, params in by_method.items():
            check_method(method)
            if shared := params.keys() & _SHARED_PARAMETERS:
                raise ValueError(f"{min(shared)!r} is set for all methods alike, by the config's own keys")
        return by_method

    @field_validator("n_jobs")
    @classmethod
    def _some_cores(cls, n_jobs: int) -> int:
        if n_jobs == 0:
            raise ValueError("give 1 or more, or -1 for all cores")
        return n_jobs


class ComparisonSettings(ConfigSection):
    name: str | None = Field(
        default=None,
        description="The name of the registered model and the experiment; by default the file's stem.",
    )
    methods: Names = Field(default=[], description="The methods to compare, by name or import path.")
    folds: int = Field(default=5, ge=2, description="The number of cross-validation folds.")
    repeats: int = Field(default=1, ge=1, description="How many times to repeat the cross-validation.")
    metric: Literal["auc", "f1", "r2", "rmse", "concordance"] | None = Field(
        default=None, description="The score that decides; by default auc, r2 or concordance."
    )
    choose_method: str | None = Field(
        default=None, description="Take this method's features, whichever scores best."
    )
    choose_k: Size | None = Field(
        default=None, description="Take this many features, whichever size scores best."
    )
    model_params: Parameters = Field(default={}, description="XGBoost's parameters, and n_estimators.")
    rules: list[Rule] = Field(default=[], description="Rules that the table must meet.")
    suite: str | None = Field(
        default=None, description="A Great Expectations suite (JSON) that the table must meet."
    )

    @field_validator("name")
    @classmethod
    def _usable_name(cls, name: str | None) -> str | None:
        if name is not None and not _NAME.fullmatch(name):
            raise ValueError(
                "use up to 100 letters, digits, '_', '-' and '.', and start with a letter or digit"
            )
        return name

    @field_validator("methods", "choose_method")
    @classmethod
    def _known_methods(cls, methods: Any) -> Any:
        for method in as_list(methods):
            check_method(method)
        return methods


class ExecutionSettings(ConfigSection):
    time_limit: PositiveFloat | None = Field(
        default=None, description="Seconds that a method may take on one fold before it is marked as failed."
    )
    dask: str | None = Field(
        default=None, description="Run the folds on Dask: local, or a scheduler's address."
    )
    storage: str | None = Field(
        default=None, description="An fsspec URL through which Dask workers get the table."
    )

    @field_validator("dask", "storage")
    @classmethod
    def _no_credentials(cls, url: str | None) -> str | None:
        if url and without_credentials(url) != url:
            raise ValueError("this address is logged, so give its credentials through the environment")
        return url


class RunConfig(PromotionSettings, ExecutionSettings, ComparisonSettings, SelectionSettings, DataSettings):
    def relative_to(self, folder: Path) -> Self:
        paths = {key: getattr(self, key) for key in ("suite", "storage")}
        anchored = {
            key: str(folder.absolute() / Path(path).expanduser())
            for key, path in paths.items()
            if path and not is_url(path)
        }
        return super().relative_to(folder).model_copy(update=anchored)

    @property
    def model_name(self) -> str:
        return self.name or self.stem
