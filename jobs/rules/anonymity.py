"""A value that a route anonymises must not reach the target in a name, a path or an id either."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from connectors.description import Description, ItemType
from connectors.item import COLUMNS, Item
from jobs.rules.casting import text_of, values_of
from jobs.rules.context import Environment
from jobs.rules.definitions import Route
from jobs.rules.functions.anonymising import hash_
from jobs.rules.reshaped import Reshaped
from jobs.rules.rule import Rule

# Where these hold a value, they get what stands in for it.
_FOLLOWING = {name: COLUMNS[name] for name in ("name", "creator", "lastmodifier")}
_PATHS = {name: COLUMNS[name] for name in ("path", "placementpath")}
_WORD = re.compile(r"[^\W_]+")
_BETWEEN_WORDS = r"(?:%[0-9A-F]{2}|[\W_])*"
# A shorter value may be in a name or an id by chance.
_LEAST_LETTERS, _LEAST_DIGITS = 3, 6


class _Secret(NamedTuple):
    # The source's attribute, casefolded, and the target's that its rule gives.
    attribute: str
    result: str
    text: str
    # Whether the source makes the item's id of it.
    is_key: bool

    def spans(self, text: str | None) -> list[tuple[int, int]]:
        """Where it is, in any case and with anything between its words, as in `jo_doe.pdf`."""
        if not text or len(self.text) > 2 * len(text):
            return []
        words = _WORD.findall(self.text)
        if not words or words[0].casefold() not in text.casefold():
            return []
        letters = "".join(words)
        least = _LEAST_DIGITS if letters.isdigit() else _LEAST_LETTERS
        if len(letters) < least and not self.is_key:
            return [(0, len(text))] if text == self.text and not letters.isdigit() else []
        pattern = rf"(?<![^\W_]){_BETWEEN_WORDS.join(map(re.escape, words))}(?![^\W_])"
        if not self.text.isalnum():
            pattern = f"{re.escape(self.text)}|{pattern}"
        return [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)]


def anonymised(route: Route, rules: Sequence[tuple[str, Rule]]) -> dict[str, str]:
    """What goes through Hash or Pseudonym and is not copied as well, each with its rule's name."""
    ruled = {name.casefold() for name, _ in rules}
    copied = {rule.copied.casefold() for _, rule in rules if rule.copied}
    found: dict[str, str] = {}
    for name, rule in rules:
        for attribute in rule.conceals - copied:
            goes_along = attribute in COLUMNS or route.unmapped == "copy"
            if attribute == name.casefold():
                found[attribute] = name
            elif attribute in ruled or not goes_along:
                found.setdefault(attribute, name)
    return found


def _key_of(source: Description, kind: ItemType) -> set[str]:
    table = kind.details.get("table") or {}
    return set(map(str.casefold, table.get("key") or source.metadata.get("id_columns") or ()))


class Anonymity:
    """For one route."""

    def __init__(
        self, rules: Sequence[tuple[str, Rule]], names: dict[str, str], source: Description
    ) -> None:
        self.names = names
        self.rules = {name.casefold(): rule for name, rule in rules}
        self.keys = {kind.name: _key_of(source, kind) for kind in source.item_types}

    def apply(self, result: Reshaped, item: Item, environment: Environment) -> None:
        """Let the name follow, and note in the result what the id or the path gives away."""
        for secret in sorted(self._secrets(item), key=lambda each: -len(each.text)):
            for column, part in _FOLLOWING.items():
                if self._is_open(column, secret, result):
                    self._follow(result, item, part, secret, environment)
            for column, part in _PATHS.items():
                path = result.columns.get(part, getattr(item, part))
                if self._is_open(column, secret, result) and secret.spans(path):
                    result.exposes.setdefault(part, secret.result)
            referred = secret._replace(is_key=False)
            ids = [to for _, to in item.references]
            ids = ids if result.references is None else [to for _, to in result.references]
            if secret.is_key or secret.spans(item.id):
                result.exposes.setdefault("id", secret.result)
            if any(map(referred.spans, ids)):
                result.exposes.setdefault("references", secret.result)

    def is_in_id(self, item: Item) -> bool:
        return any(secret.is_key or secret.spans(item.id) for secret in self._secrets(item))

    def _secrets(self, item: Item) -> Iterator[_Secret]:
        keys: Collection[str] = self.keys.get(item.type, ())
        held = [(name.casefold(), value) for name, value in item.attributes.items()]
        held += [(name, getattr(item, COLUMNS[name])) for name in self.names if name in COLUMNS]
        for name, value in held:
            for each in values_of(value) if name in self.names else ():
                if text := text_of(each).strip():
                    yield _Secret(name, self.names[name], text, name in keys)

    def _is_open(self, column: str, secret: _Secret, result: Reshaped) -> bool:
        """Not where a person has put the value there, by hand or by naming it in a rule."""
        if column in map(str.casefold, result.edited):
            return False
        rule = self.rules.get(column) or (self.rules.get("path") if column == "name" else None)
        return not (rule and secret.attribute in rule.reveals)

    def _follow(
        self, result: Reshaped, item: Item, part: str, secret: _Secret, environment: Environment
    ) -> None:
        before = text = result.columns.get(part, getattr(item, part))
        if not (spans := secret.spans(text)):
            return
        stand_in = result.attributes.get(secret.result)
        own = self.rules[secret.result.casefold()]
        if type(stand_in) is not str or not stand_in or "/" in stand_in or own.reveals:
            stand_in = hash_.call(secret.text, environment=environment)
        for start, end in reversed(spans):
            text = text[:start] + stand_in + text[end:]
        result.columns[part] = text
        folder, slash, last = (result.columns.get("path", item.path) or "").rpartition("/")
        if part == "name" and last == before:
            result.columns["path"] = folder + slash + text
        # A rule's result goes along as an attribute too.
        for name, value in result.attributes.items():
            field = COLUMNS.get(name.casefold(), "")
            if field in (part, "path") and field in result.columns and type(value) is str:
                result.attributes[name] = result.columns[field]
