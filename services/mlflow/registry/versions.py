"""One registered model in MLflow: its versions, its aliases and its history.

A decision is a tag of the version that it is about. MLflow cannot write a tag and move an alias in one step,
so a promotion writes its tag as pending, moves `@champion`, and then confirms the tag. A pending tag counts
only if the alias did move. The history therefore agrees with the alias wherever a promotion is cut short.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from ....errors import InputError, RunError, suggest
from ....models.predictor import ModelInputError, Predictor
from ....promotion.decision import Decision
from ....promotion.formats import from_json, to_json
from ....promotion.rows import TrainingRows
from ....promotion.version import VersionRecord
from ...workspace.paths import Workspace
from ..addresses import registry_uri
from ..client import find_experiment
from ..paging import every_page
from ..refusals import RIGHTS_NEEDED, RefusalError, describe_refusal, refusal_explained, refusal_status
from .ownership import DESCRIPTION, is_own_model, is_own_version

CHAMPION = "champion"
CHALLENGER = "challenger"
_DECISION_TAG = "lafs.decision."
MAX_TAG_LENGTH = 60_000
MAX_SHORTENED_REASON_LENGTH = 2000
_NOT_FOUND = "RESOURCE_DOES_NOT_EXIST"
_ABSENT_TAG = "lafs.never-set"  # Deleting it needs the right to write, and changes nothing.
_WITHDRAWN = "withdrawn"  # the value of a pending tag that could not be deleted
_HIDDEN_MODEL_REMEDY = f"Check the name: it may answer so for a model that does not exist. {RIGHTS_NEEDED}"


class ForeignVersionError(InputError):
    """A version that LAFS did not register was asked for its features or its model."""


@dataclass(frozen=True)
class Registry:
    client: MlflowClient
    name: str

    def check_writable(self) -> None:
        """Raise, before any work, if LAFS must not or may not add a version to the model."""
        if not registry_uri(Workspace.current()).startswith("http"):
            self.refuse_if_foreign()
            return
        find_experiment(self.client, self.name)  # First, so that no model is created beside another user's.
        self.create()  # A server shows whether it allows this only by doing it.
        with refusal_explained(f"to change the registered model {self.name!r}"):
            self.client.delete_registered_model_tag(self.name, _ABSENT_TAG)

    def create(self) -> None:
        """Create the model, or check that LAFS may write to the one that exists."""
        try:
            exists = self.model() is not None
        except RefusalError:  # A server with no default permission says so of a missing model too.
            exists = False
        try:
            if not exists:
                with refusal_explained(f"to create the registered model {self.name!r}"):
                    self.client.create_registered_model(self.name, description=DESCRIPTION)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # It is hidden, or another run was quicker.
                raise
        self.refuse_if_foreign()

    def refuse_if_foreign(self) -> None:
        """Raise InputError if the model exists and LAFS did not create it."""
        model = self.model()
        if model is None:
            return
        versions = self.versions()
        if not is_own_model(self.client, model, versions[min(versions)] if versions else None):
            raise InputError(
                f"The registered model {self.name!r} was not created by LAFS, so LAFS leaves it alone. "
                "Use another name (--name, or `name` in the config). To let LAFS add versions and move "
                f"@{CHAMPION} and @{CHALLENGER}, add {DESCRIPTION!r} to the model's description in MLflow."
            )

    def model(self) -> RegisteredModel | None:
        try:
            with refusal_explained(f"to show the registered model {self.name!r}", _HIDDEN_MODEL_REMEDY):
                return self.client.get_registered_model(self.name)
        except MlflowException as error:
            if error.error_code != _NOT_FOUND:
                raise
            return None

    def require(self) -> None:
        if self.model() is None:
            names = [model.name for model in every_page(self.client.search_registered_models)]
            remedy = suggest(self.name, names) if names else "`lafs retrain` registers one."
            raise InputError(f"There is no registered model {self.name!r}. {remedy}")

    def alias(self, alias: str) -> int | None:
        model = self.model()
        version = model.aliases.get(alias) if model else None
        return None if version is None else int(version)

    def resolve(self, version: int | None, alias: str = CHAMPION) -> int:
        """The version asked for, or else the one that the alias points at."""
        self.require()
        version = self.alias(alias) if version is None else version
        if version is None:
            remedy = "`lafs retrain` or `lafs promote`" if alias == CHAMPION else "`lafs run`"
            raise InputError(f"{self.name!r} has no {alias} yet. Use {remedy}, or give --version.")
        versions = self.versions()
        if str(version) not in map(str, versions):  # MLflow's own client gives versions as text.
            newest = f"The newest is {max(versions)}." if versions else "It has none yet."
            raise InputError(f"{self.name!r} has no version {version}. {newest}")
        return int(version)

    def versions(self) -> dict[int, ModelVersion]:
        quote = '"' if "'" in self.name else "'"
        search = partial(self.client.search_model_versions, f"name = {quote}{self.name}{quote}")
        return {int(version.version): version for version in every_page(search)}

    def run_id(self, version: int) -> str:
        found = self.client.get_model_version(self.name, str(version))
        if not is_own_version(found):
            raise ForeignVersionError(
                f"Version {version} of {self.name!r} was not registered by LAFS, so LAFS cannot read it. "
                f"Give one of LAFS's versions as --version, or make one the {CHAMPION} with `lafs promote`."
            )
        return found.run_id or ""

    def record(self, version: int) -> VersionRecord:
        return VersionRecord(**self.stored_json(version, "version"))

    def stored_json(self, version: int, name: str) -> dict[str, Any]:
        with self.downloaded(version, f"version/{name}.json") as path:
            return from_json(path.read_text(encoding="utf-8"), f"Version {version} of {self.name!r}")

    def report(self, version: int) -> str:
        with self.downloaded(version, "report.html") as path:
            return path.read_text(encoding="utf-8")

    def training_rows(self, version: int) -> TrainingRows:
        with self.downloaded(version, "version/rows.npz") as path:
            return TrainingRows.load(path)

    def predictor(self, version: int) -> Predictor:
        with self.downloaded(version, "model/artifacts/predictor") as folder:
            return Predictor.load(folder)

    def history(self) -> list[Decision]:
        """Oldest first."""
        return [entry.decision for entry in self._entries() if entry.took_effect]

    def commit(self, decision: Decision) -> None:
        """Record a decision and act on it. The caller holds the `deciding` lock."""
        entries = self._entries()
        for entry in entries:
            if entry.pending and entry.took_effect:
                self._write(entry.number, entry.decision, pending=False)
            elif entry.pending:
                self._withdraw(entry)
        number = 1
        if entries:
            last = entries[-1]
            both_unchanged = last.decision.decision == decision.decision == "unchanged"
            repeats_last = both_unchanged and last.decision.version == decision.version
            # Consecutive "unchanged" decisions overwrite each other.
            number = last.number if repeats_last else last.number + 1
        if decision.moves_champion:
            self._write(number, decision, pending=True)
            self.client.set_registered_model_alias(self.name, CHAMPION, str(decision.version))
        self._write(number, decision, pending=False)

    def _withdraw(self, entry: "_Entry") -> None:
        """Remove the tag of a promotion that never moved the alias."""
        version = str(entry.decision.version)
        key = f"{_DECISION_TAG}{entry.number}"
        try:
            self.client.delete_model_version_tag(self.name, version, key)
        except MlflowException as error:
            if refusal_status(error) != 403:
                raise
            # EDIT allows writing a version's tag, and only MANAGE allows deleting it.
            self.client.set_model_version_tag(self.name, version, key, _WITHDRAWN)

    def _write(self, number: int, decision: Decision, pending: bool) -> None:
        while len(text := to_json({"pending": pending, **asdict(decision)})) > MAX_TAG_LENGTH:
            # Thousands of names do not fit in a tag. The two versions' own records have them all.
            half = max(len(decision.added), len(decision.removed)) // 2
            decision = replace(
                decision,
                added=decision.added[:half],
                removed=decision.removed[:half],
                reason=decision.reason[:MAX_SHORTENED_REASON_LENGTH],
            )
        # A night without a version goes on the champion's record. Without either, only its run has it.
        if version := decision.version or decision.previous:
            self.client.set_model_version_tag(self.name, str(version), f"{_DECISION_TAG}{number}", text)

    def _entries(self) -> list["_Entry"]:
        versions = self.versions().values() if self.model() else ()
        champion = self.alias(CHAMPION)
        entries = []
        for version in versions:
            for key, text in version.tags.items():
                if key.startswith(_DECISION_TAG) and text != _WITHDRAWN:
                    content = from_json(text, f"The history of {self.name!r}")
                    pending = content.pop("pending")
                    number = int(key.removeprefix(_DECISION_TAG))
                    took_effect = not pending or content["version"] == champion
                    entries.append(_Entry(number, Decision(**content), pending, took_effect))
        return sorted(entries, key=lambda entry: entry.number)

    @contextmanager
    def downloaded(self, version: int, artifact: str) -> Iterator[Path]:
        with TemporaryDirectory() as scratch:
            try:
                yield Path(self.client.download_artifacts(self.run_id(version), artifact, scratch))
            except InputError:
                raise
            except ModelInputError as error:
                raise InputError(str(error)) from None
            except (MlflowException, OSError, ValueError, EOFError, BadZipFile) as error:
                action = f"to show the files of version {version} of {self.name!r}"
                if refusal := describe_refusal(error, action):
                    raise RefusalError(refusal) from None
                raise RunError(
                    f"Cannot read {artifact} of version {version} of {self.name!r} ({type(error).__name__}). "
                    "Check the artifact store and the free disk space. If the file is lost, "
                    "`lafs run` and `lafs promote` replace the version."
                ) from error


@dataclass(frozen=True)
class _Entry:
    number: int
    decision: Decision
    pending: bool
    took_effect: bool
