"""Users' text inside Markdown, where it must stay text."""

import re

MAX_NAME_LENGTH = 100

# What could start emphasis, a link, HTML, a table, a formula, a mention or an emoji.
_MARKUP = r"[\\`*\[\]<>&~|$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\."
# The gate's sentences have these code spans of their own.
_OWN_CODE = r"`(?:lafs \w+|margin)`"


def as_prose(text: str, max_length: int | None = None) -> str:
    """The text on one line, with its markup as character references, which every dialect shows literally.

    `max_length` bounds the result, references included.

    >>> as_prose("'<b>' and 'a_b' differ. Use `lafs promote`.")
    "'&#60;b&#62;' and 'a_b' differ. Use `lafs promote`."
    """

    def escape(match: re.Match[str]) -> str:
        return match["code"] or f"&#{ord(match[0])};"

    text = _on_one_line(text)
    while True:
        escaped = re.sub(f"(?P<code>{_OWN_CODE})|{_MARKUP}", escape, text, flags=re.IGNORECASE)
        if max_length is None or len(escaped) <= max_length:
            return escaped
        text = _shorten(text, len(text) * max_length // len(escaped))


def as_code(name: str) -> str:
    """A name as a code span.

    >>> as_code("age"), as_code("a`b")
    ('`age`', '`` a`b ``')
    """
    text = _on_one_line(_shorten(name, MAX_NAME_LENGTH))
    if "<" in text:  # MLflow's renderer looks for HTML before it looks for code spans.
        return f"<code>{as_prose(text, 2 * MAX_NAME_LENGTH)}</code>"
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * (longest_run + 1)
    padding = " " if longest_run or text.endswith("\\") else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def list_names(names: list[str], max_length: int) -> str:
    """As many names as fit in about `max_length` characters, and the number of the rest.

    >>> list_names(["age", "income", "city"], max_length=16)
    '`age`, `income` and 1 more'
    """
    listed = ""
    for count, name in enumerate(names):
        longer = f"{listed}, {as_code(name)}" if listed else as_code(name)
        if listed and len(longer) > max_length:
            return f"{listed} and {len(names) - count:,} more"
        listed = longer
    return listed


def _shorten(text: str, max_length: int) -> str:
    """The text, cut to at most this length and then marked with an ellipsis."""
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def _on_one_line(text: str) -> str:
    words = " ".join(text.split())
    return "".join(each if each.isprintable() else "\N{REPLACEMENT CHARACTER}" for each in words)
