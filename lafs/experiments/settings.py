"""An experiment's settings. Their defaults are the YAML files in `configs/`."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, field_validator

from ..config.base import Names, Parameters, as_list
from ..config.loading import check_settings, read_yaml
from ..config.run import ExecutionSettings, Size
from ..errors import InputError, suggest
from ..evaluation.recipe import Recipe
from ..evaluation.results import ALL_COLUMNS
from ..models.spec import PAPER_MODEL
from ..selectors.registry import check_method

Experiment = Literal["xor", "synth", "real"]


class BenchmarkConfig(ExecutionSettings):
    """The keys of a benchmark's config file."""

    experiment: Experiment
    methods: Names = Field(min_length=1, description="Methods by name or import path; all is no selection.")
    method_params: dict[str, Parameters] = Field({}, description="Each method's own parameters.")
    model_params: Parameters = Field({}, description="XGBoost's parameters, and n_estimators.")
    k: Annotated[list[Size], BeforeValidator(as_list)] = Field([], description="By default, to suit a table.")
    repetitions: Size = Field(description="Simulations for each size of table, or folds of a real table.")
    method_repetitions: dict[str, Size] = Field({}, description="Fewer repetitions for slow methods.")
    seed: int = Field(0, ge=0, lt=2**30)
    n_jobs: Literal[-1] | Size = Field(-1, description="How many cores to use; -1 for all.")
    output: Path | None = Field(None, description="The folder for the tables and the plot.")

    rows: Annotated[list[Annotated[int, Field(ge=20)]], BeforeValidator(as_list)] = Field(
        [1000], min_length=1, description="The numbers of training rows to simulate."
    )
    columns: int = Field(20, ge=3, description="The number of columns to simulate.")
    test_rows: int = Field(1000, ge=20, description="Fresh rows that score each simulation.")

    tables: Names = Field([], description="The real tables, by name; by default the nine.")
    most_tables: Size | None = Field(None, description="Take only the first few, if none are named.")
    folds: int = Field(5, ge=2)
    data_dir: Path | None = Field(None, description="A folder of tables. With it, nothing is fetched.")
    pmlb_url: str = Field(
        "https://github.com/EpistasisLab/pmlb/raw/master/datasets", repr=False, exclude=True
    )
    openml_url: str = Field("https://www.openml.org/api/v1/json", repr=False, exclude=True)

    @field_validator("methods", "method_params", "method_repetitions")
    @classmethod
    def _known_methods(cls, methods: Any) -> Any:
        for method in methods:
            if method != ALL_COLUMNS:
                check_method(method)
        return methods if isinstance(methods, dict) else list(dict.fromkeys(methods))

    def repetitions_of(self, method: str) -> int:
        return min(self.repetitions, self.method_repetitions.get(method, self.repetitions))

    def recipe(self, method: str, ks: list[int], repetition: int) -> Recipe:
        sizes = [] if method == ALL_COLUMNS else ks
        params = self.method_params.get(method, {})
        return Recipe(
            method, sizes, self.seed + repetition, params, model_params=self.model_params, model=PAPER_MODEL
        )

    def redacted(self) -> dict[str, Any]:
        """The settings as JSON, without the addresses, which may hold credentials."""
        return self.model_dump(mode="json", exclude={"dask", "storage"})


def load_benchmark(experiment: str, quick: bool, file: Path | None, flags: dict[str, Any]) -> BenchmarkConfig:
    """The paper's protocol, overridden in turn by its `quick` section, the user's file and the flags."""
    if experiment not in get_args(Experiment):
        raise InputError(
            f"There is no experiment {experiment!r}. {suggest(experiment, get_args(Experiment))}"
        )
    protocol = read_yaml(Path(str(files("lafs.configs") / f"benchmark-{experiment}.yaml")))
    values: dict[str, Any] = {}
    overrides = _with_absolute_paths(read_yaml(file), file.parent) if file else {}
    for layer in (protocol, overrides):
        quick_values = layer.pop("quick", {})
        values |= layer
        if quick and isinstance(quick_values, dict):
            values |= quick_values
    values |= _with_absolute_paths(flags, Path.cwd()) | {"experiment": experiment}
    config = check_settings(BenchmarkConfig, values, where=str(file) if file else None)
    if experiment != "real" and (config.tables or config.data_dir):
        raise InputError(f"{experiment} simulates its tables. Leave out --tables and --data-dir.")
    if experiment != "real" and max(config.k, default=0) > config.columns:
        raise InputError(f"k is {max(config.k)}, but there are {config.columns} columns. Lower k.")
    for method in config.methods:
        if method != ALL_COLUMNS:  # Making a selector checks the names of its parameters.
            config.recipe(method, [], 0).selector(1, "classification")
    return config


def _with_absolute_paths(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    paths = [key for key in ("data_dir", "output") if key in values]
    return values | {key: folder.absolute() / Path(str(values[key])).expanduser() for key in paths}
