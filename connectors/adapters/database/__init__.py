"""SQL databases as a source and a target. docs/adapters/database.md is the manual."""

from connectors.adapters.database.adapter import DatabaseAdapter

__all__ = ["DatabaseAdapter"]
