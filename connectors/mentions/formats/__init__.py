"""One class for each format, under the name that a description gives it."""

from connectors.mentions.mention import Format

FORMATS: dict[str, type[Format]] = {}
