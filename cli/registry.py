"""`lafs features`, `history`, `promote`, `rollback` and `predict`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from ..config.data import ReadSettings
from ..flows import api
from ..promotion.decision import Decision
from .options import AsJson, with_flags
from .output import show, show_json

Name = Annotated[str, typer.Argument(metavar="NAME", help="A registered model.", show_default=False)]
Version = Annotated[int | None, typer.Option(help="A version to use instead of the champion.")]
Reason = Annotated[str | None, typer.Option(help="Why, for the history.")]


def features(name: Name, version: Version = None, as_json: AsJson = False) -> None:
    """Print the champion's features, best first."""
    from ..services.mlflow.registry.production import open_registry

    registry = open_registry(name)
    version = registry.resolve(version)
    record = registry.record(version)
    if as_json:
        about = {"name": name, "version": version, "method": record.method, "k": len(record.features)}
        show_json({**about, "features": record.features})
    else:
        show("\n".join(record.features))


def history(name: Name, as_json: AsJson = False) -> None:
    """Print every decision about a model, oldest first."""
    from ..promotion.decision import is_paused
    from ..services.mlflow.registry.production import open_registry
    from ..services.mlflow.registry.versions import CHALLENGER, CHAMPION

    registry = open_registry(name)
    decisions = registry.history()
    aliases = {alias: registry.alias(alias) for alias in (CHAMPION, CHALLENGER)}
    if as_json:
        entries = [asdict(decision) for decision in decisions]
        show_json({"name": name, **aliases, "paused": is_paused(decisions), "history": entries})
        return
    for decision in decisions:
        show(f"{decision.when}  {decision.who}", "dim")
        show("\n".join(f"  {line}" for line in decision.lines()))
    holders = {alias: f"version {version}" if version else "none" for alias, version in aliases.items()}
    show(" ".join(f"@{alias}: {holder}." for alias, holder in holders.items()), "bold")
    if is_paused(decisions):
        show("A rollback holds automatic promotion until `lafs promote`.")


def promote(
    name: Name,
    version: Annotated[
        int | None, typer.Option(help="A version to promote instead of the challenger.")
    ] = None,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Make the challenger the champion, without the gate."""
    show_decision(name, api.promote(name, version, reason=reason), as_json)


def rollback(name: Name, reason: Reason = None, as_json: AsJson = False) -> None:
    """Return to the previous champion, and hold automatic promotion until the next `promote`."""
    show_decision(name, api.rollback(name, reason=reason), as_json)


@with_flags(ReadSettings)
def predict(
    name: Name,
    data: Annotated[str, typer.Argument(metavar="DATA", help="The table to score.", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .csv or .parquet file to write.")],
    flags: dict[str, Any],
    version: Version = None,
    id_column: Annotated[str | None, typer.Option("--id", help="A column to copy to the output.")] = None,
    strict: Annotated[bool, typer.Option(help="Write nothing if a feature looks broken.")] = True,
    as_json: AsJson = False,
) -> None:
    """Score a table with the champion."""
    from ..pipeline.intake import load_read_settings
    from ..services.mlflow.registry.predict import predict_file

    source = load_read_settings(data, flags)
    scored = predict_file(
        name, source, output.expanduser(), version=version, id_column=id_column, strict=strict
    )
    if as_json:
        show_json({"name": name, **scored._asdict(), "output": str(output)})
    else:
        show(f"Scored {scored.rows:,} rows with {name} version {scored.version}: {output}")


def show_decision(name: str, decision: Decision, as_json: bool = False) -> None:
    if as_json:
        show_json({"name": name, **asdict(decision), "champion": decision.champion})
        return
    show("\n".join(decision.lines()))
    champion = decision.champion
    show(f"The champion of {name} is version {champion}." if champion else f"{name} has no champion.", "bold")
