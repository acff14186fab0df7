"""A sheet's XML, streamed in runs of whole rows. Only runs that have edits are taken apart."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import IO

from openpyxl.utils import column_index_from_string, range_boundaries

from connectors.adapters.table.editors.editor import Edits
from connectors.item import CHUNK_SIZE
from connectors.tables import cells
from connectors.values import Value

# The positions of some cells, by row number.
Spans = dict[int, list[range]]
# Makes a cell's XML from its name, the style that it had and its value.
Writer = Callable[[str, int, Value], bytes]

UNUSUAL = "It is laid out in an unusual way. Open it in Excel or LibreOffice, and save it."
ROW = re.compile(rb'<row\b([^>]*?\br="(\d+)"[^>]*?)(?:/>|>(.*?)</row>)', re.DOTALL)
_CELL = re.compile(rb'<c\b([^>]*?\br="([A-Z]+)\d+"[^>]*?)(?:/>|>.*?</c>)', re.DOTALL)
_STYLE = re.compile(rb'\bs="(\d+)"')
_SPANS = re.compile(rb' spans="[^"]*"')
_DIMENSION = re.compile(rb'<dimension ref="([A-Z0-9:]+)"')
_UNEXPECTED = re.compile(rb'<(?:!|(?:row|c)[\s/>](?![^>]*\br="))')
_FORMULA = re.compile(rb'<c\b[^>]*\br="(\w+)"[^>]*>\s*<f\b')
_AREA = re.compile(rb'<(?:mergeCell|f(?=[^>]*\bt="(?:array|dataTable)"))\b[^>]*\bref="([\w:]+)"')
_PROTECTED = re.compile(rb'<sheetProtection\b[^>]*\bsheet="(1|true)"')
_END = b"</sheetData>"

letters = cache(cells.letters)


def runs(xml: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while chunk := xml.read(CHUNK_SIZE):
        run, end, rest = (rest + chunk).rpartition(b"</row>")
        if end:
            yield run + end
    yield re.sub(rb"<sheetData\s*/>", b"<sheetData>" + _END, rest)


def survey(xml: IO[bytes]) -> Spans:
    """The cells that have a formula or are merged. ValueError if `edited` could do harm."""
    fixed: Spans = {}
    has_end = False
    for run in runs(xml):
        has_end |= _END in run
        if _UNEXPECTED.search(run):
            raise ValueError(UNUSUAL)
        if _PROTECTED.search(run):
            raise ValueError("The sheet is protected. Unprotect it.")
        for area in _FORMULA.findall(run) + _AREA.findall(run):
            left, top, right, bottom = (n or 1 for n in range_boundaries(area.decode()))
            for number in range(top, bottom + 1):
                fixed.setdefault(number, []).append(range(left - 1, right))
    if not has_end:
        raise ValueError(UNUSUAL)
    return fixed


def edited(xml: IO[bytes], edits: Edits, write: Writer) -> Iterator[bytes]:
    """A removed row is left empty, so that no formula comes to mean another row."""
    due = deque(sorted(edits))

    def new_rows(before: float) -> bytes:
        rows = []
        while due and due[0] < before:
            number = due.popleft()
            rows.append(
                b'<row r="%d">%s</row>' % (number, _cells(number, b"", edits[number], write))
            )
        return b"".join(rows)

    def row(match: re.Match[bytes]) -> bytes:
        number = int(match[2])
        earlier = new_rows(number)
        if not due or due[0] != number:
            return earlier + match[0]
        content = _cells(number, match[3] or b"", edits[due.popleft()], write)
        return b"%s<row%s>%s</row>" % (earlier, _SPANS.sub(b"", match[1]), content)

    for index, run in enumerate(runs(xml)):
        if not index:
            run = _DIMENSION.sub(lambda match: _dimension(match[1], edits), run, count=1)
        rows, end, tail = run.partition(_END)
        last = ROW.match(rows, max(rows.rfind(b"<row"), 0))
        if due and last and int(last[2]) >= due[0]:
            rows = ROW.sub(row, rows)
        yield rows + (new_rows(float("inf")) if end else b"") + end + tail


def _cells(number: int, old: bytes, values: Mapping[int, Value] | None, write: Writer) -> bytes:
    found = {column_index_from_string(m[2].decode()) - 1: m for m in _CELL.finditer(old)}
    result = {position: match[0] for position, match in found.items()}
    for position, value in (dict.fromkeys(found) if values is None else values).items():
        style = _STYLE.search(found[position][1]) if position in found else None
        result[position] = write(
            f"{letters(position)}{number}", int(style[1]) if style else 0, value
        )
    return b"".join(result[position] for position in sorted(result))


def _dimension(old: bytes, edits: Edits) -> bytes:
    _, _, right, bottom = range_boundaries(old.decode())
    last = max((max(values) for values in edits.values() if values), default=0)
    corner = f"{letters(max(last, (right or 1) - 1))}{max(bottom or 1, *edits)}"
    return f'<dimension ref="A1:{corner}"'.encode()
