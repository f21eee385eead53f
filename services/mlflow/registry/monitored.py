"""Loading what `lafs monitor` needs to know about a version."""

from itertools import chain

from ....health.rows import MonitoredVersion
from ....monitoring.stored import load_table_profile
from .champion import load_champion
from .trained_inputs import load_model
from .versions import CHAMPION, Registry


def load_monitored(registry: Registry, version: int) -> MonitoredVersion:
    model = load_champion(registry, version)
    keys = chain(model.past.rows.columns, *(model.past.summary.key_columns if model.past.summary else ()))
    table = load_table_profile(registry.stored_json(version, "profile"))
    return MonitoredVersion(
        registry.name,
        registry.alias(CHAMPION) == version,
        model,
        load_model(registry, version)[1].schema,
        {name: table[name].kind for name in keys if name not in model.predictor.column_types},
    )
