"""A grid of rows that a query string searches, sorts, filters and trims, on a page or as an export.

| Parameter | Meaning |
|---|---|
| `q` | Text to look for in the text columns |
| `sort` | A column's name, with a leading `-` for descending order |
| a column's name | Only rows whose cell has exactly this value; repeat it for any of several |
| `date`, `since`, `until` | A time column, and the first and last day to keep |
| `columns` | The columns to show, repeated or separated by commas |
"""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import reduce
from operator import or_
from typing import Any, ClassVar, Literal

from django.db.models import F, Q, QuerySet
from django.http import FileResponse, HttpResponseBase, QueryDict, StreamingHttpResponse
from django.utils.http import content_disposition_header

from audit import exports
from audit.errors import Refused, did_you_mean
from audit.models import Revision
from audit.statuses import ItemStatus

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|"}
LINE_ENDS = {"crlf": "\r\n", "lf": "\n"}
_FLAGS = {"true": True, "false": False}


@dataclass(frozen=True)
class Column:
    name: str
    label: str
    kind: Literal["text", "status", "number", "size", "time", "flag"] = "text"
    # The ORM path, where it is not the name.
    field: str = ""
    shown: bool = True
    # Where there are any, a filter for another value is refused: no rows would look like good news.
    choices: Sequence[str] = ()

    @property
    def path(self) -> str:
        return self.field or self.name

    def read(self, text: str) -> Any:
        """The value that a filter's text stands for. Raises ValueError or KeyError."""
        if self.kind in ("number", "size"):
            # Django checks the range for a plain column, but not for a foreign key.
            if abs(number := int(text)) >= 2**63:
                raise ValueError(text)
            return number
        if self.kind == "time":
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        return _FLAGS[text.lower()] if self.kind == "flag" else text


ITEM_STATUS = Column("status", "Status", "status", choices=ItemStatus.values)


class Grid:
    """A subclass declares its columns. Raises Refused for a parameter that makes no sense."""

    columns: ClassVar[list[Column]]
    # Also settles ties, so that pages neither repeat nor skip a row.
    order: ClassVar[str] = "pk"

    def __init__(self, rows: QuerySet[Any], parameters: QueryDict) -> None:
        if any("\0" in value for _, values in parameters.lists() for value in values):
            raise Refused("A search or filter cannot hold a NUL character.")
        self.parameters = parameters
        self.by_name = {column.name: column for column in self.columns}
        chosen = [name for names in parameters.getlist("columns") for name in names.split(",")]
        self.shown = [self._column(name) for name in dict.fromkeys(chosen) if name] or [
            column for column in self.columns if column.shown
        ]
        self.filters = [
            (column, values)
            for column in self.columns
            if (values := parameters.getlist(column.name))
        ]
        self.rows = rows.filter(self._search(), self._cells(), self._days()).order_by(
            *self._order()
        )

    def _column(self, name: str) -> Column:
        if name not in self.by_name:
            raise Refused(f"Unknown column {name!r}. {did_you_mean(name, self.by_name)}")
        return self.by_name[name]

    def _search(self) -> Q:
        if not (text := self.parameters.get("q", "").strip()):
            return Q()
        if len(text) > 1000:
            raise Refused("A search can have 1,000 characters at most.")
        texts = (column for column in self.columns if column.kind in ("text", "status"))
        return reduce(or_, (Q(**{f"{column.path}__icontains": text}) for column in texts))

    def _cells(self) -> Q:
        wanted = Q()
        for column, texts in self.filters:
            either = Q()
            for text in texts:
                if text and column.choices and text not in column.choices:
                    hint = did_you_mean(text, column.choices)
                    raise Refused(f"Unknown {column.name} {text!r}. {hint}")
                if not text:
                    either |= Q(**{f"{column.path}__isnull": True})
                if text or column.kind in ("text", "status"):
                    try:
                        # A browser's form turns each line end into CRLF.
                        forms = {text, text.replace("\r\n", "\n")}
                        either |= reduce(or_, (Q(**{column.path: column.read(t)}) for t in forms))
                    except (ValueError, KeyError, OverflowError):
                        raise Refused(f"{text!r} is not a value of {column.label}.") from None
            wanted &= either
        return wanted

    def _days(self) -> Q:
        wanted = Q()
        for name, lookup, hour in (("since", "gte", time.min), ("until", "lte", time.max)):
            if text := self.parameters.get(name):
                if not self.time_columns:
                    raise Refused("These rows have no times.")
                column = self._column(self.parameters.get("date") or self.time_columns[0].name)
                try:
                    moment = datetime.combine(date.fromisoformat(text), hour, UTC)
                except ValueError:
                    raise Refused(f"{text!r} is not a date such as 2024-12-31.") from None
                if column.kind != "time":
                    raise Refused(f"{column.label} holds no times.")
                wanted &= Q(**{f"{column.path}__{lookup}": moment})
        return wanted

    def _order(self) -> list[Any]:
        if not (sort := self.parameters.get("sort")):
            return [self.order]
        cell = F(self._column(sort.removeprefix("-")).path)
        return [(cell.desc if sort.startswith("-") else cell.asc)(nulls_last=True), self.order]

    def only_filters(self, name: str) -> bool:
        """Whether nothing but that column narrows the rows."""
        others = [column for column, _ in self.filters if column.name != name]
        return not (others or self._search() or self._days())

    @property
    def time_columns(self) -> list[Column]:
        return [column for column in self.columns if column.kind == "time"]

    def export(self, name: str) -> HttpResponseBase:
        """All that the grid shows, on every page, as `export=xlsx` or `export=csv` asks.

        CSV takes `separator` and `line_end`, by their names above.
        """
        header = [column.label for column in self.shown]
        if self._choice("export", {"csv": "csv", "xlsx": "xlsx"}) == "xlsx":
            file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
            exports.write_workbook(file, header, self._exported())
            file.seek(0)
            return FileResponse(file, as_attachment=True, filename=f"{name}.xlsx")
        separators = self._choice("separator", SEPARATORS), self._choice("line_end", LINE_ENDS)
        lines = exports.csv_lines(header, self._exported(), *separators)
        return StreamingHttpResponse(
            exports.with_byte_order_mark(lines),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": str(content_disposition_header(True, f"{name}.csv"))},
        )

    def _choice(self, name: str, choices: dict[str, str]) -> str:
        text = self.parameters.get(name) or next(iter(choices))
        if text not in choices:
            raise Refused(f"Unknown {name} {text!r}. {did_you_mean(text, choices)}")
        return choices[text]

    def _exported(self) -> Iterator[list[Any]]:
        for row in self.rows.values_list(*(column.path for column in self.shown)).iterator():
            yield [cell.isoformat() if isinstance(cell, datetime) else cell for cell in row]


class RevisionGrid(Grid):
    order = "-pk"
    columns = [
        Column("recorded_at", "Revision date", "time"),
        Column("entity", "Entity"),
        Column("object_id", "ID", "number"),
        Column("name", "Name"),
        Column("number", "Revision", "number"),
        Column("type", "Revision type", "status", choices=Revision.Type.values),
        Column("username", "Username"),
        Column("channel", "Channel"),
        Column("changes", "Changes", shown=False),
    ]


class ItemRecordGrid(Grid):
    order = "-pk"
    columns = [
        Column("name", "Name"),
        Column("source_id", "System ID"),
        Column("type", "Type"),
        ITEM_STATUS,
        Column("action", "Action", shown=False),
        Column("error", "Error", shown=False),
        Column("target_id", "Target ID", shown=False),
        Column("execution_id", "Execution", "number"),
        Column("job_id", "Job ID", "number", shown=False),
        Column("job_name", "Job"),
        Column("script_id", "Script ID", "number", shown=False),
        Column("script_name", "Script name", shown=False),
        Column("source", "Source", shown=False),
        Column("source_tag", "Source tag", shown=False),
        Column("target", "Target", shown=False),
        Column("target_tag", "Target tag", shown=False),
        Column("username", "Username", shown=False),
        Column("channel", "Channel", shown=False),
        Column("checksums", "Checksums", shown=False),
        Column("recorded_at", "Recorded", "time"),
        Column("computed_at", "Computed", "time", shown=False),
        Column("fetched_at", "Fetched", "time", shown=False),
        Column("transformed_at", "Transformed", "time", "trace__transformed_at", shown=False),
        Column("written_at", "Written", "time", shown=False),
        Column("traced", "Traced", "flag", shown=False),
    ]
