"""What one reading of a table is told, and what it finds out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..config.data import ReadSettings
from ..errors import format_names

READING_VERSION = 1


@dataclass
class Context:
    settings: ReadSettings
    wanted: Sequence[str] = ()  # columns that the caller expects; they help to find the header
    streaming: bool = False  # True when only the wanted columns are needed, piece by piece
    keep_sparse: bool = False
    # Guesses that a model must repeat. Training fills this in; predicting starts from it.
    reading: dict[str, Any] = field(default_factory=dict)

    # What the file showed.
    separator: str | None = None
    other_sheets: list[str] = field(default_factory=list)
    open_ended: bool = False  # the last line has no line end
    headerless: bool = False
    label_last: bool = False  # the form has its label in the last column by convention
    unnamed: set[str] = field(default_factory=set)  # columns with a gap for a name
    sparse: Any = None  # with `keep_sparse`, the Matrix whose features stayed out of the table

    _notes: dict[str, dict[str, None]] = field(default_factory=dict)
    _assumed: dict[str, dict[str, None]] = field(default_factory=dict)

    def note(self, sentence: str, *names: str) -> None:
        """Tell the user once. Where `sentence` gets names, its `{}` lists those of all calls."""
        self._notes.setdefault(sentence, {}).update(dict.fromkeys(names))

    def assume(self, phrase: str, *names: str) -> None:
        """Like `note`, for a guess. All guesses share one sentence."""
        self._assumed.setdefault(phrase, {}).update(dict.fromkeys(names))

    def assume_missing(self, texts: list[str]) -> None:
        if guessed := [text for text in texts if text.strip() and text not in self.settings.missing]:
            self.assume("{} for a missing value (--missing)", *guessed)

    @property
    def notes(self) -> list[str]:
        assumed = [f"Assumed {'; '.join(_worded(self._assumed))}."] if self._assumed else []
        return assumed + _worded(self._notes)


def _worded(texts: dict[str, dict[str, None]]) -> list[str]:
    return [text.replace("{}", format_names(names), 1) if names else text for text, names in texts.items()]
