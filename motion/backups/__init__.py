"""`motion backup` and `motion restore`."""
