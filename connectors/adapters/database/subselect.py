"""Run a clause's sub-select, with the helper queries that it names."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sqlglot import Dialect, TokenType
from sqlglot.errors import TokenError
from sqlglot.tokens import Token

from connectors.adapters.database import loading, profiles
from connectors.errors import ItemError, Refused
from connectors.values import Value

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database

_SQLGLOT = {"postgresql": "postgres", "mssql": "tsql", "mariadb": "mysql"}
_STARTS = {TokenType.SELECT, TokenType.WITH, TokenType.L_PAREN, TokenType.VALUES}
_WRITES = {TokenType.INSERT, TokenType.UPDATE, TokenType.DELETE, TokenType.INTO}
_WRITES |= {TokenType.DROP, TokenType.CREATE, TokenType.ALTER, TokenType.SEMICOLON}


class SubSelect:
    noun = "sub-select"

    def __init__(self, database: "Database", tag: str) -> None:
        self.database = database
        self.settings = database.settings
        self.helpers = self.settings["helper_queries"]
        dialect = "sqlserver" if database.dialect == "mssql" else database.dialect
        self.active = {name.lower() for name in [dialect, tag, *self.settings["profiles"]]}
        name = _SQLGLOT.get(database.dialect, database.dialect)
        self.dialect = (Dialect.get(name) or Dialect)()
        self.tokenize = self.dialect.tokenize

    def run(self, sql: str) -> Iterator[Value]:
        database, seconds = self.database, self.settings["select_timeout"]
        deadline = None
        try:
            with database.looking():
                statement = self.spelt(self.with_helpers(sql))
                deadline = time.monotonic() + seconds
                database.limit_select(seconds)
                self.require_one_column(statement)
                for (raw,) in database.stream(statement):
                    if time.monotonic() > deadline:
                        raise ItemError
                    yield loading.load_any(raw, self.settings["timezone"])
        except ItemError as error:
            if deadline and time.monotonic() >= deadline:
                raise self.too_slow() from None
            raise Refused(f"The sub-select failed: {error}") from None

    def require_one_column(self, statement: str) -> None:
        if (count := len(self.database.column_names(statement))) != 1:
            raise Refused(f"A {self.noun} must return one column, not {count}.")

    def too_slow(self) -> Refused:
        return Refused(
            f"The {self.noun} took more than {self.settings['select_timeout']:g} seconds. "
            "Narrow it, or raise `select_timeout` on the connector."
        )

    def _tokens(self, sql: str, what: str) -> list[Token]:
        """The transaction is read-only. This check serves the dialects where it cannot be."""
        try:
            tokens = self.tokenize(sql)
        except TokenError:
            raise Refused(f"{what} has a quote or a comment that is not closed.") from None
        kinds = [token.token_type for token in tokens]
        if not kinds or kinds[0] not in _STARTS or _WRITES.intersection(kinds):
            raise Refused(f"{what} must be a single SELECT that only reads.")
        return tokens

    def with_helpers(self, sql: str) -> str:
        sql = sql.strip().rstrip(";")
        included: dict[str, str] = {}

        def include(query: str, what: str, chain: tuple[str, ...]) -> None:
            for name in self._helpers_in(self._tokens(query, what)):
                if name in chain[:-1]:
                    circle = " → ".join([*chain, name])
                    raise Refused(f"Helper queries cannot use each other in a circle: {circle}.")
                if name not in included and name not in chain:
                    helper = self._helper(name)
                    include(helper, f"Helper query {name!r}", (*chain, name))
                    included[name] = helper

        include(sql, f"A {self.noun}", ())
        if not included:
            return sql
        tables = ", ".join(f"{name} AS (\n{helper}\n)" for name, helper in included.items())
        return f"{self.database.recursive_with} {tables} SELECT * FROM (\n{sql}\n) motion_select"

    def _helpers_in(self, tokens: list[Token]) -> list[str]:
        known = {entry["name"] for entry in self.helpers.values()}
        words = (token.text.lower() for token in tokens if token.token_type != TokenType.STRING)
        return [word for word in words if word in known]

    def _helper(self, name: str) -> str:
        active = {
            key: entry["sql"]
            for key, entry in self.helpers.items()
            if entry["name"] == name and profiles.holds(entry["profiles"], self.active)
        }
        if len(active) == 1:
            return next(iter(active.values()))
        fault = f"is defined by each of {', '.join(active)}" if active else "is not defined"
        raise Refused(
            f"Helper query {name!r} {fault} for the active profiles: "
            f"{', '.join(sorted(self.active))}."
        )

    def spelt(self, sql: str) -> str:
        """Let `SELECT recordId FROM Channel` find a table that was created with quoted names."""
        if not self.database.folds_names:
            return sql
        tokens = self.tokenize(sql)
        words = [
            token
            for token, following in zip(tokens, [*tokens[1:], tokens[0]], strict=True)
            if token.token_type == TokenType.VAR and following.token_type != TokenType.L_PAREN
        ]
        spellings: dict[str, set[str]] = {}
        for table in filter(None, (self.database.tables.match(w.text.lower()) for w in words)):
            for name in [table.name, *table.columns]:
                spellings.setdefault(name.lower(), set()).add(name)
        for word in reversed(words):
            names = spellings.get(word.text.lower(), set())
            if names and word.text.lower() not in names and (len(names) == 1 or word.text in names):
                name = word.text if word.text in names else next(iter(names))
                sql = f'{sql[: word.start]}"{name}"{sql[word.end + 1 :]}'
        return sql
