"""A fitted model that takes raw columns by name: what scores every fold, and what is served.

A registered model carries a copy of this file, so it may import only numpy, pandas and the other files
that are copied with it.
"""

import hashlib
import json
import re
import sys
from dataclasses import asdict, dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.column_types import ColumnType
from .encoding import Encoding
from .errors import ModelInputError
from .scorers import SCORERS, EstimatorScorer, PaperScorer, Scorer

FORMAT_VERSION = 3
BOOSTING_LIBRARIES = ("xgboost", "lightgbm")
# A model needs the minor version that saved it, unless an older one is known to read it right.
OLDEST_READERS = {("xgboost", (3, 2)): (3, 1)}


@dataclass(frozen=True)
class Predictor:
    """A fitted model of any kind. `fit_model` makes one."""

    name: str  # of the ModelSpec
    scorer: Scorer
    encoding: Encoding
    task: str
    classes: list[Any]  # the user's labels; empty unless the task is classification
    positive: Any = None  # of two classes, the one of interest
    threshold: float | None = None  # the probability of `positive` from which it is predicted

    @property
    def features(self) -> list[str]:
        return list(self.encoding.kinds)

    @property
    def column_types(self) -> dict[str, ColumnType]:
        return self.encoding.kinds

    def scores(self, features: pd.DataFrame) -> np.ndarray:
        """Return (n, C) probabilities, or (n,) responses, or (n,) risks: higher means an earlier event."""
        if not len(features):
            self.encoding.read(features)  # A missing column is an error even then.
            return np.empty((0, len(self.classes)) if self.classes else 0)
        return self.scorer.scores(self.encoding, features)

    def predict(self, features: pd.DataFrame) -> pd.DataFrame:
        """Return the column `prediction`, and for classification one `probability_LABEL` for each class."""
        scores = self.scores(features)
        if not self.classes:
            return pd.DataFrame({"prediction": scores}, index=features.index)
        table = pd.DataFrame(scores, features.index, [f"probability_{label}" for label in self.classes])
        table.insert(0, "prediction", pd.Index(self.classes)[self._predicted_codes(scores)])
        return table

    def check_usable(self) -> None:
        """Raise ModelInputError if the user's estimator was pickled under other libraries, and fails here."""
        scorer = self.scorer
        if isinstance(scorer, EstimatorScorer) and (scorer.load_error or scorer.changed_versions):
            row: dict[str, Any] = dict.fromkeys(self.features, 1.0)
            row |= {name: "2020-01-01" for name in row if self.column_types[name] == "date"}
            row |= {name: next(iter(known), None) for name, known in self.encoding.categories.items()}
            self.scores(pd.DataFrame([row]))

    def _predicted_codes(self, scores: np.ndarray) -> np.ndarray:
        if self.threshold is None:
            return scores.argmax(axis=1)
        positive = self.classes.index(self.positive)
        return np.where(scores[:, positive] >= self.threshold, positive, 1 - positive)

    def save(self, folder: Path) -> None:
        """Write predictor.json and the scorer's files."""
        folder.mkdir(parents=True, exist_ok=True)
        fields, files = self.scorer.to_stored()
        versions = {name: getattr(import_module(name), "__version__", None) for name in self.scorer.modules()}
        description = {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "kind": self.scorer.kind,
            "libraries": {name: version for name, version in versions.items() if version},
            "files": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
            "task": self.task,
            "classes": self.classes,
            "positive": self.positive,
            "threshold": self.threshold,
            "encoding": asdict(self.encoding),
            "scorer": fields,
        }
        (folder / "predictor.json").write_text(json.dumps(description, default=_as_json), encoding="utf-8")
        for name, content in files.items():
            (folder / name).write_bytes(content)

    @classmethod
    def load(cls, folder: Path) -> "Predictor":
        """Read a folder of any format up to the current one."""
        description = json.loads((folder / "predictor.json").read_text(encoding="utf-8"))
        version = description["format_version"]
        if version > FORMAT_VERSION:
            raise ModelInputError(f"The model has format {version}, from a newer LAFS. Upgrade lafs-select.")
        if version == 1:
            description = _from_format_1(description)
        files = {name: _read_checked(folder / name, digest) for name, digest in description["files"].items()}
        _check_libraries(_xgboost_version(files["booster.ubj"]) if version == 1 else description["libraries"])
        scorer = SCORERS[description["kind"]].from_stored(description["scorer"], files)
        if isinstance(scorer, EstimatorScorer):
            scorer = replace(scorer, changed_versions=_changed_versions(description["libraries"]))
        return cls(
            description["name"],
            scorer,
            Encoding(**description["encoding"]),
            description["task"],
            description["classes"],
            description["positive"],
            description["threshold"],
        )


def _as_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else str(value)


def _from_format_1(description: dict[str, Any]) -> dict[str, Any]:
    return description | {
        "name": PaperScorer.kind,
        "kind": PaperScorer.kind,
        "files": {"booster.ubj": description["sha256"]},
        "positive": None,
        "threshold": None,
        "scorer": {"task": description["task"], "response_rescaling": description["response_rescaling"]},
    }


def _read_checked(path: Path, digest: str) -> bytes:
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:  # XGBoost would abort the process.
        raise OSError(f"The model's {path.name} is damaged.")
    return content


def _xgboost_version(booster: bytes) -> dict[str, str]:
    """Format 1 records no version, but a booster's file ends with it: a UBJSON array of three bytes."""
    found = re.search(rb"version\[#L\0{7}\x03i(.)i(.)i(.)\}\Z", booster[-64:], re.DOTALL)
    return {"xgboost": ".".join(str(ord(part)) for part in found.groups())} if found else {}


def _check_libraries(versions: dict[str, str]) -> None:
    """An older XGBoost can load a newer one's model and predict wrongly, with no warning."""
    for name in BOOSTING_LIBRARIES:
        if name not in versions:
            continue
        saved = _major_minor(versions[name])
        needed = OLDEST_READERS.get((name, saved), saved)
        installed = import_module(name).__version__
        if _major_minor(installed) < needed:
            raise ModelInputError(
                f"The model was saved by {name} {versions[name]}, and the installed {installed} could "
                f"predict wrongly with it. Upgrade {name} to {needed[0]}.{needed[1]} or later."
            )


def _changed_versions(saved: dict[str, str]) -> str:
    """Return a sentence for each library that unpickling has loaded in another version than the saved one."""
    installed = {name: getattr(sys.modules.get(name), "__version__", saved[name]) for name in saved}
    return " ".join(
        f"It was saved with {'scikit-learn' if name == 'sklearn' else name} {version}, "
        f"and {installed[name]} is installed."
        for name, version in saved.items()
        if installed[name] != version
    )


def _major_minor(version: str) -> tuple[int, int]:
    major, minor = re.findall(r"\d+", version)[:2]
    return int(major), int(minor)
