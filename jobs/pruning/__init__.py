"""Deleting old executions, and what only they needed."""
