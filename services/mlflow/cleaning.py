"""Finding and freeing the workspace's files that nothing needs."""

import re
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ...errors import format_names
from ...progress import progress
from ..workspace.leases import leases_by_state, started_at
from ..workspace.paths import Workspace
from ..workspace.table_uses import TableUse, end_record, is_recorded, read_uses
from .addresses import describe_registry
from .client import mlflow_client
from .paging import every_page

MAX_NAMED_FILES = 3
# The workspace may be a folder of the user's, with a `cache` or `logs` of its own.
_OWN_FILE = re.compile(r".*[0-9a-f]{16}.*\.(arrow|npz|partial)|(prefect|mlflow)\.log")
_UNKNOWN_USE = (
    "an earlier LAFS did not record which registries use them. If no other registry does, delete them by hand"
)


@dataclass
class Usage:
    kept_files: int = 0
    kept_bytes: int = 0
    freed_files: int = 0
    freed_bytes: int = 0


def clean_workspace(workspace: Workspace, *, keep_versions: int | None, dry_run: bool) -> dict[str, Usage]:
    """Free cached folds, logs, and snapshots that no version in any registry needs. Runs and models stay.

    Only the current registry is asked. The tables that are kept for any other reason are named.
    """
    usage = {folder: Usage() for folder in (workspace.snapshots, workspace.cache, workspace.logs)}
    kept_by_reason = defaultdict(list)
    with workspace.lock("leases"):  # No run can start meanwhile.
        live, _ = leases_by_state(workspace)
        # A run writes or touches whatever it uses, so a newer file may belong to one that is under way.
        in_use_since = min((started_at(workspace, lease) for lease in live), default=time.time())
        client = mlflow_client(workspace)
        uses = [use for use in read_uses(workspace) if use.file.stat().st_mtime < in_use_since]
        versions = list(every_page(client.search_model_versions))
        needed = _training_digests(client, versions, keep_versions)
        uses_elsewhere = _uses_in_other_registries(workspace, client, uses, versions)
        for folder, tally in usage.items():
            for file in sorted(file for file in folder.glob("*") if _OWN_FILE.fullmatch(file.name)):
                try:
                    status = file.stat()
                except FileNotFoundError:
                    continue
                is_kept = status.st_mtime >= in_use_since or _digest_of(file) in needed
                if not is_kept and (reason := _reason_to_keep(workspace, file, uses_elsewhere)):
                    kept_by_reason[reason].append(file.name)
                    is_kept = True
                if is_kept:
                    tally.kept_files += 1
                    tally.kept_bytes += status.st_size
                    continue
                tally.freed_files += 1
                tally.freed_bytes += status.st_size
                if not dry_run:
                    _free(workspace, file)
        for use in set(uses) - set(uses_elsewhere):
            if use.digest not in needed and not dry_run:
                use.file.unlink()
    for reason, names in kept_by_reason.items():
        listed = format_names(names, limit=len(names) if dry_run else MAX_NAMED_FILES)
        progress.say(f"Tables kept because {reason}: {listed}.")
    return {folder.name: tally for folder, tally in usage.items()}


def _training_digests(
    client: MlflowClient, versions: list[ModelVersion], keep_versions: int | None
) -> set[str]:
    """The tables of each model's latest versions, and of any version with an alias."""
    aliased = {
        (model.name, int(version))
        for model in every_page(client.search_registered_models)
        for version in model.aliases.values()
    }
    by_model = defaultdict(list)
    for version in versions:
        by_model[version.name].append((int(version.version), version.tags.get("data_digest")))
    return {
        digest
        for name, numbered in by_model.items()
        for age, (number, digest) in enumerate(sorted(numbered, reverse=True))
        if digest and (keep_versions is None or age < keep_versions or (name, number) in aliased)
    }


def _uses_in_other_registries(
    workspace: Workspace, client: MlflowClient, uses: list[TableUse], versions: list[ModelVersion]
) -> list[TableUse]:
    """The uses whose version the current registry neither has nor has deleted."""
    registry = describe_registry(workspace)
    run_ids = {version.run_id for version in versions}
    absent = [use for use in uses if use.run_id not in run_ids]
    return [use for use in absent if use.registry != registry or not _has_run(client, use.run_id)]


def _has_run(client: MlflowClient, run_id: str) -> bool:
    try:
        client.get_run(run_id)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "PERMISSION_DENIED"):
            raise
        return False
    return True


def _reason_to_keep(workspace: Workspace, file: Path, uses_elsewhere: list[TableUse]) -> str | None:
    """Why to keep a file that the current registry does not need, or None if it can go."""
    if not _is_table(workspace, file):
        return None
    registries = sorted({use.registry for use in uses_elsewhere if use.digest == _digest_of(file)})
    if registries:
        return f"versions in {' and '.join(registries)} were trained on them. Clean with that registry set"
    return None if is_recorded(workspace, _digest_of(file)) else _UNKNOWN_USE


def _free(workspace: Workspace, file: Path) -> None:
    file.unlink(missing_ok=True)
    if _is_table(workspace, file) and not any(file.parent.glob(f"{_digest_of(file)}-*")):
        end_record(workspace, _digest_of(file))


def _is_table(workspace: Workspace, file: Path) -> bool:
    return file.parent == workspace.snapshots and file.suffix == ".arrow"


def _digest_of(file: Path) -> str:
    return file.name.partition("-")[0]
