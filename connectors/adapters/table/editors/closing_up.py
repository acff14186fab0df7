"""Move a sheet's rows up over removed ones, where nothing in the workbook names a cell."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from zipfile import ZipFile

from connectors.adapters.table.editors.sheet_xml import ROW, runs

_PLAIN_PART = re.compile(
    r"\[Content_Types]\.xml|.*/|.*\.rels|(docProps|docMetadata|customXml)/.*"
    r"|xl/((theme|printerSettings|persons)/.*|worksheets/[^/]+|(workbook|styles|sharedStrings)\.xml)"
)
_ON_ANY_SHEET = re.compile(rb"<(\w+:)?(f|formula\d?|definedName)[\s/>]|<[^>]*\blocation=")
_ON_ITS_SHEET = re.compile(rb"<(?!dimension|selection)[^>]*\b(sq)?ref=|<brk\b")
_NUMBER = re.compile(rb'(<(?:row|c)\b[^>]*?\br="[A-Z]*)\d+')
_BOTTOM = re.compile(rb'(<dimension ref="[A-Z0-9]+:[A-Z]+)(\d+)')


def is_safe(book: ZipFile, sheet: str) -> bool:
    """Formulas, charts, tables, notes, filters and the like would come to mean other rows."""
    if not all(map(_PLAIN_PART.fullmatch, book.namelist())):
        return False
    for part in book.namelist():
        if part.startswith(("xl/worksheets/", "xl/workbook.xml")):
            with book.open(part) as xml:
                for run in runs(xml):
                    if _ON_ANY_SHEET.search(run) or (part == sheet and _ON_ITS_SHEET.search(run)):
                        return False
    return True


def without(xml: Iterable[bytes], removed: Sequence[int]) -> Iterator[bytes]:
    """`xml` comes in runs of whole rows, and `removed` is sorted."""

    def row(match: re.Match[bytes]) -> bytes:
        number = int(match[2])
        above = bisect_left(removed, number)
        if above < len(removed) and removed[above] == number:
            return b""
        return _NUMBER.sub(rb"\g<1>%d" % (number - above), match[0]) if above else match[0]

    def bottom(match: re.Match[bytes]) -> bytes:
        return b"%s%d" % (match[1], max(int(match[2]) - len(removed), 1))

    return (ROW.sub(row, _BOTTOM.sub(bottom, run, count=1)) for run in xml)
