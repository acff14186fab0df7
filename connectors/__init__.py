"""What content is and where it lives: items, adapters, the catalog and clauses."""
