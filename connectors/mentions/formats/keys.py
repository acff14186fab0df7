"""Where in structured data a value is, and what kind of id is kept there."""

from collections.abc import Iterator, Mapping
from typing import Any

from connectors.values import Value

# The last keys on the way to a value. Lists add none.
Path = tuple[str, ...]


class Leaf(str):
    """A string or number that was read from a text, where it is spelt from `start` to `end`."""

    start: int
    end: int
    quoted: bool

    def at(self, start: int, end: int, quoted: bool) -> "Leaf":
        self.start, self.end, self.quoted = start, end, quoted
        return self


def put(holder: dict[str, Any], key: str, value: Any) -> None:
    """A repeated key keeps all its values, as readers differ on which one counts."""
    holder[key] = [holder[key], value] if key in holder else value


class Keys:
    """Kinds of id by the end of a dotted path, in which `*` is any one key."""

    def __init__(self, embedded: Mapping[str, str], linked: Mapping[str, str] = {}) -> None:
        rules = [
            (tuple(dotted.split(".")) if dotted else (), (kind, kinds is embedded))
            for kinds in (embedded, linked)
            for dotted, kind in kinds.items()
        ]
        rules.sort(key=lambda rule: -len(rule[0]))
        self._longest = max([1, *(len(keys) for keys, _ in rules)])
        self._by_last = {
            last: [rule for rule in rules if rule[0][-1:] == last or rule[0][-1:] == ("*",)]
            for last in {keys[-1:] for keys, _ in rules}
        }

    def __bool__(self) -> bool:
        return bool(self._by_last)

    def kind(self, path: Path) -> tuple[str, bool]:
        """The kind of id at a path, if any, and whether it is embedded."""
        for keys, found in self._by_last.get(path[-1:]) or self._by_last.get(("*",)) or ():
            if len(keys) <= len(path) and all(
                key in ("*", step) for key, step in zip(keys[::-1], path[::-1], strict=False)
            ):
                return found
        return "", False

    def leaves(self, root: list[Value], path: Path) -> Iterator[tuple[Any, Any, Path]]:
        """Each scalar's holder, place in it and path. The holders below `root` become copies."""
        waiting: list[tuple[Any, Any, Path]] = [(root, 0, path)]
        while waiting:
            holder, place, path = waiting.pop()
            value = holder[place]
            if isinstance(value, list):
                value = holder[place] = list(value)
                waiting += [(value, index, path) for index in reversed(range(len(value)))]
            elif isinstance(value, dict):
                value = holder[place] = dict(value)
                waiting += [(value, key, self._under(path, value, key)) for key in reversed(value)]
            else:
                yield holder, place, path

    def _under(self, path: Path, holder: dict[str, Value], key: str) -> Path:
        if key == "value" and isinstance(holder.get("type"), str):  # a StreamField's block
            key = holder["type"]
            if key == "item":
                return path
        key = str(key)
        if key.isdigit():  # PHP's lists have numbers for keys
            return path
        return (*path, *key.split("."))[-self._longest :]


NO_KEYS = Keys({})
