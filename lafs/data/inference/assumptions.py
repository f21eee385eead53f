"""The guesses that were made in reading a table, for the user to check."""

from collections.abc import Iterable

from ...errors import format_names
from ..missing import MissingTexts


class Assumptions:
    """Collects phrases, each once. The `{}` of a phrase lists the names from all of its calls."""

    def __init__(self) -> None:
        self._phrases: dict[str, dict[str, None]] = {}

    def assume(self, phrase: str, *names: str) -> None:
        self._phrases.setdefault(phrase, {}).update(dict.fromkeys(names))

    def assume_missing(self, texts: Iterable[str], missing: MissingTexts) -> None:
        """Tell the user of texts that were read as missing without being configured."""
        if assumed := [text for text in texts if text.strip() and text not in missing.configured]:
            self.assume("{} for a missing value (--missing)", *assumed)

    def to_list(self) -> list[str]:
        """Return the one sentence that all guesses share, if there are any."""
        return [f"Assumed {'; '.join(with_names(self._phrases))}."] if self._phrases else []


def with_names(texts: dict[str, dict[str, None]]) -> list[str]:
    return [text.replace("{}", format_names(names), 1) if names else text for text, names in texts.items()]
