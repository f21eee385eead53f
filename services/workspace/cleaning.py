"""Finding and freeing the workspace's files that nothing needs."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..tracking.client import mlflow_client
from .leases import leases_by_state, started_at
from .paths import Workspace


@dataclass
class Usage:
    kept_files: int = 0
    kept_bytes: int = 0
    freed_files: int = 0
    freed_bytes: int = 0


def clean_workspace(workspace: Workspace, *, keep_versions: int | None, dry_run: bool) -> dict[str, Usage]:
    """Free cached folds, logs, and snapshots that no version was trained on. Runs and models stay."""
    usage = {folder: Usage() for folder in (workspace.snapshots, workspace.cache, workspace.logs)}
    with workspace.lock("leases"):  # No run can start meanwhile.
        live, _ = leases_by_state(workspace)
        # A run writes or touches whatever it uses, so a newer file may belong to one that is under way.
        in_use_since = min((started_at(workspace, lease) for lease in live), default=time.time())
        needed = _training_digests(workspace, keep_versions)
        for folder, tally in usage.items():
            for file in folder.glob("*"):
                try:
                    status = file.stat()
                except FileNotFoundError:
                    continue
                if status.st_mtime >= in_use_since or file.name.partition("-")[0] in needed:
                    tally.kept_files += 1
                    tally.kept_bytes += status.st_size
                    continue
                tally.freed_files += 1
                tally.freed_bytes += status.st_size
                if not dry_run:
                    file.unlink(missing_ok=True)
    return {folder.name: tally for folder, tally in usage.items()}


def _training_digests(workspace: Workspace, keep_versions: int | None) -> set[str]:
    """The tables of each model's latest versions, and of any version with an alias."""
    client = mlflow_client(workspace)
    aliased = {
        (model.name, int(version))
        for model in _every_page(client.search_registered_models)
        for version in model.aliases.values()
    }
    by_model = defaultdict(list)
    for version in _every_page(client.search_model_versions):
        by_model[version.name].append((int(version.version), version.tags.get("data_digest")))
    return {
        digest
        for name, versions in by_model.items()
        for age, (number, digest) in enumerate(sorted(versions, reverse=True))
        if digest and (keep_versions is None or age < keep_versions or (name, number) in aliased)
    }


def _every_page(search: Any) -> Iterator[Any]:
    page = search()
    yield from page
    while page.token:
        page = search(page_token=page.token)
        yield from page
