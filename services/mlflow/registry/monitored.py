"""Loading what `lafs monitor` needs to know about a version."""

from ....health.rows import MonitoredVersion
from ....monitoring.stored import load_table_profile
from .trained_inputs import load_model
from .versions import CHAMPION, Registry


def load_monitored(registry: Registry, version: int) -> MonitoredVersion:
    predictor, inputs = load_model(registry, version)
    training_rows = registry.training_rows(version)
    others = [name for name in training_rows.columns if name not in predictor.column_types]
    table = load_table_profile(registry.stored_json(version, "profile")) if others else {}
    return MonitoredVersion(
        registry.name,
        version,
        registry.alias(CHAMPION) == version,
        registry.record(version),
        predictor,
        inputs.schema,
        inputs.profiles,
        training_rows,
        {name: table[name].kind for name in others},
    )
