"""Reading a version's explanation, or working out what can be known of a version that has none."""

import json

from ....explanation.columns import ColumnTable
from ...workspace.snapshots import find_table
from .production import open_registry
from .versions import CHALLENGER, CHAMPION, Registry


def load_explanation(name: str, version: int | None) -> tuple[int, ColumnTable]:
    """The version, by default the champion or else the challenger, and the table of its columns."""
    registry = open_registry(name)
    version = registry.resolve(version, CHAMPION if registry.alias(CHAMPION) else CHALLENGER)
    stored = registry.client.list_artifacts(registry.run_id(version), "version")
    if any(file.path == "version/explanation.json" for file in stored):
        return version, ColumnTable.from_json(registry.stored_json(version, "explanation"))
    return version, _explain_from_records(registry, version)


def _explain_from_records(registry: Registry, version: int) -> ColumnTable:
    from ....explanation.earlier_versions import explain_earlier_version

    record = registry.record(version)
    with registry.downloaded(version, "validation.json") as path:
        reader_notes = json.loads(path.read_text(encoding="utf-8"))["notes"]
    return explain_earlier_version(
        features=record.features,
        method=record.method,
        metric=record.metric,
        config=record.config,
        names=list(registry.stored_json(version, "profile")["columns"]),
        reader_notes=reader_notes,
        dataset=find_table(record.data_digest),
    )
