"""Records of which versions were trained on a stored table, in whichever registry.

`DIGEST.recorded` says that every use of the table is on record. `DIGEST.RUN_ID.json` is one use. A version is
known by its run's id, since one registry can have several addresses, and one address several registries.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from ...io.atomic import atomic_write
from .paths import Workspace

FORMAT_VERSION = 1


@dataclass(frozen=True)
class TableUse:
    digest: str
    run_id: str
    registry: str  # its address without credentials, or a name for the workspace's own
    file: Path


def start_record(workspace: Workspace, digest: str) -> None:
    """Call this before storing a table. One that is stored already may have had uses that nobody recorded."""
    if not any(workspace.snapshots.glob(f"{digest}-*")):
        workspace.table_uses.mkdir(exist_ok=True)
        _record_marker(workspace, digest).touch()


def is_recorded(workspace: Workspace, digest: str) -> bool:
    return _record_marker(workspace, digest).exists()


def record_use(workspace: Workspace, digest: str, run_id: str, registry: str) -> None:
    """Call this before creating the version."""
    with atomic_write(workspace.table_uses / f"{digest}.{run_id}.json") as scratch:
        scratch.write_text(json.dumps({"format_version": FORMAT_VERSION, "registry": registry}))


def read_uses(workspace: Workspace) -> list[TableUse]:
    uses = []
    for file in sorted(workspace.table_uses.glob("*.json")):
        digest, _, run_id = file.stem.partition(".")
        uses.append(TableUse(digest, run_id, json.loads(file.read_text())["registry"], file))
    return uses


def end_record(workspace: Workspace, digest: str) -> None:
    """Call this after freeing a table."""
    _record_marker(workspace, digest).unlink(missing_ok=True)


def _record_marker(workspace: Workspace, digest: str) -> Path:
    return workspace.table_uses / f"{digest}.recorded"
