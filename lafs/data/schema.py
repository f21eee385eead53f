"""How a table was read in training, so that prediction reads it in the same way."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class TableSchema:
    stored: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return self.stored

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "TableSchema":
        return cls(stored)
