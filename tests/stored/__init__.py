"""Data as each release stored it. `python -m tests.stored` writes this release's.

Never write a released version's again: later ones must read it as it is.
"""
