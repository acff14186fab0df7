from django import forms

from connectors.item import COLUMNS
from connectors.settings import FlagField, PathField, TextListField
from connectors.tables.settings import NamesField, ReadingSettings

# The fields of an item that a column can give, and the standard names of those columns.
FIELDS = {field: name for name, field in COLUMNS.items() if field not in ("id", "system")}
STRENGTHS = ("weak", "strong", "weak_on_cycle")


class TableSettings(ReadingSettings):
    field_order = ["path", "id", "sheet", "columns", "file", "file_root", "references"]

    id = TextListField(help_text="The column, or columns, that tell the rows apart.")
    columns = NamesField(
        "{name: Title}",
        names=list(FIELDS),
        help_text="The columns that give name, type, path, modified, created and so on.",
    )
    file = forms.CharField(required=False, help_text="The column that names a file to attach.")
    file_root = PathField(required=False, help_text="The folder that those names start at.")
    skip_files = FlagField(help_text="As a target, do not write attachments beside the table.")
    references = NamesField(
        "{Parent: strong}",
        texts=STRENGTHS,
        help_text=f"Columns that hold other rows' ids, each with {' or '.join(STRENGTHS)}.",
    )
