"""Mapping lists: their entries from a table, and what they still lack."""

import re
from collections.abc import Iterable, Sequence
from unicodedata import normalize

from audit import limits
from audit.errors import Refused
from jobs.authoring.files import Line, Noted, counted, read_lines, skipped, titled
from jobs.models import RuleSet

_HEADERS = [
    *(("key", "value"), ("keys", "values"), ("from", "to"), ("source", "target")),
    *(("old", "new"), ("source", "destination"), ("input", "output"), ("original", "replacement")),
]
# As in "Old value, New value". "Old town, New town" may well be an entry.
_FILLER = re.compile(r"(?<=\w)[ _-]?(value|name|key|code|id)s?$")


def read_entries(
    data: bytes, name: str, *, header: bool | None = None, **options: str
) -> Noted[list[str]]:
    """Pairs of key and value. Unless `header` says, only a clear header is taken for one.

    The options are `sheet`, `encoding` and `separator`.
    """
    read = read_lines(data, name, limits.LIST_ENTRIES, **options)
    lines = [Line(number, [cell.strip() for cell in cells]) for number, cells in read]
    # A title has one cell.
    top = next((index for index, line in enumerate(lines) if len(line.cells) > 1), None)
    if top is None:
        raise Refused(
            f"{name} has one column. Put a tab, comma or semicolon between each key and its value."
        )
    named = _named_columns(lines[top].cells) if header is not False else None
    start = top + 1 if named or header else 0
    titles = lines[:top] if not start and header is None else []
    if titles and lines[top].number == titles[-1].number + 1:
        raise Refused(
            f"{name}, row {lines[0].number}: {lines[0].cells[0]!r} has no value. If it is a title "
            f"and row {lines[top].number} a header, say that there is a header (--header). If it "
            "is a title above entries, remove it. If it is an entry, say that there is no header "
            "(--no-header)."
        )
    width = len(lines[top].cells) if start else 2
    entries: Noted[list[str]] = Noted()
    first: dict[str, tuple[int, str]] = {}
    for number, cells in lines[start or len(titles) :]:
        if len(cells) > width:
            raise Refused(
                f"{name}, row {number}: It has {len(cells)} cells, not {width}. Put a value that "
                "holds the separator in double quotes. To keep further columns, add a header row "
                "that names them all, such as key, value, note."
            )
        key, value = (cells[column] if column < len(cells) else "" for column in named or (0, 1))
        if key or value:
            row, earlier = first.setdefault(key, (number, value))
            if earlier != value:
                raise Refused(f"{name}, rows {row} and {number}: {_two(key, earlier, value)}")
            entries.append([key, value])
    if not entries:
        raise Refused(f"{name} has a header and no entries.")
    notes = [f"Read {counted(len(entries), 'entry', 'entries')} from {name}."]
    notes.append(titled(titles))
    if start:
        notes.append(skipped(lines[:start]))
    elif header is None:
        key, value = entries[0]
        notes.append(f"It has no clear header, so the first maps {key!r} to {value!r}.")
    if width > 2:
        key, value = (lines[top].cells[column] for column in named or (0, 1))
        notes.append(f"Only the columns {key!r} and {value!r} count.")
    if empty := sum(not value for _, value in entries):
        notes.append(f"The value is empty in {counted(empty, 'row')}.")
    entries.note = " ".join(filter(None, [*notes, read.note]))
    return entries


def _two(key: str, one: str, other: str) -> str:
    return f"Key {key!r} has two values, {one!r} and {other!r}. Remove one."


def _named_columns(cells: list[str]) -> tuple[int, int] | None:
    words = [_FILLER.sub("", cell.casefold().rstrip(":")) for cell in cells]
    for key, value in _HEADERS:
        if key in words and value in words:
            return words.index(key), words.index(value)
    return None


def missing_values(list_name: str, rule_set: RuleSet | None = None) -> list[tuple[str, int]]:
    """The source's values that have no entry, each with its number of items, commonest first."""
    # Imported here, since applying a project file needs none of it.
    from jobs.authoring.missing import count_missing

    counts = count_missing(list_name, rule_set)
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def distinct(entries: Iterable[Sequence[str]], case_sensitive: bool) -> list[list[str]]:
    """Each key once. Refuses one that has two values."""
    first: dict[str, tuple[str, str]] = {}
    kept = {}
    for key, value in entries:
        folded = normalize("NFC", key if case_sensitive else key.casefold())
        spelling, earlier = first.setdefault(folded, (key, value))
        if earlier != value and normalize("NFC", spelling) == normalize("NFC", key):
            raise Refused(_two(key, earlier, value))
        if earlier != value:
            raise Refused(
                f"Keys {spelling!r} and {key!r} differ only in case, but give {earlier!r} and "
                f"{value!r}. Remove one, or set case_sensitive."
            )
        kept[key] = value
    return [[key, value] for key, value in kept.items()]
