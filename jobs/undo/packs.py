"""Originals in Django's storage: one encrypted file, and one flush, for a batch of them.

Each item is its attachments, each under a key of its own, and then a record that has those keys.
"""

import io
import os
import shutil
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from django.core.files import File
from django.core.files.storage import default_storage

from audit.flushing import flush
from connectors import secrets, values
from connectors.errors import ItemError, Refused
from connectors.item import CHUNK_SIZE, Attachment, Body, Item
from jobs.models import Execution
from jobs.storage.database import DatabaseStorage
from jobs.storage.sharing import place, require_shared

# Left free for Motion's own database and logs, which may be on the same disk.
_RESERVE = 32 * 1024 * 1024
_MOST_OPEN = 4


class Entry(NamedTuple):
    item: Item
    # Only the checksums of its attachments are saved.
    moved: bool = False


class Location(NamedTuple):
    pack: str = ""
    start: int = 0
    length: int = 0


def room_for_originals() -> int | None:
    """In bytes. None where the storage does not tell."""
    if isinstance(default_storage, DatabaseStorage):
        return default_storage.room_for("originals")
    try:
        return max(0, shutil.disk_usage(default_storage.path("")).free - _RESERVE)
    except (NotImplementedError, OSError):
        return None


def way_to_make_room() -> str:
    if isinstance(default_storage, DatabaseStorage):
        return "Allow more in the database with MOTION_ORIGINALS_GB, or set MOTION_STORAGE"
    return f"Make room in {place()}"


def save(execution: Execution, entries: Sequence[Entry]) -> list[Location | ItemError]:
    """When it returns, they are on disk."""
    # A shared folder may have been unmounted since this process started.
    require_shared()
    room, sizes = room_for_originals(), [0 if e.moved else e.item.size for e in entries]
    reason = "There is no room"
    if room is None or sum(sizes) <= room:
        try:
            return _save(f"{_folder(execution)}/{uuid.uuid4().hex}", entries)
        except OSError as error:
            reason = error.strerror or str(error)
    if (half := len(entries) // 2) and (room is None or min(sizes) <= room):
        return save(execution, entries[:half]) + save(execution, entries[half:])
    remedy = f"{way_to_make_room()}, and retry. Or give the job `keep_originals: 0`."
    text = f"Its original cannot be saved, so it is left alone. {reason}. {remedy}"
    return [ItemError(text) for _ in entries]


def load(location: Location) -> Item:
    """Raises ItemError. The attachments of a moved item have their checksums, and no bytes."""
    token = b"".join(_read(*location)).decode("ascii", "ignore")
    try:
        record, body, attachments = values.loads(secrets.decrypt(token)["original"])
    except Refused:
        raise ItemError("Its saved original is damaged, or under another secret key.") from None
    item = Item.from_record(record)
    item.body = body and Body(*body)
    item.attachments = [
        Attachment(name, partial(_decrypted, location.pack, start, size, key), size, sha256)
        for name, size, sha256, start, key in attachments
    ]
    return item


def deleter(execution: Execution) -> Callable[[], None]:
    """A function that deletes its packs, also once the execution itself has gone."""
    folder = _folder(execution)

    def delete() -> None:
        with suppress(FileNotFoundError):
            for name in default_storage.listdir(folder)[1]:
                default_storage.delete(f"{folder}/{name}")
            default_storage.delete(folder)

    return delete


def _folder(execution: Execution) -> str:
    return f"originals/{execution.pk}-{execution.uid.hex[:8]}"


def _save(name: str, entries: Sequence[Entry]) -> list[Location | ItemError]:
    packer = _Packer(entries)
    content = File(io.BufferedReader(packer))
    content.DEFAULT_CHUNK_SIZE = CHUNK_SIZE
    try:
        name = default_storage.save(name, content)
        _flush(name)
    except BaseException:
        with suppress(Exception):
            default_storage.delete(name)
        raise
    return [each if isinstance(each, ItemError) else Location(name, *each) for each in packer.spans]


def _flush(name: str) -> None:
    """A remote storage has it durably once it has answered."""
    with suppress(NotImplementedError):
        path = Path(default_storage.path(name))
        for each in (path, *path.parents[:3]):
            flush(each)


class _Packer(io.RawIOBase):
    """A pack as a stream, which reads the originals as the storage asks for more."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        # For each entry, the start and length of its record.
        self.spans: list[tuple[int, int] | ItemError] = []
        self._position = 0
        self._chunks = filter(None, self._all(entries))
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        self._position += count
        return count

    def _all(self, entries: Iterable[Entry]) -> Iterator[bytes]:
        for entry in entries:
            try:
                yield from self._one(*entry)
            except ItemError as error:
                self.spans.append(error)

    def _one(self, item: Item, moved: bool) -> Iterator[bytes]:
        attachments = []
        for each in item.attachments:
            start, key = self._position, os.urandom(32)
            if not moved:
                yield from map(_cipher(key).encryptor().update, each.chunks())
            attachments.append([each.name, each.size, each.sha256, start, key])
        record = values.dumps([item.record(), item.body, attachments])
        token = secrets.encrypt({"original": record}).encode()
        self.spans.append((self._position, len(token)))
        yield token


def _cipher(key: bytes) -> Cipher[modes.CTR]:
    """A key is used once, so needs no nonce. The checksum in the record vouches for the bytes."""
    return Cipher(algorithms.AES(key), modes.CTR(bytes(16)))


def _decrypted(pack: str, start: int, length: int, key: bytes) -> Iterator[bytes]:
    return map(_cipher(key).decryptor().update, _read(pack, start, length))


class _OpenPacks(threading.local):
    """The last few stay open, since a remote storage may download a file each time it opens it."""

    def __init__(self) -> None:
        self.files: dict[str, File] = {}

    def open(self, pack: str) -> File:
        file = self.files.pop(pack, None) or default_storage.open(pack)
        self.close(but=_MOST_OPEN - 1)
        self.files[pack] = file
        return file

    def close(self, but: int = 0) -> None:
        while len(self.files) > but:
            self.files.pop(next(iter(self.files))).close()


open_packs = _OpenPacks()


def _read(pack: str, start: int, length: int) -> Iterator[bytes]:
    end = start + length
    try:
        while start < end:
            file = open_packs.open(pack)
            file.seek(start)
            if not (chunk := file.read(min(end - start, CHUNK_SIZE))):
                return
            start += len(chunk)
            yield chunk
    except OSError as error:
        raise ItemError(f"Its saved original cannot be read: {error.strerror or error}.") from None
