"""Run a rule's queries, which come again for each item with other values."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any

from sqlglot import TokenType

from audit.errors import did_you_mean
from connectors.adapters.database import loading
from connectors.adapters.database.dialects import Rejected
from connectors.adapters.database.schema import ByName
from connectors.adapters.database.subselect import SubSelect
from connectors.errors import ItemError, Refused
from connectors.values import Value

MOST_VALUES = 10_000

# Not a cast, and not the slice in `list[1:n]`.
_PARAMETER = re.compile(r"(?<![\w:\])]):(\w+)")


class LookUps(SubSelect):
    noun = "query"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        # Each query as text, a parameter's name, text, and so on.
        self._pieces: dict[str, list[str]] = {}

    def ask(self, sql: str, parameters: Mapping[str, Value]) -> list[Value]:
        database, seconds = self.database, self.settings["select_timeout"]
        deadline = time.monotonic() + seconds
        try:
            with database.looking():
                database.limit_select(seconds)
                if sql not in self._pieces:
                    self._pieces[sql] = self._prepare(sql)
                statement, bound = self._bind(self._pieces[sql], parameters)
                rows = list(islice(database.stream(statement, bound), MOST_VALUES + 1))
        except ItemError as error:
            if time.monotonic() >= deadline:
                raise self.too_slow() from None
            if isinstance(error, Rejected):
                raise ItemError(f"The query failed with these values: {error}") from None
            raise
        if len(rows) > MOST_VALUES:
            raise ItemError(f"The query returns more than {MOST_VALUES:,} values. Narrow it.")
        return [loading.load_any(raw, self.settings["timezone"]) for (raw,) in rows]

    def without_parameters(self, sql: str) -> str:
        return "NULL".join(self._split(self.with_helpers(sql))[::2])

    def _prepare(self, sql: str) -> list[str]:
        """Whatever is wrong with the query while all its values are NULL is no item's fault."""
        pieces = self._split(self.with_helpers(sql))
        # A parameter may be named like a column, so it waits in a string while names are quoted.
        marked = "'\0'".join(pieces[::2])
        pieces[::2] = self.spelt(marked).split("'\0'")
        try:
            self.require_one_column("NULL".join(pieces[::2]))
        except Rejected as error:
            raise Refused(f"The query failed: {error}") from None
        pieces[::2] = map(self.database.embed, pieces[::2])
        return pieces

    def _split(self, sql: str) -> list[str]:
        pieces, start = [], 0
        for token in self.tokenize(sql):
            if token.token_type == TokenType.COLON and (name := _PARAMETER.match(sql, token.start)):
                pieces += [sql[start : name.start()], name[1]]
                start = name.end()
        return [*pieces, sql[start:]]

    def _bind(self, pieces: list[str], parameters: Mapping[str, Value]) -> tuple[str, list[Any]]:
        known = ByName({name: name for name in parameters})
        texts, bound = pieces.copy(), list[Any]()
        for place in range(1, len(pieces), 2):
            if (name := known.match(pieces[place])) is None:
                hint = did_you_mean(pieces[place], known) if known else "Give it one."
                raise Refused(f"The query's :{pieces[place]} has no value. {hint}")
            value = parameters[name]
            if isinstance(value, datetime) and value.tzinfo:
                # As times without a zone are stored.
                with suppress(OverflowError):
                    value = value.astimezone(self.settings["timezone"])
            texts[place] = self.database.bind(self.database.comparable(value), bound)
        return "".join(texts), bound
