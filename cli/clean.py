"""`lafs clean`."""

from dataclasses import asdict
from typing import Annotated

import typer

from ..errors import InputError
from .options import AsJson
from .output import show, show_json, show_table


def clean(
    keep_versions: Annotated[
        int | None,
        typer.Option(
            min=0, help="Keep the tables of only this many latest versions, and of those with an alias."
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be freed.")] = False,
    as_json: AsJson = False,
) -> None:
    """Free the snapshots and caches that no registered version needs."""
    from rich.filesize import decimal

    from ..services.workspace.paths import Workspace

    workspace = Workspace.current()
    if not workspace.home.exists():
        raise InputError(f"There is no workspace at {workspace.home}. Set LAFS_HOME to the one to clean.")
    from ..services.mlflow.cleaning import clean_workspace

    usage = clean_workspace(workspace, keep_versions=keep_versions, dry_run=dry_run)
    if as_json:
        show_json({"dry_run": dry_run, **{name: asdict(tally) for name, tally in usage.items()}})
        return
    rows = [
        [name, tally.freed_files, decimal(tally.freed_bytes), tally.kept_files, decimal(tally.kept_bytes)]
        for name, tally in usage.items()
    ]
    show_table(["", "files to free" if dry_run else "files freed", "size", "files kept", "size"], rows)
    show("Runs, reports and registered models are never removed.")
