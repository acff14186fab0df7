"""Whether a user's query could read a sensitive column."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError

from connectors.sensitive import Sensitive, names_any

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database

# These read whatever a text names.
_INDIRECT = ("_to_xml", "dblink", "ts_stat")


class Exposure:
    """Errs towards yes. Use within one of the database's transactions."""

    def __init__(self, database: "Database", dialect: Dialect, marks: Sequence[str]) -> None:
        self.database, self.dialect = database, dialect
        self.tables = {name.casefold(): table for name, table in database.tables.items()}
        if database.settings["items"]:
            self.sensitive = Sensitive(self._behind_items(marks))
        else:
            self.sensitive = Sensitive(marks)
        self.names = {*self.sensitive.all_names()}
        self.names.update(*(self.sensitive.names(name) for name in self.tables))

    def of(self, sql: str, seen: frozenset[str] = frozenset()) -> str | None:
        tree = self._parse(sql)
        if tree is None or any(word in sql.lower() for word in _INDIRECT):
            return "any column"
        words = {node.name.casefold() for node in tree.find_all(exp.Identifier)}
        words |= {node.name.casefold() for node in tree.find_all(exp.Column)}
        # SQLite takes a name in single quotes, too.
        words |= {node.name.casefold() for node in tree.find_all(exp.Dot)}
        own = {each.alias.casefold() for each in tree.find_all(exp.CTE)}
        for relation in tree.find_all(exp.Table):
            name = relation.name.casefold()
            if name in self.views and name not in seen:
                if found := self.of(self.views[name], seen | {name}):
                    return f"{found}, through the view {relation.name}"
            elif name in self.tables or (name and name not in own and name not in self.views):
                secret = self._secret(name)
                if secret & words or (secret and self._takes_all(relation, tree)):
                    return min(secret & words or secret)
        return None

    @cached_property
    def views(self) -> dict[str, str]:
        return {name.casefold(): sql for name, sql in self.database.views().items()}

    def _secret(self, name: str) -> set[str]:
        """An unknown table may be a partition of any, or its copy in another schema."""
        if not (table := self.tables.get(name)):
            return self.names
        return {column.casefold() for column in table.columns} & self.sensitive.names(name)

    def _takes_all(self, relation: exp.Table, tree: exp.Expr) -> bool:
        """By a star, as a whole row, or under other column names."""
        select = relation.find_ancestor(exp.Select)
        alias = relation.alias_or_name.casefold()
        if select is None or relation.alias_column_names:
            return True
        for star in tree.find_all(exp.Star):
            if isinstance(star.parent, exp.Column):
                continue
            if not isinstance(star.parent, exp.Count) and star.find_ancestor(exp.Select) is select:
                return True
        table = self.tables.get(relation.name.casefold())
        for column in tree.find_all(exp.Column):
            known = table and table.columns.match(column.name)
            if column.table.casefold() == alias and (column.is_star or (table and not known)):
                return True
            if not column.table and column.name.casefold() == alias and not known:
                return True
        return False

    def _behind_items(self, marks: Sequence[str]) -> set[str]:
        """The marked columns of the items query, and the columns that it makes them of."""
        query = self.database.settings["items"]
        given = self.database.column_names(query)
        names = {
            name.casefold()
            for name in given
            for mark in marks
            if f".{mark}".casefold().endswith(f".{name}".casefold())
        }
        if (tree := self._parse(query)) is None:
            columns = {name for table in self.tables.values() for name in table.columns}
            return names | {name for name in columns if names_any(query, [name])}
        made = [
            (alias.alias.casefold(), {c.name.casefold() for c in alias.find_all(exp.Column)})
            for alias in tree.find_all(exp.Alias)
        ]
        for _ in made:
            names.update(*(columns for alias, columns in made if alias in names))
        return names

    def _parse(self, sql: str) -> exp.Expr | None:
        try:
            tree = self.dialect.parse(sql.strip().rstrip(";"))[0]
        except (SqlglotError, RecursionError):
            return None
        if isinstance(tree, exp.Create):
            tree = tree.expression
        return None if tree is None or tree.find(exp.Command) else tree
