"""A workbook's cell styles. A number is a date only through its style's format."""

from copy import deepcopy
from datetime import date, datetime

from lxml import etree
from openpyxl.styles.numbers import BUILTIN_FORMATS

from connectors.tables.workbooks import shown_as
from connectors.values import Value

# The built-in formats that follow the reader's locale.
_FORMAT_IDS = {"number": "0", "date": "14", "datetime": "22"}


def parse(xml: bytes) -> etree._Element:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, no_network=True))


class Styles:
    def __init__(self, xml: bytes) -> None:
        self.root = parse(xml)
        self._formats = {str(id): code for id, code in BUILTIN_FORMATS.items()}
        for each in self.root.iterfind("{*}numFmts/{*}numFmt"):
            self._formats[each.get("numFmtId", "")] = each.get("formatCode", "")
        self._fitted: dict[tuple[int, str], int] = {}

    def fit(self, style: int, value: Value) -> int:
        """`style`, or its like with a format under which the value reads back as it is."""
        if value is None or isinstance(value, str):
            return style
        kind = "date" if isinstance(value, date) else "number"
        key = (style, "datetime" if isinstance(value, datetime) else kind)
        if key not in self._fitted:
            self._fitted[key] = self._fit(*key)
        return self._fitted[key]

    def _fit(self, style: int, kind: str) -> int:
        styles = next(self.root.iter("{*}cellXfs"))
        code = self._formats.get(styles[style].get("numFmtId", "0"), "General")
        if shown_as(code) == kind and (kind == "number" or "d" in code.lower()):
            return style
        wanted = deepcopy(styles[style])
        wanted.set("numFmtId", _FORMAT_IDS[kind])
        wanted.set("applyNumberFormat", "1")
        for index, each in enumerate(styles):
            if etree.tostring(deepcopy(each)) == etree.tostring(wanted):
                return index
        styles.append(wanted)
        styles.set("count", str(len(styles)))
        return len(styles) - 1
