"""Where `1.234` may be a thousand and more, since the table shows signs of decimal commas."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from connectors.tables.reading import open_table

# With room for a sign, a currency or a unit, and as one of several values in a cell.
_AMOUNT = r"(?:^|[;|\n])[^\d.,;|\n]{{0,5}}{}[^\d.,;|\n]{{0,5}}(?:$|[;|\n])"
_WITH_COMMA = re.compile(_AMOUNT.format(r"\d[\d.'\u2019\s]{0,30},\d+(?:[eE][+-]?\d+)?"))
_EITHER_WAY = re.compile(_AMOUNT.format(r"[1-9]\d{0,2}\.\d{3}"))


def columns_in_doubt(settings: Mapping[str, Any], header: Sequence[str]) -> set[str]:
    """Those with such a number, beside a decimal comma or in a file with semicolons.

    It reads the whole table again, so is asked only once such a number has come up.
    """
    how = {name: settings[name] for name in ("sheet", "encoding", "separator", "header_row")}
    commas, doubtful = set(), set()
    with open_table(settings["path"], expected=header, keep_formulas=True, **how) as table:
        for row in table:
            for name, cell in zip(table.header, row.cells, strict=True):
                for text in cell if isinstance(cell, list) else [cell]:
                    if isinstance(text, str) and "," in text and _WITH_COMMA.search(text):
                        commas.add(name)
                    if isinstance(text, str) and "." in text and _EITHER_WAY.search(text):
                        doubtful.add(name)
    # Spreadsheets write semicolons where the comma is taken.
    return doubtful if table.dialect and table.dialect.separator == ";" else doubtful & commas
