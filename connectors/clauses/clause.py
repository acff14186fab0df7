from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, tzinfo

from django.db.models import QuerySet

from connectors.adapter import Adapter
from connectors.clauses.checking import Checker
from connectors.clauses.compiling import Compiler
from connectors.clauses.lexing import outline
from connectors.clauses.lists import open_lists
from connectors.clauses.parsing import parse_outline
from connectors.clauses.tree import InSelect, predicates, type_names
from connectors.description import Description
from connectors.last_success import FIRST_RUN, LastSuccess
from connectors.models import Catalog, CatalogItem


class Clause:
    """A WHERE expression. Making one needs no database, and raises Refused if it is bad."""

    def __init__(self, text: str, last_success: LastSuccess | None = None) -> None:
        """Only a job's own clauses have a `last_success`."""
        lexed = outline(text)
        self.text, self._last_success = text, last_success or FIRST_RUN
        self._condition = parse_outline(text, lexed)
        self.names_last_success = lexed.last_success is not None
        if lexed.last_success and last_success is None:
            raise lexed.last_success.refusal(
                ":last_success has a meaning only in a job's roots and filters. Write a time."
            )

    def __str__(self) -> str:
        return self.text

    def check(self, description: Description) -> None:
        """Refuse an unknown column, or a comparison that cannot be meant."""
        Checker(description).check(self._condition)

    def type_names(self) -> set[str] | None:
        """The only types of item that it can match, where it names them."""
        return type_names(self._condition)

    def try_selects(self, source: Adapter) -> None:
        """Refuse a sub-select that the source cannot run."""
        for predicate in predicates(self._condition):
            if isinstance(predicate, InSelect):
                next(source.select(predicate.sql), None)

    @contextmanager
    def matching(
        self, catalog: Catalog, source: Adapter, timezone: tzinfo = UTC
    ) -> Iterator[QuerySet[CatalogItem]]:
        """Give the present items for which the clause is true, as a query valid inside the block.

        The caller holds the catalog's lock throughout. Blocks may nest. Sub-selects run on
        `source` on entry, and times without a zone are read in `timezone`.
        """
        self.check(catalog.description)
        with open_lists(catalog) as lists:
            compiler = Compiler(catalog, source, timezone, lists, self._last_success)
            yield catalog.present_items().filter(compiler.compile(self._condition))
