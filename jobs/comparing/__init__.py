"""Comparing a source with a target: comparison jobs, and the differences that a plan shows."""
