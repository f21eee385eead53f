"""Which model to fit, and the checks that come before any training."""

from dataclasses import dataclass, field
from typing import Any

from ..data.column_types import column_type_of_dtype
from ..data.dataset import Dataset
from ..errors import InputError, format_names, suggest
from .boosting import try_params
from .linear import parse_alpha
from .predictor import BOOSTING_LIBRARIES
from .tree_params import NO_EFFECT, TreeParams

BUILT_IN_MODELS = (*BOOSTING_LIBRARIES, "linear")
PAPER_MODEL = "xgboost-paper"


@dataclass(frozen=True)
class ModelSpec:
    """A model and its parameters.

    Parameters
    ----------
    model : str or estimator, default="xgboost"
        "xgboost", "lightgbm", "linear" or "xgboost-paper"; a scikit-learn estimator or pipeline; or the
        import path (`pkg.mod.Name` or `pkg.mod:name`) of one, of its class, or of a function that makes one.
    params : dict, default={}
        The library's parameters, or the arguments of the estimator's `set_params`.
    """

    model: Any = "xgboost"
    params: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The name or path as given, or else the class of the estimator or of a pipeline's last step."""
        if isinstance(self.model, str):
            return self.model
        if steps := getattr(self.model, "steps", None):
            return f"Pipeline({type(steps[-1][1]).__name__})"
        return getattr(self.model, "__name__", type(self.model).__name__)

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.model, str) and self.model in (*BUILT_IN_MODELS, PAPER_MODEL)


def check_model(spec: ModelSpec, dataset: Dataset, has_weights: bool = False) -> None:
    """Refuse a model that cannot be fitted, before any work is done.

    Parameters
    ----------
    spec : ModelSpec
    dataset : Dataset
        The table, with all columns that a subset may hold.
    has_weights : bool, default=False
        Whether there are row weights or class weights.

    Raises
    ------
    InputError
        If the model is unknown, cannot do the task, or refuses its parameters.
    """
    if not spec.is_built_in:
        from .estimators import check_estimator, make_estimator

        if isinstance(spec.model, str) and "." not in spec.model and ":" not in spec.model:
            raise InputError(
                f"There is no model {spec.model!r}. {suggest(spec.model, BUILT_IN_MODELS)} "
                "An estimator's import path also works, such as sklearn.ensemble.RandomForestClassifier."
            )
        check_estimator(make_estimator(spec.model, spec.params), dataset, has_weights)
    elif spec.model == "linear":
        parse_alpha(spec.params)
    elif spec.model in BOOSTING_LIBRARIES:
        params = TreeParams.parse(spec.model, spec.params)
        dtypes = dataset.features.dtypes.items()
        categorical = [name for name, dtype in dtypes if column_type_of_dtype(dtype) == "category"]
        params.check_columns(dataset.names, categorical)
        if params.native:
            try_params(params, dataset.target)


def takes_weights(spec: ModelSpec, dataset: Dataset) -> bool:
    """Whether the model can be fitted with row weights, which not every estimator can."""
    try:
        check_model(spec, dataset, has_weights=True)
    except InputError:
        return False
    return True


def notes_on_model(spec: ModelSpec) -> list[str]:
    """A sentence that names the parameters that are accepted and have no effect, if there are any."""
    ignored = [name for name in spec.params if name in NO_EFFECT]
    if not ignored or spec.name not in BOOSTING_LIBRARIES:
        return []
    return [f"Left out of model_params, as they have no effect: {format_names(ignored)}."]
