"""What a recipe says about itself in its comments."""

import re
import shlex
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from audit.commands import printable
from audit.errors import Refused, did_you_mean
from audit.yaml_documents import Document
from connectors.registry import adapter_class
from connectors.settings import SettingsForm
from motion.projects.applying import SECTIONS

FOLDER = Path(__file__).parent
_MARK = re.compile(r"\s+# CHANGE: (.+)")
_NEXT = "# Next:\n"
# Entries that can take other names, each with the places that name one. `*` is any entry.
_NAMED_BY: dict[str, list[tuple[str, ...]]] = {
    "connectors": [("jobs", "*", "source"), ("jobs", "*", "target"), ("rule_sets", "*", "source")],
    "rule_sets": [("jobs", "*", "rules")],
    "jobs": [("jobs", "*", "trigger", "job")],
}


class Blank(NamedTuple):
    """A marked value, or the name of an entry."""

    keys: tuple[Any, ...]
    label: str
    help: str
    example: str | list[str]
    secret: bool
    # Where the text has it. A name also stands wherever the entry is named.
    nodes: list[yaml.Node]

    @property
    def key(self) -> str:
        return ".".join(map(str, self.keys))

    @property
    def line(self) -> int:
        return self.nodes[0].start_mark.line + 1

    @property
    def is_name(self) -> bool:
        return len(self.keys) == 2

    @property
    def is_setting(self) -> bool:
        return self.keys[0] == "connectors" and len(self.keys) == 3


class Recipe:
    def __init__(self, path: Path) -> None:
        self.name, self.text = path.stem, path.read_text(encoding="utf-8")
        self.file_name = f"{self.name}.yml"
        self.header = self.text[: self.text.index("\n\n") + 1]
        about, _, self._steps = self.header.partition(_NEXT)
        self.title, summary, *self.details = _uncommented(about).strip().split("\n\n")
        self.summary = " ".join(summary.split())

    def steps(self, file: str = "") -> list[str]:
        """The commands to run next."""
        lines = _uncommented(self._steps).splitlines()
        name = shlex.quote(file or self.file_name)
        return [line.strip().replace("apply FILE", f"apply {name}") for line in lines]

    def as_file(self, file: str = "") -> str:
        return self.with_steps(self.text, self.steps(file))

    def with_steps(self, text: str, steps: list[str]) -> str:
        # A line break in a step would end its comment.
        lines = (f"#   {printable(step)}\n" for step in steps)
        return text.replace(self._steps, "".join(lines), 1)

    @cached_property
    def data(self) -> dict[str, Any]:
        return Document(self.text.encode(), self.file_name).data

    @cached_property
    def blanks(self) -> list[Blank]:
        """The marked values that fit on a line, and then the names."""
        pairs = list(_pairs(yaml.compose(self.text, yaml.BaseLoader), ()))
        return [*self._marked(pairs), *self._names(pairs)]

    def settings_form(self, connector: str) -> type[SettingsForm]:
        return adapter_class(self.data["connectors"][connector]["adapter"]).Settings

    def _marked(self, pairs: list["_Pair"]) -> Iterator[Blank]:
        lines = self.text.splitlines()
        for keys, key, value in pairs:
            row = key.start_mark.line
            if value.end_mark.line != row or isinstance(value, yaml.MappingNode):
                continue
            if not (mark := _MARK.fullmatch(lines[row], value.end_mark.column)):
                continue
            above = takewhile(lambda line: line.lstrip().startswith("#"), reversed(lines[:row]))
            help = " ".join(line.lstrip(" #") for line in reversed(list(above)))
            is_list = isinstance(value, yaml.SequenceNode)
            example = [each.value for each in value.value] if is_list else value.value
            secret = (
                keys[0] == "connectors" and keys[2] in self.settings_form(keys[1]).secret_names()
            )
            yield Blank(keys, mark[1], help, example, secret, [value])

    def _names(self, pairs: list["_Pair"]) -> Iterator[Blank]:
        for keys, key, _ in pairs:
            if len(keys) == 2 and keys[0] in _NAMED_BY:
                section, name = keys
                uses = [
                    value
                    for at, _, value in pairs
                    if (at[0], "*", *at[2:]) in _NAMED_BY[section] and value.value == name
                ]
                kind = str(SECTIONS[section].model()._meta.verbose_name).capitalize()
                yield Blank(keys, f"{kind} {name}", "", name, False, [key, *uses])


class _Pair(NamedTuple):
    keys: tuple[Any, ...]
    key: yaml.Node
    value: yaml.Node


def _pairs(node: yaml.Node | None, keys: tuple[Any, ...]) -> Iterator[_Pair]:
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield _Pair((*keys, key.value), key, value)
            yield from _pairs(value, (*keys, key.value))
    elif isinstance(node, yaml.SequenceNode):
        for number, value in enumerate(node.value, 1):
            yield from _pairs(value, (*keys, number))


def _uncommented(text: str) -> str:
    return re.sub(r"^# ?", "", text, flags=re.MULTILINE)


def recipes() -> dict[str, Recipe]:
    return {path.stem: Recipe(path) for path in sorted(FOLDER.glob("*.yaml"))}


def recipe_named(name: str) -> Recipe:
    if name not in (known := recipes()):
        raise Refused(f"Unknown recipe {name!r}. {did_you_mean(name, known)}")
    return known[name]
