"""The files that `path` names, as one export."""

import glob
import os
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from connectors.adapters.wxr.export import ExportFile, Place, signature_of
from connectors.adapters.wxr.records import Record
from connectors.errors import Stop


class Export:
    """Its places count the bytes of all files, in the order of their names."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files = list(map(ExportFile, _files_at(path)))
        self.signature = [file.signature for file in self.files]
        # The byte between two files keeps one's end from being the next one's start.
        self._starts = [0, *accumulate(file.size + 1 for file in self.files)]
        self._last = 0

    def records(self, file: ExportFile) -> Iterator[tuple[Place, Record]]:
        start = self._starts[self.files.index(file)]
        return ((_moved(place, start), record) for place, record in file.records())

    def at(self, place: Place) -> Record:
        number = self._number_at(place)
        if number != self._last:
            self.files[self._last].forget()
            self._last = number
        return self.files[number].at(_moved(place, -self._starts[number]))

    def file_at(self, place: Place) -> ExportFile:
        return self.files[self._number_at(place)]

    def is_current(self) -> bool:
        try:
            return [signature_of(os.stat(file)) for file in _files_at(self.path)] == self.signature
        except (OSError, Stop):
            return False

    def _number_at(self, place: Place) -> int:
        return bisect_right(self._starts, place.start) - 1


def _files_at(path: Path) -> list[Path]:
    if os.path.isdir(path):
        found = glob.glob(f"{glob.escape(str(path))}/*.[xX][mM][lL]")
    elif not os.path.lexists(path) and set("*?") & set(path.name):
        # Brackets are more often part of a name than of a pattern.
        found = glob.glob(f"{glob.escape(str(path.parent))}/{path.name.replace('[', '[[]')}")
    else:
        return [path]
    if not found:
        raise Stop(f"There is no XML file at {path}. Check `path`, and unpack a ZIP first.")
    return list(map(Path, sorted(found)))


def _moved(place: Place, by: int) -> Place:
    return Place(place.start + by, place.end + by, place.ordinal)
