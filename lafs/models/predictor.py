"""XGBoost with its own column encoding: the model that scores every fold and that is served.

A registered model carries a copy of this file, so it may import only numpy, pandas, xgboost and the
other files that are copied with it.
"""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..data.column_types import ColumnType, column_type_of_dtype
from ..data.values import as_number, as_text, epoch_seconds

if TYPE_CHECKING:
    import xgboost

    from ..data.target import Target

FORMAT_VERSION = 1
MAX_CATEGORIES = 256  # Rarer ones count as missing, as unseen ones do.
LARGEST = 1e37  # XGBoost doubles a column's largest value in float32.
BLOCK_CELLS = 4_000_000


class ModelInputError(ValueError):
    """Rows or a format that a model cannot use. The message names the cause and the remedy."""


@dataclass(frozen=True)
class Encoding:
    """Turns named columns into a float32 matrix. The matrix is in name order, whatever order was given."""

    kinds: dict[str, ColumnType]
    categories: dict[str, list[str]]
    rescaling: dict[str, tuple[float, int]]  # offset and binary exponent, where float32 needs them

    @classmethod
    def learn(cls, features: pd.DataFrame) -> "Encoding":
        kinds = {name: column_type_of_dtype(dtype) for name, dtype in features.dtypes.items()}
        categories = {name: _commonest(features[name]) for name in kinds if kinds[name] == "category"}
        names = [name for name in kinds if name not in categories]
        sample = features.iloc[:: max(1, len(features) // 500)]
        offsets, exponents = _rescaling(cls(kinds, categories, {})._read(sample, names))
        needed = np.flatnonzero((offsets != 0) | (exponents != 0))
        return cls(kinds, categories, {names[j]: (float(offsets[j]), int(exponents[j])) for j in needed})

    def encode(self, features: pd.DataFrame) -> np.ndarray:
        names = sorted(self.kinds)
        _require_columns(features, names)
        matrix = np.empty((len(features), len(names)), dtype=np.float32)
        width = max(1, BLOCK_CELLS // max(1, len(features)))
        for start in range(0, len(names), width):
            part = names[start : start + width]
            offsets, exponents = zip(*(self.rescaling.get(name, (0.0, 0)) for name in part), strict=True)
            with np.errstate(over="ignore"):
                values = np.ldexp(self._read(features, part) - offsets, np.negative(exponents))
            matrix[:, start : start + width] = values.clip(-LARGEST, LARGEST)
        return matrix

    def _read(self, features: pd.DataFrame, names: list[str]) -> np.ndarray:
        """(n, len(names)) float64, NaN where missing."""
        frame, values = features[names], np.empty((len(features), len(names)))
        plain = np.array(
            [
                dtype.kind in "fiub" and self.kinds[name] in ("number", "boolean")
                for name, dtype in frame.dtypes.items()
            ],
            dtype=bool,
        )
        values[:, plain] = frame.loc[:, plain].astype(float).to_numpy()
        for j in np.flatnonzero(~plain):
            codes, distinct = pd.factorize(frame.iloc[:, j])
            values[:, j] = np.append(self._read_distinct(names[j], distinct), np.nan)[codes]
        return values

    def _read_distinct(self, name: str, distinct: pd.Index) -> np.ndarray:
        kind = self.kinds[name]
        if kind == "category":
            return _category_codes(distinct, self.categories[name])
        if kind == "date" and distinct.dtype.kind == "M":
            return epoch_seconds(distinct)
        texts = pd.Series([as_text(value) for value in distinct], dtype=object)
        values = epoch_seconds(texts) if kind == "date" else texts.map(as_number).to_numpy(float)
        if len(bad := texts[np.isnan(values) & ~texts.str.lower().isin(["", "nan"])]):
            wanted = "dates such as 2025-01-31" if kind == "date" else f"{kind}s"
            raise ModelInputError(f"Column {name!r} holds {bad.iloc[0]!r}. Give {wanted} or nulls there.")
        return values


@dataclass(frozen=True)
class Predictor:
    """A fitted model that takes raw columns by name."""

    booster: "xgboost.Booster"
    encoding: Encoding
    task: str
    classes: list[Any]  # the user's labels; empty unless the task is classification
    response_rescaling: tuple[float, int] = (0.0, 0)

    @classmethod
    def fit(
        cls,
        features: pd.DataFrame,
        target: "Target",
        *,
        weights: np.ndarray | None = None,
        params: dict[str, Any] | None = None,
        seed: int = 0,
        threads: int = 1,
    ) -> "Predictor":
        """`params` are XGBoost's, plus `n_estimators`."""
        import xgboost

        labels, objective, rescaling = _objective(target)
        options = {"max_bin": 64, "seed": seed, "nthread": threads, **objective, **(params or {})}
        trees = int(options.pop("n_estimators", 100))
        encoding = Encoding.learn(features)
        rows = xgboost.QuantileDMatrix(
            encoding.encode(features),
            labels,
            weight=weights,
            feature_types=["c" if name in encoding.categories else "q" for name in sorted(encoding.kinds)],
            enable_categorical=True,
            max_bin=int(options["max_bin"]),
            nthread=threads,
        )
        classes = [] if target.classes is None else target.classes.tolist()
        return cls(xgboost.train(options, rows, trees), encoding, target.task, classes, rescaling)

    @property
    def features(self) -> list[str]:
        return list(self.encoding.kinds)

    def scores(self, features: pd.DataFrame) -> np.ndarray:
        """(n, C) probabilities, or (n,) responses, or (n,) risks: higher means an earlier event."""
        matrix = self.encoding.encode(features)
        if not len(matrix):
            return np.empty((0, len(self.classes)) if self.classes else 0)
        output = "margin" if self.task == "survival" else "value"
        scores = self.booster.inplace_predict(matrix, predict_type=output).astype(float)
        if self.classes:
            return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores
        offset, exponent = self.response_rescaling
        return np.ldexp(scores, exponent) + offset

    def predict(self, features: pd.DataFrame) -> pd.DataFrame:
        """The column `prediction`, and for classification one `probability_LABEL` for each class."""
        scores = self.scores(features)
        if not self.classes:
            return pd.DataFrame({"prediction": scores}, index=features.index)
        table = pd.DataFrame(scores, features.index, [f"probability_{label}" for label in self.classes])
        table.insert(0, "prediction", pd.Index(self.classes)[scores.argmax(axis=1)])
        return table

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        trees = self.booster.save_raw("ubj")
        described = {
            "format_version": FORMAT_VERSION,
            "sha256": hashlib.sha256(trees).hexdigest(),
            "encoding": asdict(self.encoding),
            "task": self.task,
            "classes": self.classes,
            "response_rescaling": self.response_rescaling,
        }
        (folder / "predictor.json").write_text(json.dumps(described, default=str), encoding="utf-8")
        (folder / "booster.ubj").write_bytes(trees)

    @classmethod
    def load(cls, folder: Path) -> "Predictor":
        import xgboost

        described = json.loads((folder / "predictor.json").read_text(encoding="utf-8"))
        if (version := described.pop("format_version")) > FORMAT_VERSION:
            raise ModelInputError(f"The model has format {version}, from a newer LAFS. Upgrade lafs-select.")
        trees = bytearray((folder / "booster.ubj").read_bytes())
        if hashlib.sha256(trees).hexdigest() != described.pop("sha256"):  # XGBoost would abort the process.
            raise OSError("The model's booster.ubj is damaged.")
        booster = xgboost.Booster(model_file=trees)
        return cls(booster, Encoding(**described.pop("encoding")), **described)


def _commonest(column: pd.Series) -> list[str]:
    counts = sorted((-count, as_text(value)) for value, count in column.value_counts().items() if count)
    return sorted({text for _, text in counts[:MAX_CATEGORIES]})


def _category_codes(distinct: pd.Index, categories: list[str]) -> np.ndarray:
    """A reader may have made 7 of "007", or True of "true": those still find their category."""
    exact = {text: code for code, text in enumerate(categories)}
    parsed = {as_number(text): code for text, code in exact.items()}
    return np.array(
        [exact.get(as_text(v), np.nan if isinstance(v, str) else parsed.get(v, np.nan)) for v in distinct],
        dtype=float,
    )


def _require_columns(features: pd.DataFrame, names: list[str]) -> None:
    given = features.columns
    if missing := [name for name in names if name not in given]:
        raise ModelInputError(f"The rows lack {', '.join(map(repr, missing))}, which the model needs.")
    if repeated := sorted(set(given[given.duplicated()]).intersection(names)):
        raise ModelInputError(f"The rows hold {', '.join(map(repr, repeated))} twice. Keep one of each.")


def _rescaling(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per column, an offset and a binary exponent that keep its detail in float32. Most need neither."""
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=0)
    last = np.maximum(np.isfinite(ordered).sum(axis=0) - 1, 0)
    places = np.rint(np.outer([0, 0.25, 0.5, 0.75, 1], last)).astype(int)
    least, low, middle, high, most = np.nan_to_num(np.take_along_axis(ordered, places, axis=0))
    spread = np.where(high > low, high / 2 - low / 2, most / 2 - least / 2)
    exponents = np.frexp(spread)[1]
    offsets = np.where(spread < 1e-3 * np.abs(middle), middle, 0.0)
    return offsets, np.where((exponents < -3) | (exponents > 32), exponents, 0)


def _objective(target: "Target") -> tuple[np.ndarray, dict[str, Any], tuple[float, int]]:
    """The labels and options that XGBoost wants for the task, and how a response was rescaled."""
    if target.event is not None:
        ranks = np.unique(target.values, return_inverse=True)[1] + 1.0  # Cox needs only their order.
        cox = {"objective": "survival:cox", "max_delta_step": 1}  # Unbounded steps diverge on strong signals.
        return np.where(target.event, ranks, -ranks), cox, (0.0, 0)
    if target.task == "regression":
        offsets, exponents = _rescaling(target.values[:, None].astype(float))
        labels = np.ldexp(target.values - offsets[0], -exponents[0])
        return labels, {"objective": "reg:squarederror"}, (float(offsets[0]), int(exponents[0]))
    if target.n_classes == 2:
        return target.values, {"objective": "binary:logistic"}, (0.0, 0)
    return target.values, {"objective": "multi:softprob", "num_class": target.n_classes}, (0.0, 0)
