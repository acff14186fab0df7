"""Serialized PHP, and whatever its strings hold."""

from connectors.mentions.formats.json import Json


class Php(Json):
    """Either may hold the other, and PHP stores a plain value as it is, so both are read alike."""
