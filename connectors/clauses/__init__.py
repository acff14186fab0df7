"""Clauses: SQL WHERE expressions over the catalog. docs/clauses.md is their manual.

Text goes through `lexing` and `parsing` to become a `tree`. `checking` holds the tree against a
description, and `compiling` turns it into ORM expressions over the catalog, `index` and `lists`.
"""

from connectors.clauses.clause import Clause

__all__ = ["Clause"]
