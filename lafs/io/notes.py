"""What the reader tells the user: its assumptions, and what it left out."""

from ..data.inference.assumptions import Assumptions, with_names
from ..errors import format_names

MAX_NAMED_FILES = 100


class Notes(Assumptions):
    """Collects sentences, each once. The `{}` of a sentence lists the names from all of its calls."""

    def __init__(self) -> None:
        super().__init__()
        self._sentences: dict[str, dict[str, None]] = {}
        self._about_files: dict[str, dict[str, None]] = {}

    def add(self, sentence: str, *names: str) -> None:
        self._sentences.setdefault(sentence, {}).update(dict.fromkeys(names))

    def add_files(self, sentence: str, *names: str) -> None:
        """Like `add`, for files that are left out. Many more of them are named, since each may hold rows."""
        self._about_files.setdefault(sentence, {}).update(dict.fromkeys(names))

    def sentences(self) -> list[str]:
        """Return the notes without the assumptions."""
        about_files = [
            text.format(format_names(names, MAX_NAMED_FILES)) for text, names in self._about_files.items()
        ]
        return [*about_files, *with_names(self._sentences)]

    def to_list(self) -> list[str]:
        return [*super().to_list(), *self.sentences()]
