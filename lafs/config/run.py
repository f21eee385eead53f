"""The settings of a run."""

import re
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, ValidationInfo, field_serializer, field_validator

from ..selectors.registry import METHODS, check_method
from .base import ConfigSection, Names, Parameters, as_list, as_parameter
from .data import DataSettings, is_url, without_credentials
from .promotion import PromotionSettings
from .user_code import describe

Size = Annotated[int, Field(ge=1)]
_SHARED_PARAMETERS = {
    "k",
    "task",
    "keep",
    "prefer",
    "column_groups",
    "costs",
    "budget",
    "class_weight",
    "random_state",
    "n_jobs",
}
_NAME = re.compile(r"\w[\w.-]{0,99}")
_FEATURE_SET_NAME = re.compile(r"\w[\w -]{0,99}")


def _as_sizes(value: Any) -> Any:
    sizes = as_list(value)
    if any(isinstance(size, bool) for size in sizes):
        raise ValueError("give whole numbers, such as 10,20,50")
    return sizes


def _as_feature_sets(value: Any) -> Any:
    """A mapping as it is, or the flag's form, in which each `name=` starts a list.

    >>> _as_feature_sets("today=age,income,small=age")
    {'today': ['age', 'income'], 'small': ['age']}
    """
    if not isinstance(value, str):
        return value
    feature_sets: dict[str, list[str]] = {}
    columns = None
    for item in as_list(value):
        name, equals, column = item.partition("=")
        if equals:
            columns = feature_sets.setdefault(name.strip(), [])
        elif columns is None:
            raise ValueError("write name=column,column, such as today=age,income")
        columns.append(column.strip() if equals else item)
    return feature_sets


def _as_costs(value: Any) -> Any:
    """A file's path as it is, or else a mapping in which names are text and fees are numbers.

    >>> _as_costs("income=0.40,*=0"), _as_costs({"bureau": {"columns": [1, "b"], "cost": "0.40"}})
    ({'income': 0.4, '*': 0}, {'bureau': {'columns': ['1', 'b'], 'cost': 0.4}})
    """
    if isinstance(value, str) and is_url(value):
        raise ValueError("a price list is a local file; download it first")
    if isinstance(value, str) and "=" in value and not Path(value).suffix[1:].isalpha():
        pairs = [item.rpartition("=") for item in as_list(value)]
        value = {name.strip(): fee.strip() for name, _, fee in pairs}
        if "" in value or len(value) < len(pairs):
            raise ValueError("write each column once, as name=fee, such as income=0.02,*=0.01")
    if value is None or isinstance(value, str):
        return value
    if not hasattr(value, "items"):
        raise ValueError("give a fee for each name, such as {income: 0.02}, or a CSV file's path")

    def as_fee(fee: Any) -> Any:
        if not isinstance(fee, dict):
            return as_parameter(fee)
        return {
            key: [str(name) for name in as_list(item)] if key == "columns" else as_parameter(item)
            for key, item in fee.items()
        }

    return {str(name): as_fee(fee) for name, fee in value.items()}


def _as_label(value: Any) -> Any:
    return None if value is None else str(value)


def _with_text_labels(value: Any) -> Any:
    return {str(label): weight for label, weight in value.items()} if isinstance(value, dict) else value


class ColumnRule(ConfigSection):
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
        description="The numbers of features to try, such as 10,20,50; auto, the default, finds them.",
    )
    fdr: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="Keep the columns related to the target, at this false discovery rate; k caps them.",
    )
    costs: Annotated[dict[str, Any] | str | None, BeforeValidator(_as_costs)] = Field(
        default=None,
        description="Each column's fee, such as income=0.02,*=0.01, or a CSV price list.",
    )
    budget: float | None = Field(
        default=None, ge=0, allow_inf_nan=False, description="The most that the chosen set may cost."
    )
    seed: int = Field(
        default=0, ge=0, lt=2**31, description="The seed of the folds, the selectors and the model."
    )
    class_weight: Annotated[
        Literal["balanced"] | dict[str, PositiveFloat] | None, BeforeValidator(_with_text_labels)
    ] = Field(
        default=None,
        description="To make rare classes count more: balanced, or in a config a weight for each label.",
    )
    prefer: Names = Field(
        default=[], description="Columns that the method lafs favours among those that serve equally well."
    )
    column_groups: list[Names] = Field(
        default=[], description="Lists of columns that are kept or dropped whole."
    )
    method_params: dict[str, Parameters] = Field(default={}, description="Each method's own parameters.")
    n_jobs: int = Field(default=-1, ge=-1, description="How many cores to use; -1 for all.")

    @property
    def sizes(self) -> list[int]:
        return [size for size in self.k if size != "auto"]

    @property
    def searches_budgets(self) -> bool:
        """Whether the candidates differ in their budget, and not in k."""
        return self.costs is not None and not self.sizes

    @field_validator("method_params")
    @classmethod
    def _own_parameters(cls, by_method: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        for method, params in by_method.items():
            check_method(method)
            if shared := params.keys() & _SHARED_PARAMETERS:
                raise ValueError(f"{min(shared)!r} is set for all methods alike, by the config's own keys")
            if method == "lafs" and "fdr" in params:
                raise ValueError("'fdr' is a key of the config itself; move it there")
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
    race: bool = Field(
        default=True, description="Stop the candidates that cannot win; false scores all of them in full."
    )
    model: Any = Field(
        default="xgboost",
        description="What scores the subsets and is registered: xgboost, lightgbm, linear or an import path.",
    )
    metric: Any = Field(
        default=None,
        description="The score that decides, by name or import path; by default auc, r2 or concordance.",
    )
    positive: Annotated[str | None, BeforeValidator(_as_label)] = Field(
        default=None, description="Of two classes, the one of interest; by default the last in sorted order."
    )
    threshold: float | None = Field(
        default=None, gt=0, lt=1, description="The probability from which the positive class is predicted."
    )
    feature_sets: Annotated[dict[str, Names], BeforeValidator(_as_feature_sets)] = Field(
        default={}, description="Your own lists of columns, to compete by name, such as today=age,income."
    )
    tolerance: float | None = Field(
        default=None,
        ge=0,
        allow_inf_nan=False,
        description="Choose the smallest set that scores within this much of the best; 0 asks for the best.",
    )
    choose_method: str | None = Field(
        default=None, description="Take this method's features or this feature set, whichever scores best."
    )
    choose_k: Size | None = Field(
        default=None, description="Take this many features, whichever size scores best."
    )
    model_params: Parameters = Field(default={}, description="The model's own parameters.")
    rules: list[ColumnRule] = Field(default=[], description="Rules that the table must meet.")
    suite: str | None = Field(
        default=None, description="A Great Expectations suite (JSON) that the table must meet."
    )

    @field_validator("name")
    @classmethod
    def _usable_name(cls, name: str | None) -> str | None:
        if name is None:
            return None
        name = unicodedata.normalize("NFC", name)  # macOS writes é as e and an accent, which is no letter.
        if not _NAME.fullmatch(name):
            rule = "use up to 100 letters, digits, '_', '-' and '.', and start with a letter or digit"
            if unusable := re.search(r"[^\w.-]", name):
                described = unicodedata.name(unusable[0], "a control character").lower()
                rule = f"it cannot hold {unusable[0]!r} ({described}); {rule}"
            raise ValueError(rule)
        return name

    @field_validator("methods")
    @classmethod
    def _known_methods(cls, methods: list[str]) -> list[str]:
        for method in methods:
            check_method(method)
            if method.startswith("__main__"):
                raise ValueError("workers cannot import a script or a notebook; put the selector in a module")
        return methods

    @field_validator("choose_method")
    @classmethod
    def _known_choice(cls, method: str | None, info: ValidationInfo) -> str | None:
        if method is not None and method not in info.data.get("feature_sets", {}):
            check_method(method)
        return method

    @field_validator("feature_sets")
    @classmethod
    def _usable_feature_sets(cls, feature_sets: dict[str, list[str]]) -> dict[str, list[str]]:
        for name, columns in feature_sets.items():
            if name in (*METHODS, "all"):
                raise ValueError(f"{name!r} is the name of a method; call the set something else")
            if not _FEATURE_SET_NAME.fullmatch(name):
                raise ValueError("name each set with up to 100 letters, digits, spaces, '_' and '-'")
            if not columns:
                raise ValueError(f"the set {name!r} has no columns")
        return feature_sets

    @field_validator("model", "metric")
    @classmethod
    def _name_or_object(cls, value: Any, info: ValidationInfo) -> Any:
        if value is None:
            return cls.model_fields[str(info.field_name)].default
        if not (isinstance(value, str) or callable(value) or hasattr(value, "fit")):
            raise ValueError("give one name or import path")
        return value

    @field_serializer("model", "metric")
    def _as_text(self, value: Any) -> Any:
        return describe(value)


class ExecutionSettings(ConfigSection):
    time_limit: PositiveFloat | None = Field(
        default=None,
        allow_inf_nan=False,
        description="Seconds that a method may take on one fold before it is marked as failed.",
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
        paths = {key: getattr(self, key) for key in ("suite", "storage", "costs")}
        anchored = {
            key: str(folder.absolute() / Path(path).expanduser())
            for key, path in paths.items()
            if path and isinstance(path, str) and not is_url(path)
        }
        return super().relative_to(folder).model_copy(update=anchored)

    @property
    def model_name(self) -> str:
        return self.name or self.stem
