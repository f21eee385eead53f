"""Turning a YAML file and flags into checked settings."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from ..errors import InputError, suggest
from .base import ConfigSection, as_list, as_parameter
from .run import ColumnRule, RunConfig
from .user_code import is_import_path, make_importable

CONFIG_SUFFIXES = (".yaml", ".yml")
MAX_CONFIG_BYTES = 10_000_000
_YAML_HINTS = {
    "\\t": " Indent with spaces, not tabs.",
    "alias": " Put a value that starts with * in quotes.",
    "mapping values": " Put a value that holds ': ' in quotes, and check the indentation.",
    "escape": " Put a path with backslashes in single quotes.",
}
_SKLEARN_NAMES = {
    "random_state": "seed",
    "cv": "folds",
    "scoring": "metric",
    "estimator": "model",
    "groups": "group",
}
Section = TypeVar("Section", bound=ConfigSection)

# Text that is copied from a web page or a chat has no-break spaces, which YAML takes for letters.
_SPACE = r"[ \xa0\u2000-\u200a\u202f\u205f\u3000]"
_LAYOUT = re.compile(
    rf"(?:^{_SPACE}*(?:-{_SPACE}+)?|[{{,]{_SPACE}*)[\w.-]+{_SPACE}*:{_SPACE}+"  # up to a key's value
    rf"|^(?:{_SPACE}|-)+"  # indentation and a list's dash
    rf"|(?<!{_SPACE}){_SPACE}+(?=#|\r|\0|$)",  # before a comment or the line's end
    re.MULTILINE,
)


@dataclass(frozen=True)
class SavedSuite:
    expectations: list[dict[str, Any]]
    parameters: dict[str, Any]  # for its $PARAMETER references; empty if it has none


class _ConfigLoader(yaml.SafeLoader):
    """Refuses a key given twice, where YAML would silently take the last, and aliases, which can explode."""

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)  # This decodes all of it.
        self.buffer = _LAYOUT.sub(lambda layout: re.sub(_SPACE, " ", layout[0]), self.buffer)

    def construct_scalar(self, node: Any) -> Any:
        text = super().construct_scalar(node)
        return text.strip() if node.style is None else text  # No unquoted value has spaces at its ends.

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(problem=f"{name!r} is given twice", problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            mark = self.peek_event().start_mark
            raise yaml.MarkedYAMLError(problem="an alias is not allowed", problem_mark=mark)
        return super().compose_node(parent, index)

    def construct_plain(self, node: yaml.ScalarNode) -> Any:
        """Keep `no`, `010`, `1.10` and `2024-01-01` as typed: they may be column names or labels."""
        value = as_parameter(node.value)
        return value if type(value) in (int, float) and str(value) == node.value else node.value


for _tag in ("bool", "int", "float", "timestamp"):
    _ConfigLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _ConfigLoader.construct_plain)


def load_config(source: str | Path, flags: dict[str, Any] | None = None) -> RunConfig:
    """The settings for a config file or a table. Flags override the file, and local paths become absolute."""
    flags = flags or {}
    _find_users_modules(flags, Path.cwd())
    if not str(source).lower().endswith(CONFIG_SUFFIXES):
        return check_settings(RunConfig, {"data": str(source), **flags}).relative_to(Path.cwd())
    path = Path(source).expanduser()
    values = read_yaml(path) | flags
    _find_users_modules(values, path.parent)
    config = check_settings(RunConfig, values, where=str(path))
    # A path in the file is relative to the file; one in a flag, to where the user stands.
    here = config.relative_to(Path.cwd())
    return config.relative_to(path.parent).model_copy(update={key: getattr(here, key) for key in flags})


def _find_users_modules(values: dict[str, Any], folder: Path) -> None:
    given = [values.get("model"), values.get("metric"), values.get("choose_method")]
    if any(map(is_import_path, [*given, *as_list(values.get("methods"))])):
        make_importable(folder)


def read_yaml(path: Path) -> dict[str, Any]:
    """A config file's keys and values. A key with no value is left out, and so takes its default."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the config {path}: {error.strerror}.") from None
    if len(raw) > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is over {MAX_CONFIG_BYTES // 10**6} MB, which is too large for a config.")
    try:
        values = yaml.load(raw, _ConfigLoader)
    except yaml.reader.ReaderError:
        raise InputError(f"{path} is not UTF-8 text, or has control characters. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        # The line itself is not quoted: it may hold a password.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        description = f"{error.context} {error.problem}"
        hint = next((hint for sign, hint in _YAML_HINTS.items() if sign in description), "")
        raise InputError(f"{path}{line} is not valid YAML: {error.problem}.{hint}") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise InputError(f"{path} is not valid YAML. Write one `key: value` on each line.") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold `key: value` lines. `lafs init DATA` writes an example.")
    return {str(key): value for key, value in values.items() if value is not None}


def read_suite(path: Path) -> SavedSuite:
    """Read a Great Expectations suite that was saved as JSON."""
    try:
        saved = json.loads(path.read_bytes())
        expectations = [dict(expectation) for expectation in saved["expectations"]]
        parameters = dict(saved.get("suite_parameters") or {})
        return SavedSuite(expectations, parameters if "$PARAMETER" in json.dumps(expectations) else {})
    except OSError as error:
        raise InputError(f"Cannot read the suite {path}: {error.strerror}.") from None
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError(f"{path} is not a suite. Save `suite.to_json_dict()` as JSON.") from None


def check_settings(model: type[Section], values: dict[str, Any], where: str | None = None) -> Section:
    """Build the settings, or say what is wrong with each key. Values are never echoed."""
    try:
        return model(**values)
    except ValidationError as error:
        messages: dict[str, str] = {}  # the first for each key
        for problem in error.errors():
            key, message = _explain(problem, model)
            messages.setdefault(key, f"{where}: {message}" if where else message)
        raise InputError("\n".join(messages.values())) from None


def _explain(problem: Any, model: type[ConfigSection]) -> tuple[str, str]:
    """Return the key that one of pydantic's errors is about, and a message for it."""
    location = problem["loc"]
    in_rule = location[0] == "rules" and len(location) > 2
    key = f"rules[{location[1]}].{location[2]}" if in_rule else str(location[0])
    if problem["type"] == "extra_forbidden":
        if _SKLEARN_NAMES.get(key) in model.model_fields:
            return key, f"Unknown key {key!r}. Did you mean {_SKLEARN_NAMES[key]!r}?"
        return (
            key,
            f"Unknown key {key!r}. {suggest(location[-1], (ColumnRule if in_rule else model).model_fields)}",
        )
    if problem["type"] == "missing":
        return key, f"The key {key!r} is missing."
    cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    cause = cause.replace("a valid integer, unable to parse string as an integer", "a whole number")
    return key, f"Bad value for {key!r}: {cause.rstrip('.')}{'' if cause.endswith('?') else '.'}"
