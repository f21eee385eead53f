"""Where a report came from: all that a reviewer needs to find the run, and to repeat it."""

import platform
from dataclasses import dataclass, field
from datetime import UTC, datetime

import yaml

from ..config.run import RunConfig

_DISTRIBUTION = "lafs-select"


@dataclass(frozen=True)
class Provenance:
    """What the config does not say. A comparison that stores nothing has no run and no version."""

    data_digest: str
    libraries: dict[str, str]  # versions by name
    source: str  # the hash of LAFS's own code, which differs between two commits of one release
    run_id: str | None = None
    version: int | None = None
    time: datetime = field(default_factory=lambda: datetime.now(UTC))

    def facts(self, config: RunConfig) -> dict[str, str]:
        """Texts by label, without those that do not apply."""
        settings = config.redacted()
        libraries = {"Python": platform.python_version(), **self.libraries}
        own_version = libraries.pop(_DISTRIBUTION, "not installed")
        facts = {
            "Date": f"{self.time:%Y-%m-%d %H:%M} UTC",
            "Model": self.version and f"{config.model_name} version {self.version}",
            "MLflow run": self.run_id,
            "Data": settings["data"],
            "Query": settings["query"],
            "Labels": settings["labels"],
            "Data digest": self.data_digest,
            "Seed": str(config.seed),
            "LAFS": f"{own_version} (source {self.source})",
            "Libraries": ", ".join(f"{name} {version}" for name, version in libraries.items()),
        }
        return {label: text for label, text in facts.items() if text}


def config_text(config: RunConfig) -> str:
    """The config as the run used it, as YAML that `lafs run` reads. It has no credentials."""
    used = {key: value for key, value in config.redacted().items() if value not in (None, [], {})}
    return yaml.safe_dump(used, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)
