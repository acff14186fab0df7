"""XLSX. Loading and saving a workbook with openpyxl would lose charts, pictures and the results of
formulas, so the sheet's XML is edited, and the other parts are copied."""

import math
import posixpath
import re
import shutil
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import IO, Any
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree
from openpyxl import Workbook
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, to_excel

from audit import limits
from connectors.adapters.table.editors import closing_up, sheet_xml
from connectors.adapters.table.editors.editor import Editor, Edits
from connectors.adapters.table.editors.styles import Styles, parse
from connectors.errors import Refused, Stop
from connectors.tables.cells import letters
from connectors.tables.reading import Table
from connectors.tables.workbooks import MOST_ROWS, check_size
from connectors.values import Value

_BOOK, _RELATIONS, _STYLES = "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml"
_LONGEST_TEXT = 32_767
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_TO_ESCAPE = re.compile("[\0-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4})")
_CALCULATION = re.compile(rb'<calcPr\b([^>]*?)(?: fullCalcOnLoad="\w+"([^>]*))?>')


class WorkbookEditor(Editor):
    def __init__(self, settings: Mapping[str, Any], table: Table) -> None:
        super().__init__(settings, table)
        self.epoch, self.part = WINDOWS_EPOCH, ""
        self.fixed: sheet_xml.Spans = {}
        if not table.sheet:
            if re.search(r"[\\/*?:\[\]]|.{32}", settings["sheet"]):
                raise Stop("sheet: A sheet's name has at most 31 characters, and none of \\/*?:[].")
            return
        try:
            with ZipFile(settings["path"]) as archive:
                self._survey(archive)
        except ValueError as fault:
            raise Stop(
                f"Motion cannot write to {table.name} and keep it whole: {fault} "
                "Or write to a new file."
            ) from None

    def _survey(self, archive: ZipFile) -> None:
        names = archive.namelist()
        if any(name.startswith("_xmlsignatures/") for name in names):
            raise ValueError("It is signed. Remove the signature.")
        if not {_BOOK, _RELATIONS, _STYLES} <= set(names):
            raise ValueError(sheet_xml.UNUSUAL)
        book = parse(archive.read(_BOOK))
        if any(each.get("date1904") in ("1", "true") for each in book.iter("{*}workbookPr")):
            self.epoch = MAC_EPOCH
        sheet = next(s for s in book.iter("{*}sheet") if s.get("name") == self.table.sheet)
        id = next(value for name, value in sheet.items() if str(name).endswith("}id"))
        relation = next(each for each in parse(archive.read(_RELATIONS)) if each.get("Id") == id)
        self.part = posixpath.normpath(posixpath.join("/xl", relation.get("Target", "")))[1:]
        with archive.open(self.part) as content:
            self.fixed = sheet_xml.survey(content)

    def hold(self, value: Value) -> Value:
        """What a cell would round, such as a 16-digit number or a microsecond, becomes text."""
        if isinstance(value, Decimal) and value.is_finite():
            value = float(value) if Decimal(repr(float(value))) == value else value
        if isinstance(value, int) and abs(value) < 10**15:
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
        if isinstance(value, date) and (moment := self._moment(value)):
            return moment
        text = self.text_of(value)
        if _NOT_XML.search(text):
            raise ValueError("It has a character that a workbook cannot hold. Write JSON Lines.")
        if len(text.encode("utf-16-le")) > 2 * _LONGEST_TEXT:
            raise ValueError(
                f"A workbook's cell holds {_LONGEST_TEXT:,} characters, and this has more. "
                "Write CSV or JSON Lines."
            )
        return text or None

    def _moment(self, value: date) -> date | None:
        if not self.epoch.year + 1 < value.year < 9999:
            return None
        if not isinstance(value, datetime):
            return value
        local = value.astimezone(self.settings["timezone"]) if value.tzinfo else value
        plain = local.replace(tzinfo=None)
        is_kept = not local.fold and from_excel(to_excel(plain, self.epoch), self.epoch) == plain
        return plain if is_kept else None

    def check(self, number: int, row: Mapping[int, Value], changed: list[int]) -> None:
        if number > MOST_ROWS or max(changed, default=0) >= limits.TABLE_COLUMNS:
            raise ValueError("The sheet is full. Write CSV or JSON Lines.")
        for span in self.fixed.get(number, []):
            for position in filter(span.__contains__, changed):
                raise ValueError(
                    f"Cell {letters(position)}{number} has a formula or is merged, so Motion "
                    "leaves it alone. Clear it in the workbook."
                )

    def create(self, file: IO[bytes]) -> None:
        book = Workbook()
        sheet = book.worksheets[0]
        sheet.title = self.settings["sheet"] or "Items"
        # A date that does not fit shows as ####.
        sheet.sheet_format.defaultColWidth = 20
        book.save(file)

    def rewrite(self, old: IO[bytes], new: IO[bytes], edits: Edits) -> None:
        # The lowest level is several times as fast, and the whole sheet is packed for each batch.
        with ZipFile(old) as source, ZipFile(new, "w", ZIP_DEFLATED, compresslevel=1) as target:
            styles = Styles(source.read(_STYLES))
            removed = sorted(number for number, row in edits.items() if row is None)
            closes_up = removed and closing_up.is_safe(source, self.part)

            def cell(name: str, style: int, value: Value) -> bytes:
                return self._cell(name, styles.fit(style, value), value).encode()

            for part in sorted(source.namelist(), key=_STYLES.__eq__):
                with source.open(part) as before, target.open(part, "w") as after:
                    if part == self.part:
                        xml = sheet_xml.edited(before, edits, cell)
                        after.writelines(closing_up.without(xml, removed) if closes_up else xml)
                    elif part == _STYLES:
                        after.write(etree.tostring(styles.root, encoding="UTF-8", standalone=True))
                    elif part == _BOOK:
                        # Formulas may depend on the cells that have changed.
                        again = rb'<calcPr fullCalcOnLoad="1"\1\2>'
                        after.write(_CALCULATION.sub(again, before.read()))
                    else:
                        shutil.copyfileobj(before, after)
        try:
            check_size(new, self.table.name)
        except Refused as refusal:
            raise Stop(f"With these rows, {refusal}") from None

    def _cell(self, name: str, style: int, value: Value) -> str:
        start = f'<c r="{name}" s="{style}"' if style else f'<c r="{name}"'
        if value is None:
            return start + "/>" if style else ""
        if isinstance(value, str):
            text = escape(_TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", value))
            space = ' xml:space="preserve"' if value != value.strip() or "\n" in value else ""
            return f'{start} t="inlineStr"><is><t{space}>{text}</t></is></c>'
        if isinstance(value, bool):
            return f'{start} t="b"><v>{value:d}</v></c>'
        number = to_excel(value, self.epoch) if isinstance(value, date) else value
        return f"{start}><v>{number!r}</v></c>"
