"""Keeping a target in step: only what has changed since the token is looked at."""
