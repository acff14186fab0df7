from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import IO, Any

from connectors.tables.cells import as_text
from connectors.tables.columns import join
from connectors.tables.reading import Table
from connectors.values import Value

# By row number: the new values by the column's position, or None to remove the row.
Edits = Mapping[int, Mapping[int, Value] | None]


class Editor(ABC):
    # Without a header, names are keys, which may differ in nothing but case.
    has_header = True

    def __init__(self, settings: Mapping[str, Any], table: Table) -> None:
        self.settings, self.table = settings, table

    @abstractmethod
    def hold(self, value: Value) -> Value:
        """What reading gives once `value` is written. ValueError if it would be cut or changed."""

    @abstractmethod
    def check(self, number: int, row: Mapping[int, Value], changed: list[int]) -> None:
        """Raise ValueError unless the row can become `row`, by changes at those positions."""

    def note(self, row: Mapping[int, Value]) -> str:
        """What other programs will see differently."""
        return ""

    @abstractmethod
    def create(self, file: IO[bytes]) -> None:
        """Write a table without rows or columns."""

    @abstractmethod
    def rewrite(self, old: IO[bytes], new: IO[bytes], edits: Edits) -> None:
        """The table's header and positions are already those of the new file."""

    def text_of(self, value: Value) -> str:
        if isinstance(value, list):
            return join(value, self.settings["value_separator"])
        return as_text(value)
