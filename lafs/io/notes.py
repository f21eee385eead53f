"""What the reader tells the user: its assumptions, and what it left out."""

from collections.abc import Iterable

from ..data.missing import MissingTexts
from ..errors import format_names

MAX_NAMED_FILES = 100


class Notes:
    """Collects sentences, each once. The `{}` of a sentence lists the names from all of its calls."""

    def __init__(self) -> None:
        self._sentences: dict[str, dict[str, None]] = {}
        self._assumptions: dict[str, dict[str, None]] = {}
        self._about_files: dict[str, dict[str, None]] = {}

    def add(self, sentence: str, *names: str) -> None:
        self._sentences.setdefault(sentence, {}).update(dict.fromkeys(names))

    def add_files(self, sentence: str, *names: str) -> None:
        """Like `add`, for files that are left out. Many more of them are named, since each may hold rows."""
        self._about_files.setdefault(sentence, {}).update(dict.fromkeys(names))

    def assume(self, phrase: str, *names: str) -> None:
        """Like `add`, for a guess. All guesses share one sentence."""
        self._assumptions.setdefault(phrase, {}).update(dict.fromkeys(names))

    def assume_missing(self, texts: Iterable[str], missing: MissingTexts) -> None:
        """Tell the user of texts that were read as missing without being configured."""
        if assumed := [text for text in texts if text.strip() and text not in missing.configured]:
            self.assume("{} for a missing value (--missing)", *assumed)

    def sentences(self) -> list[str]:
        """Return the notes without the assumptions."""
        about_files = [
            text.format(format_names(names, MAX_NAMED_FILES)) for text, names in self._about_files.items()
        ]
        return [*about_files, *_with_names(self._sentences)]

    def to_list(self) -> list[str]:
        sentences = self.sentences()
        if self._assumptions:
            sentences.insert(0, f"Assumed {'; '.join(_with_names(self._assumptions))}.")
        return sentences


def _with_names(texts: dict[str, dict[str, None]]) -> list[str]:
    return [text.replace("{}", format_names(names), 1) if names else text for text, names in texts.items()]
