"""CSV, XLSX and JSON Lines as a source and a target. docs/adapters/table.md is the manual."""

from connectors.adapters.table.target import TableAdapter

__all__ = ["TableAdapter"]
