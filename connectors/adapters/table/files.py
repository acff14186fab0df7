"""The files that a table's rows name."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from django.conf import settings as site_settings

from connectors import values
from connectors.attaching import attach
from connectors.errors import ItemError
from connectors.item import Attachment
from connectors.tables.headers import spelt

# Where the `file` setting names no other column.
FILE_COLUMN = "systemfile"


class Files:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        column = settings["file"]
        self.takes_several = not column or bool(spelt(column, settings["multiple"]))

    @cached_property
    def folder(self) -> Path:
        """Where Motion writes files."""
        return Path(
            os.path.realpath(self.settings["file_root"] or f"{self.settings['path']}.files")
        )

    @cached_property
    def root(self) -> Path:
        """A column that the user did not name reaches only what Motion wrote."""
        if self.settings["file"] and not self.settings["file_root"]:
            return Path(os.path.realpath(self.settings["path"].parent))
        return self.folder

    def path_of(self, name: str) -> str:
        """Below the root. A name may have backslashes, and start with a slash or with the root."""
        if "\\" in name and not os.path.lexists(self.root / name.lstrip("/")):
            name = name.replace("\\", "/")
        for root in filter(None, (self.root, self.settings["file_root"])):
            name = name.removeprefix(f"{root}/")
        return os.path.normpath(name.lstrip("/"))

    def attach(self, name: str, *, alone: bool = True) -> tuple[Attachment, list[int], str]:
        """The attachment, what changes whenever its bytes do, and its path below the root."""
        path = self.path_of(name)
        attachment, signature = attach("content" if alone else path, self.root, path)
        if (self.root / path).resolve().is_relative_to(Path(site_settings.MOTION_HOME).resolve()):
            raise ItemError(f"{name!r} is one of Motion's own files, which are never attached.")
        return attachment, signature, path

    def checksum(self, name: str) -> str:
        """Empty for a file that cannot be read."""
        try:
            return self.attach(name)[0].checksum()
        except ItemError:
            return ""

    def own(self, id: str, names: Sequence[str]) -> dict[str, Path]:
        """Those of a row's files that Motion wrote for it, and that nobody has changed."""
        return {
            name: path
            for number, name in enumerate(names)
            if (path := self.root / self.path_of(name)).parent == self.folder
            and path.name.startswith(key_of(id, number, self.checksum(name)))
        }


def key_of(id: str, number: int, checksum: str) -> str:
    """The start of the name of a file that Motion writes."""
    return values.fingerprint([id, number, checksum])[:16]
