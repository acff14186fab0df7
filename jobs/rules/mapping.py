"""Look values up in mapping lists."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from unicodedata import normalize

from audit.errors import did_you_mean
from jobs.rules.casting import brief
from jobs.rules.context import Environment
from jobs.rules.definitions import Mappings


class Index:
    def __init__(self, name: str, mappings: Mappings) -> None:
        self.name, self.mappings = name, mappings
        self.missed: list[str] | None = None
        self._as_typed: dict[str, str] = {}
        self._folded: dict[str, str] = {}
        for key, value in mappings.entries:
            self._as_typed.setdefault(key, value)
            self._folded.setdefault(self._fold(key), value)

    def _fold(self, text: str) -> str:
        """Macs spell an accent as a character of its own, and spreadsheets do not."""
        return normalize("NFC", text if self.mappings.case_sensitive else text.casefold())

    def look_up(self, text: str, report: bool) -> str | None:
        if (found := self._as_typed.get(text)) is not None:
            return found
        folded = self._fold(text)
        found = self._folded.get(folded)
        if found is None and not self.mappings.exact:
            found = next((v for key, v in self._folded.items() if key and key in folded), None)
        if found is None and text:
            if self.missed is not None:
                self.missed.append(text)
            elif report or self.mappings.missing_is_error:
                raise ValueError(f"{brief(text)} has no entry in list {self.name!r}. Add one.")
        return found


def unknown(name: str, lists: Collection[str]) -> str:
    return f"Unknown mapping list {name!r}. {did_you_mean(name, lists)}"


def index_of(name: str, environment: Environment) -> Index:
    if name not in environment.indexes:
        if name not in environment.lists:
            raise ValueError(unknown(name, environment.lists))
        environment.indexes[name] = Index(name, environment.lists[name])
    return environment.indexes[name]


@contextmanager
def noting_misses(name: str, environment: Environment) -> Iterator[list[str]]:
    """Inside the block, a key that this list lacks is noted and is no error."""
    index = index_of(name, environment) if name in environment.lists else Index(name, Mappings())
    index.missed = []
    try:
        yield index.missed
    finally:
        index.missed = None
