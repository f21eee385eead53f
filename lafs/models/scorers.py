"""The fitted models behind a `Predictor`. A registered model carries a copy of this file.

Each scorer turns rows into scores, and splits itself into JSON fields and binary files to be stored.
"""

import pickle
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from .encoding import Encoding
from .errors import ModelInputError
from .pickling import pickle_with_local_code
from .transforms import CategoryTables, Link, Preparation, Scaler, category_slots

Fields = dict[str, Any]
Files = dict[str, bytes]


@dataclass(frozen=True)
class PaperScorer:
    """One XGBoost booster on the encoded columns. Format 1 holds nothing else."""

    kind: ClassVar[str] = "xgboost-paper"
    booster: Any
    task: str
    response_rescaling: tuple[float, int]

    def scores(self, encoding: Encoding, features: pd.DataFrame) -> np.ndarray:
        output = "margin" if self.task == "survival" else "value"
        scores = self.booster.inplace_predict(encoding.encode(features), predict_type=output).astype(float)
        if self.task == "classification":
            return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores
        offset, exponent = self.response_rescaling
        return np.ldexp(scores, exponent) + offset

    def modules(self) -> list[str]:
        return ["xgboost"]

    def to_stored(self) -> tuple[Fields, Files]:
        fields = {"task": self.task, "response_rescaling": self.response_rescaling}
        return fields, {"booster.ubj": bytes(self.booster.save_raw("ubj"))}

    @classmethod
    def from_stored(cls, fields: Fields, files: Files) -> "PaperScorer":
        return cls(_load_booster("xgboost", files["booster.ubj"]), **fields)


@dataclass(frozen=True)
class BoostedScorer:
    """The mean of some boosters' margins, plus a linear term, through a calibrated link."""

    kind: ClassVar[str] = "boosted"
    library: str
    boosters: list[Any]
    categories: CategoryTables
    scaler: Scaler | None  # None where there is no linear term
    coefficients: np.ndarray  # (scaled columns, outputs)
    link: Link
    own_objective: bool = False  # In format 2, the library applies the link of a regression objective.

    def scores(self, encoding: Encoding, features: pd.DataFrame) -> np.ndarray:
        matrix = self.categories.transform(encoding.encode(features))
        margins = np.zeros((len(matrix), len(self.link.intercept)))
        for booster in self.boosters:
            margins += self._output(booster, matrix).reshape(margins.shape) / len(self.boosters)
        if self.scaler is not None:
            margins += _product(self.scaler.transform(matrix), self.coefficients)
        return self.link.scores(margins)

    def _output(self, booster: Any, matrix: np.ndarray) -> np.ndarray:
        if self.library == "lightgbm":
            return booster.predict(matrix, raw_score=not self.own_objective, num_threads=1)
        if self.own_objective:
            return booster.inplace_predict(matrix)
        zeros = np.zeros((len(matrix), len(self.link.intercept)), dtype=np.float32)
        return booster.inplace_predict(matrix, predict_type="margin", base_margin=zeros)

    def modules(self) -> list[str]:
        return [self.library]

    def to_stored(self) -> tuple[Fields, Files]:
        fields = {
            "library": self.library,
            "categories": asdict(self.categories),
            "scaler": self.scaler and asdict(self.scaler),
            "coefficients": self.coefficients,
            "link": asdict(self.link),
            "own_objective": self.own_objective,
        }
        files = {}
        for number, booster in enumerate(self.boosters, start=1):
            stem = "booster" if number == 1 else f"booster-{number}"
            if self.library == "xgboost":
                files[f"{stem}.ubj"] = bytes(booster.save_raw("ubj"))
            else:
                files[f"{stem}.txt"] = booster.model_to_string().encode()
        return fields, files

    @classmethod
    def from_stored(cls, fields: Fields, files: Files) -> "BoostedScorer":
        return cls(
            fields["library"],
            [_load_booster(fields["library"], content) for content in files.values()],
            _load_tables(fields["categories"]),
            fields["scaler"] and _load_scaler(fields["scaler"]),
            np.array(fields["coefficients"]),
            _load_link(fields["link"]),
            fields["own_objective"],
        )


@dataclass(frozen=True)
class LinearScorer:
    """A coefficient for each scaled number and missing flag, and an effect for each category."""

    kind: ClassVar[str] = "linear"
    scaler: Scaler
    coefficients: np.ndarray  # (scaled columns, outputs)
    effects: CategoryTables
    link: Link
    alpha: float  # the penalty that it was fitted with

    def scores(self, encoding: Encoding, features: pd.DataFrame) -> np.ndarray:
        matrix = encoding.encode(features)
        scaled = self.scaler.transform(np.delete(matrix, self.effects.positions, axis=1))
        margins = _product(scaled, self.coefficients)
        for position, table in zip(self.effects.positions, self.effects.tables, strict=True):
            margins += table[category_slots(matrix[:, position], len(table) - 1)]
        return self.link.scores(margins)

    def modules(self) -> list[str]:
        return []

    def to_stored(self) -> tuple[Fields, Files]:
        return asdict(self), {}

    @classmethod
    def from_stored(cls, fields: Fields, files: Files) -> "LinearScorer":
        link = _load_link(fields["link"])
        coefficients = np.array(fields["coefficients"]).reshape(-1, len(link.intercept))
        effects = _load_tables(fields["effects"])
        return cls(_load_scaler(fields["scaler"]), coefficients, effects, link, fields["alpha"])


@dataclass(frozen=True)
class EstimatorScorer:
    """The user's scikit-learn estimator, which is stored as a pickle."""

    kind: ClassVar[str] = "estimator"
    estimator: Any  # None if its pickle does not load here
    categories: CategoryTables | None  # None where the estimator encodes the categories itself
    preparation: Preparation | None  # likewise
    text_dtype: str  # in that case, the dtype in which it gets them
    n_classes: int
    trained_classes: list[int]  # the class of each column of `predict_proba`
    load_error: str = ""  # It is raised on use, so that a retraining can read and replace such a model.
    changed_versions: str = ""  # which libraries are not those that it was saved with

    def scores(self, encoding: Encoding, features: pd.DataFrame) -> np.ndarray:
        if self.estimator is None:
            raise self._failure(f"does not load here ({self.load_error})")
        values = encoding.read(features)
        if self.categories is None or self.preparation is None:
            inputs = typed_frame(values, encoding, self.text_dtype)
        else:
            inputs = self.preparation.transform(numeric_frame(self.categories.transform(values), encoding))
        try:
            predicted = (self.estimator.predict_proba if self.n_classes else self.estimator.predict)(inputs)
        except Exception as error:  # It is the user's code.
            raise self._failure(f"cannot score these rows ({type(error).__name__}: {error})") from error
        if not self.n_classes:
            return np.asarray(predicted, dtype=float).reshape(len(values))
        scores = np.zeros((len(values), self.n_classes))
        scores[:, self.trained_classes] = predicted
        return scores

    def _failure(self, what: str) -> ModelInputError:
        sentences = [f"The model's estimator {what}.", self.changed_versions]
        if self.changed_versions or self.load_error:
            sentences.append(
                "Use the Python version and the requirements.txt that are stored with the model, "
                "or replace it with `lafs retrain`."
            )
        return ModelInputError(" ".join(filter(None, sentences)))

    def modules(self) -> list[str]:
        return sorted({"cloudpickle", *pickle_with_local_code(self.estimator)[1]})

    def to_stored(self) -> tuple[Fields, Files]:
        fields = {
            "categories": self.categories and asdict(self.categories),
            "preparation": self.preparation and asdict(self.preparation),
            "text_dtype": self.text_dtype,
            "n_classes": self.n_classes,
            "trained_classes": self.trained_classes,
        }
        return fields, {"estimator.pkl": pickle_with_local_code(self.estimator)[0]}

    @classmethod
    def from_stored(cls, fields: Fields, files: Files) -> "EstimatorScorer":
        categories = fields["categories"] and _load_tables(fields["categories"])
        preparation = fields.get("preparation") and _load_preparation(fields["preparation"])
        scorer = cls(
            None,
            categories,
            preparation,
            fields["text_dtype"],
            fields["n_classes"],
            fields["trained_classes"],
        )
        try:
            estimator = pickle.loads(files["estimator.pkl"])
        except Exception as error:  # Unpickling runs the code of any library.
            return replace(scorer, load_error=f"{type(error).__name__}: {error}")
        if categories and not preparation:
            estimator, preparation = _from_format_2(estimator)
        return replace(scorer, estimator=estimator, preparation=preparation)


def _from_format_2(pipeline: Any) -> tuple[Any, Preparation]:
    """Format 2 pickled an imputer and a scaler with the estimator. Only their numbers are used."""
    steps = dict(pipeline.steps)
    preparation = Preparation()
    if imputer := steps.get("impute"):
        preparation = Preparation(imputer.statistics_, imputer.indicator_.features_)
    scaler = steps.get("scale")
    if scaler and hasattr(scaler, "data_min_"):
        preparation = replace(preparation, centers=scaler.data_min_, scales=1 / scaler.scale_, clips=True)
    elif scaler:
        preparation = replace(preparation, centers=scaler.mean_, scales=scaler.scale_)
    return steps["model"], preparation


Scorer = PaperScorer | BoostedScorer | LinearScorer | EstimatorScorer
SCORERS: dict[str, type[Scorer]] = {
    PaperScorer.kind: PaperScorer,
    BoostedScorer.kind: BoostedScorer,
    LinearScorer.kind: LinearScorer,
    EstimatorScorer.kind: EstimatorScorer,
}


def typed_frame(values: np.ndarray, encoding: Encoding, text_dtype: str) -> pd.DataFrame:
    """Return the values as a frame of floats, dates and text. Infinity counts as missing."""
    frame = pd.DataFrame(np.where(np.isinf(values), np.nan, values), columns=encoding.names)
    for name, column_type in encoding.kinds.items():
        if column_type == "category":
            codes = frame[name].fillna(-1).astype(int)
            column = pd.Series(pd.Categorical.from_codes(codes, encoding.categories[name]))
            frame[name] = column.astype(text_dtype)
        elif column_type == "date":
            frame[name] = (frame[name].to_numpy() * 1e6).astype("datetime64[us]")
    return frame


def numeric_frame(matrix: np.ndarray, encoding: Encoding) -> pd.DataFrame:
    """Name the columns that `CategoryTables.transform` returned. Infinity counts as missing."""
    names = [name for name in encoding.names if name not in encoding.categories]
    names += [f"__category_{number}" for number in range(matrix.shape[1] - len(names))]
    return pd.DataFrame(np.where(np.isinf(matrix), np.nan, matrix), columns=names)


def _product(rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Unlike a BLAS product, einsum on contiguous rows gives a row the same bits in a batch of any size."""
    return np.einsum("ij,jk->ik", np.ascontiguousarray(rows), np.ascontiguousarray(coefficients))


def _load_booster(library: str, content: bytes) -> Any:
    if library == "xgboost":
        import xgboost

        return xgboost.Booster(model_file=bytearray(content))
    import lightgbm

    return lightgbm.Booster(model_str=content.decode())


def _load_tables(fields: Fields) -> CategoryTables:
    return CategoryTables(fields["positions"], [np.array(table) for table in fields["tables"]])


def _load_scaler(fields: Fields) -> Scaler:
    flagged = np.array(fields["flagged"], dtype=int)
    return Scaler(np.array(fields["centers"]), np.array(fields["scales"]), fields["limit"], flagged)


def _load_preparation(fields: Fields) -> Preparation:
    arrays: Fields = {
        name: np.array(values, dtype=int if name == "flagged" else float)
        for name, values in fields.items()
        if isinstance(values, list)
    }
    return Preparation(**fields | arrays)


def _load_link(fields: Fields) -> Link:
    return replace(Link(**fields), intercept=np.array(fields["intercept"]))
