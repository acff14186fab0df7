"""The files of a package. Nothing is unpacked, and no name leads outside."""

import posixpath
import re
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path

from audit import limits
from connectors import zips
from connectors.adapters.filesystem import items
from connectors.adapters.filesystem.source import FilesystemSource
from connectors.errors import ItemError, Stop
from connectors.item import CHUNK_SIZE, Item, Unseen


class Package(ABC):
    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def files(self) -> Iterable[tuple[str, str]]:
        """Each one's name, and a text that changes when it does."""

    @abstractmethod
    def chunks(self, name: str) -> Iterator[bytes]:
        """Raises ItemError."""

    @abstractmethod
    def close(self) -> None: ...


def open_package(path: Path, max_expansion: int) -> Package:
    return _Folder(path) if path.is_dir() else _Zip(path, max_expansion)


def beside(body: str, name: str) -> str:
    """The file that the XML file `body` calls `name`. Raises ItemError."""
    name = name.replace("\\", "/")
    joined = posixpath.normpath(posixpath.join(posixpath.dirname(body), name))
    if re.match(r"/|[A-Za-z]:", name) or joined.split("/")[0] == "..":
        raise ItemError(f"Its file {name} lies outside the package. Give it a relative path.")
    return joined


class _Folder(Package):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._source = FilesystemSource(FilesystemSource.Settings.read({"path": str(path)}))

    def files(self) -> Iterator[tuple[str, str]]:
        for found in self._source.scan():
            if isinstance(found, Unseen):
                raise Stop(f"{self.path}: {found.reason}")
            if found.type != items.FOLDER:
                yield found.id, found.stamp

    def chunks(self, name: str) -> Iterator[bytes]:
        file = self._source.read_one(Item(name, "", posixpath.basename(name), ""))
        if isinstance(file, ItemError):
            raise file
        if file.type != items.FILE:
            raise ItemError(f"{name} is a link, pipe or device, which Motion does not follow.")
        yield from file.attachments[0].source()

    def close(self) -> None:
        self._source.close()


class _Zip(Package):
    def __init__(self, path: Path, max_expansion: int) -> None:
        super().__init__(path)
        try:
            self._zip, size = zipfile.ZipFile(path), path.stat().st_size
        except OSError as error:
            raise Stop(f"Cannot open {path}: {error.strerror}. Check the path.") from None
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise Stop(
                f"{path} is not a whole ZIP file. Name one, or the folder that holds the XML."
            ) from None
        entries = [each for each in self._zip.infolist() if not each.is_dir()]
        self._entries = {posixpath.normpath(e.filename.replace("\\", "/")): e for e in entries}
        allowed = max(size * max_expansion, limits.UNPACKED_BYTES)
        fault = None
        if len(self._entries) < len(entries):
            fault = "has two entries of one name. Unpack it, and name the folder"
        elif any(each.flag_bits & 1 for each in entries):
            fault = "is encrypted. Unpack it, and name the folder"
        # No entry gives more than the size that it declares.
        elif sum(each.file_size for each in entries) > allowed:
            fault = f"holds over {max_expansion} times its size. To allow that, raise max_expansion"
        if fault:
            self.close()
            raise Stop(f"{path} {fault}.")

    def files(self) -> Iterator[tuple[str, str]]:
        return ((name, f"{e.file_size}:{e.CRC}") for name, e in self._entries.items())

    def chunks(self, name: str) -> Iterator[bytes]:
        entry = self._entries[name]
        if not zips.is_bounded(entry):
            raise ItemError(f"{name} is not compressed by Deflate. Unpack the ZIP file first.")
        try:
            with self._zip.open(entry) as file:
                while chunk := file.read(CHUNK_SIZE):
                    yield chunk
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ItemError(f"Cannot read {name} in {self.path.name}: {error}.") from None

    def close(self) -> None:
        self._zip.close()
