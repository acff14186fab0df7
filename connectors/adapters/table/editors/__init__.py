"""For each format: what a cell can hold, and how to change some cells and leave the rest alone."""

from collections.abc import Mapping
from typing import Any

from connectors.adapters.table.editors.editor import Editor, Edits
from connectors.adapters.table.editors.text import DelimitedEditor, JsonEditor
from connectors.errors import Stop
from connectors.tables import json_lines
from connectors.tables.reading import ENDINGS, Table

__all__ = ["Editor", "Edits", "editor_for"]


def editor_for(settings: Mapping[str, Any], table: Table) -> Editor:
    """By what the file holds, or by its ending while there is none."""
    ending = settings["path"].suffix.lower()
    if table.dialect:
        return (DelimitedEditor if table.is_delimited else JsonEditor)(settings, table)
    if table.sheet or ending == ".xlsx":
        # Imported here, since loading openpyxl would slow every copy.
        from connectors.adapters.table.editors.workbook import WorkbookEditor

        return WorkbookEditor(settings, table)
    if ending not in ENDINGS or ending == ".xlsm":
        raise Stop(f"Cannot make {table.name}. End its name in .csv, .tsv, .xlsx or .jsonl.")
    return (JsonEditor if ending in json_lines.ENDINGS else DelimitedEditor)(settings, table)
