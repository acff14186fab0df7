"""Reconcile a job: read both sides again, account for every item, and report it."""
