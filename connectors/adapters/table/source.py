"""A table as a source."""

from connectors.adapter import Adapter


class TableSource(Adapter):
    """CSV, XLSX and JSON Lines files, with a row per item."""
