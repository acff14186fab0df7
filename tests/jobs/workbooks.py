"""Items that fail validation, and their workbook in the hands of an owner."""

import csv
import io

import openpyxl

from jobs.workbench.workbook import HEADERS
from jobs.workbench.workbook.export import write_errors
from jobs.workbench.workbook.upload import apply_workbook
from tests.jobs.rulesets import object_type, rules


def put(engine, id, value="bad", **attributes):
    engine.source.put(id, value)
    engine.source.items[id].attributes |= attributes


def validated(engine, **fields):
    """An execution in which only the values `good` and `fine` are valid."""
    object_type("thing", value={"allowed": ["good", "fine"], "required": True})
    return engine.run(**{"rules": rules(value="value")} | fields)


class Owner:
    def __init__(self, source):
        """`source` is an execution, or the bytes of its workbook."""
        if not isinstance(source, bytes):
            write_errors(source, file := io.BytesIO(), source.items.all())
            source = file.getvalue()
        self.book = openpyxl.load_workbook(io.BytesIO(source))
        self.sheet = self.book.active

    @property
    def header(self):
        return [cell.value for cell in self.sheet[4]]

    def cell(self, id, column):
        [row] = (row for row in self.sheet if row[HEADERS.index("Item ID")].value == id)
        return row[self.header.index(column)]

    def type(self, id, column, text):
        self.cell(id, column).value = text
        return self

    def rows(self):
        """From the header on, as a spreadsheet shows them."""
        rows = self.sheet.iter_rows(min_row=4, values_only=True)
        return [[(cell or "").replace("_x005F_", "_") for cell in row] for row in rows]

    def saved(self):
        self.book.save(file := io.BytesIO())
        return file.getvalue()

    def upload(self, execution):
        return apply_workbook(execution, self.saved(), "errors.xlsx")


def as_csv(rows, encoding="utf-8", **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue().encode(encoding, "replace")
