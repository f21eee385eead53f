"""Loading what the gate needs to know about the champion."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial

from ....errors import InputError, RunError
from ....models.errors import ModelInputError
from ....promotion.champion import Champion, PastVersion, count_missed_nights, find_origins, find_references
from ....promotion.table_summary import TableSummary
from ...workspace.snapshots import find_table
from .trained_inputs import load_model
from .versions import CHAMPION, ForeignVersionError, Registry


def load_champion(registry: Registry, version: int) -> Champion:
    """The champion, with the earlier ones that the gate looks back to."""
    history, versions = registry.history(), registry.versions()
    load = cache(partial(_load_past, registry))

    def load_earlier(earlier: int) -> PastVersion | None:
        with suppress(RunError, ForeignVersionError):  # It may have been deleted, and later ones will do.
            return load(earlier) if earlier in versions else None
        return None

    own = load(version)
    references = [
        replace(past, nights=nights)
        for earlier, nights in find_references(history, version).items()
        if (past := load_earlier(earlier))
    ]
    origin = next(filter(None, map(load_earlier, find_origins(history, version))), own)
    predictor, inputs = load_model(registry, version)
    trained_at = datetime.fromtimestamp(versions[version].creation_timestamp / 1000, UTC)
    n_missed = count_missed_nights(history, version)
    return Champion(references, origin, predictor, inputs.profiles, trained_at, n_missed)


def check_usable(registry: Registry, version: int) -> None:
    """Raise unless the version loads and scores under the installed libraries, as a champion must."""
    try:
        registry.predictor(version).check_usable()
    except ModelInputError as error:
        raise InputError(str(error)) from None


def needs_replacing(registry: Registry) -> bool:
    """Whether an upgrade has broken the champion's pickle, so that the same data deserve a new model."""
    version = registry.alias(CHAMPION)
    if version is None:
        return False
    try:
        registry.predictor(version).check_usable()
    except ModelInputError:
        return True
    except (InputError, RunError):  # A new model would not mend these.
        pass
    return False


def _load_past(registry: Registry, version: int) -> PastVersion:
    """A version without a stored summary gets that of its snapshot, if the workspace has it."""
    record = registry.record(version)
    try:
        with registry.downloaded(version, "version/table.npz") as path:
            summary: TableSummary | None = TableSummary.load(path)
    except RunError:
        dataset = find_table(record.data_digest)
        summary = None if dataset is None else TableSummary.of(dataset)
    return PastVersion(version, record, registry.training_rows(version), summary)
