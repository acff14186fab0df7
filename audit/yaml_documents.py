"""Read YAML into texts, lists and dicts, remembering the line of each key; and write it.

Scalars stay text until a field types them, so `007` and `NO` survive.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from audit import limits
from audit.errors import Refused

Keys = tuple[Any, ...]


class Fault(Refused):
    """A refusal of a document, in parts for a form that shows it at its place."""

    def __init__(self, name: str, line: int | None, keys: Sequence[Any], reason: str) -> None:
        place = f"{name}, line {line}" if line else name
        path = "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in keys)
        super().__init__(": ".join(filter(None, [place, path.removeprefix("."), reason])))
        self.line, self.keys, self.reason = line, tuple(keys), reason


class Document:
    def __init__(self, content: bytes, name: str) -> None:
        self.name = name
        self._lines: dict[Keys, int] = {}
        self._values = self._characters = 0
        root = self._compose(content)
        self.data: Any = self._convert(root, ()) if root else None

    def fault(self, keys: Sequence[Any], message: str) -> Fault:
        """Names the line of `keys`, or of the nearest key above that exists. Lists count from 1."""
        known = (tuple(keys[:length]) for length in range(len(keys), 0, -1))
        line = next((self._lines[each] for each in known if each in self._lines), None)
        return Fault(self.name, line, keys, message)

    def remark(self, keys: Sequence[Any], message: str) -> str:
        return str(self.fault(keys, message))

    def _compose(self, content: bytes) -> yaml.Node | None:
        try:
            if len(content) > limits.FILE_BYTES:
                raise self.fault(
                    [], f"It can be {limits.megabytes(limits.FILE_BYTES)} at most. Split it."
                )
            self._count(content)
            return yaml.compose(content, yaml.BaseLoader)
        except yaml.reader.ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            reason = "This is not text in UTF-8. Save the file as UTF-8."
            raise Fault(self.name, line, [], reason) from None
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            line = mark.line + 1 if mark else 1
            hint = "Indent with spaces, not tabs." if "\\t" in str(error.problem) else _QUOTING
            problem = ", ".join(filter(None, [error.context, error.problem]))
            raise Fault(self.name, line, [], f"Not valid YAML: {problem}. {hint}") from None
        except (ValueError, OverflowError):
            # PyYAML lets these out for an escape such as "\Uffffffff".
            raise self.fault([], "Not valid YAML: an escape or a number is out of range.") from None
        except RecursionError:
            raise self.fault([], _TOO_DEEP) from None

    def _count(self, content: bytes) -> None:
        """Refuse too many values at once: composing them would take minutes.

        libyaml is fast, but it rejects the escapes of file names that are not UTF-8, so it only
        counts. What it stops at is left for the composer to explain.
        """
        values = depth = 0
        with suppress(yaml.YAMLError):
            for event in yaml.parse(content, yaml.CBaseLoader):
                values += isinstance(event, yaml.NodeEvent)
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                if values > limits.YAML_VALUES:
                    raise self._too_many()
                # A list that is empty may lie at the last level.
                if depth > limits.YAML_DEPTH + 1:
                    raise self.fault([], _TOO_DEEP)

    def _too_many(self) -> Fault:
        return self.fault([], f"It can hold {limits.YAML_VALUES:,} keys and values at most.")

    def _convert(self, node: yaml.Node, keys: Keys) -> Any:
        # Counted as they are expanded, since a few aliases can stand for billions of values.
        self._values += 1
        if self._values > limits.YAML_VALUES:
            raise self._too_many()
        if len(keys) > limits.YAML_DEPTH:
            raise self.fault(keys[:3], _TOO_DEEP)
        if reason := _misreading(node):
            raise self.fault(keys, reason)
        if isinstance(node, yaml.SequenceNode):
            for index, inner in enumerate(node.value):
                self._lines[(*keys, index)] = inner.start_mark.line + 1
            return [self._convert(inner, (*keys, index)) for index, inner in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys)
        self._characters += len(node.value)
        if self._characters > limits.YAML_CHARACTERS:
            raise self.fault([], _TOO_LONG)
        return node.value

    def _mapping(self, node: yaml.MappingNode, keys: Keys) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.fault(keys, f"A key must be text. {_QUOTING}")
            here = (*keys, self._convert(key, keys))
            first, self._lines[here] = self._lines.get(here), key.start_mark.line + 1
            if key.value in own:
                raise self.fault(here, f"This key is given twice; the first is on line {first}.")
            if node.flow_style and _lacks_colon(key, value):
                # It may be the end of a password, so it is not shown.
                reason = _COLON if ":" in key.value else _COMMA
                raise Fault(self.name, key.start_mark.line + 1, keys, reason)
            own[key.value] = self._convert(value, here)
        # In quotes it is a key like any other.
        merges = any(key.value == "<<" and not key.style for key, _ in node.value)
        merged = own.pop("<<") if merges else []
        whole: dict[str, Any] = {}
        for inherited in reversed(merged) if isinstance(merged, list) else [merged]:
            if not isinstance(inherited, dict):
                raise self.fault([*keys, "<<"], "Only mappings can be merged.")
            whole |= inherited
        return whole | own


def _misreading(node: yaml.Node) -> str:
    """What is valid YAML, and would be read as something else than was typed."""
    if not node.tag.startswith("tag:yaml.org,2002:"):
        return "YAML drops a word that starts with !. Put the value in quotes."
    if isinstance(node, yaml.ScalarNode) and not node.style:
        if not node.value and node.start_mark.index < node.end_mark.index:
            return "YAML drops a word that starts with & or !. Put the value in quotes."
        if _CURLY.fullmatch(node.value):
            return "These are curly quotes. Use straight ones in their place, or around them."
    return ""


def _lacks_colon(key: yaml.Node, value: yaml.Node) -> bool:
    """`{name: Smith, John}` has a key John."""
    if value.value or value.start_mark.index < key.end_mark.index:
        return False
    text = key.end_mark.buffer or ""
    return ":" not in text[key.end_mark.pointer : value.start_mark.pointer]


def read_bytes(path: Path) -> bytes:
    """A file that a user names, up to one byte more than a document can have."""
    try:
        with path.open("rb") as file:
            return file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Only as escapes do the rarer line breaks come back as they were.
        odd = not data.replace("\n", "").isprintable()
        style = '"' if odd else "|" if "\n" in data else "'" if _CURLY.fullmatch(data) else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def to_yaml(data: Any) -> str:
    # Through JSON, for plain types that YAML knows.
    plain = json.loads(json.dumps(data))
    return yaml.dump(plain, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


_QUOTING = "Check the indentation, and quote any value with : # { } [ ] , or a leading * & % @."
_COMMA = "Inside { }, a comma ends a value. Put a value that has one in quotes."
_COLON = "Put a space after the colon, or quotes around a value that has a comma."
# Not where the opening one is closed before the end, as in: “Yes” or “No”
_CURLY = re.compile(r"([“„](?![^“”„]*[”“]\W)|[‘‚](?![^‘’‚]*[’‘]\W)).*[”“’‘]", re.S)  # noqa: RUF001
_TOO_LONG = f"With its aliases written out, it can have {limits.YAML_CHARACTERS:,} characters."
_TOO_DEEP = f"Values can be nested {limits.YAML_DEPTH} deep at most."
