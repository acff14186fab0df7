"""Fetch many messages at once, so that one that cannot be had does not take the others along."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

from connectors.adapters.imap.folders import Folder
from connectors.adapters.imap.session import Declined, Fields, Session, runs
from connectors.adapters.mail.message import Source
from connectors.errors import Away, ItemError, Retry, Stop
from connectors.item import CHUNK_SIZE

# The most messages, and the most bytes of them, that one command asks for.
BATCH, PIECE = 200, 4 * CHUNK_SIZE
FACTS = "FLAGS INTERNALDATE RFC822.SIZE"


class Gone(ItemError):
    def __init__(self) -> None:
        super().__init__("The message was deleted, moved or renumbered after the scan.")


@dataclass(frozen=True)
class Fetcher:
    """For one folder under one UIDVALIDITY. Raises Declined where that cannot be opened."""

    session: Session
    folder: Folder
    validity: int

    def search(self, criteria: str) -> Sequence[int]:
        return self.session.search(self.folder.name, self.validity, criteria)

    def fetch(self, uids: str, fields: str) -> dict[int, Fields]:
        return self.session.fetch(self.folder.name, self.validity, uids, fields)

    def each(self, uids: Iterable[int], part: str) -> Iterator[tuple[int, Fields | ItemError]]:
        """For ascending UIDs, the FACTS and a part of the message, such as `[HEADER]`."""
        rest = iter(uids)
        while batch := list(islice(rest, BATCH)):
            yield from self._batch(batch, part)

    def _batch(self, uids: list[int], part: str) -> Iterator[tuple[int, Fields | ItemError]]:
        fault: ItemError = ItemError("The server sent nothing for the message.")
        found, has_failed = {}, True
        try:
            found, has_failed = self.fetch(runs(uids), f"{FACTS} BODY.PEEK{part}"), False
        except Declined as refusal:
            fault = Retry(f"The server does not give the message: {refusal}.")
        except Away as error:
            # Dovecot hangs up on a message that it cannot read. If it is away, the next call tells.
            fault = Retry(f"The connection broke at this message. {error}")
        there = set(uids)
        if not all(found.get(uid, {}).get(b"BODY") for uid in uids):
            # An open folder goes on showing what others have removed, as empty messages.
            self.session.examine(self.folder.name)
            there = set(self.search(f"UID {runs(uids)}"))
        if has_failed and there and len(uids) > 1:
            half = len(uids) // 2
            yield from self._batch(uids[:half], part)
            yield from self._batch(uids[half:], part)
            return
        for uid in uids:
            fields = found.get(uid, {})
            if uid not in there:
                yield uid, Gone()
            elif fields.get(b"BODY") is None or not fields.get(b"RFC822.SIZE"):
                yield uid, fault
            else:
                yield uid, fields


@dataclass(frozen=True)
class Download:
    fields: Fields
    # Exchange's RFC822.SIZE is only an estimate of it.
    size: int
    source: Source


class Downloads:
    """Whole messages in a file without a name, which lasts while anything can read from it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def fetch(
        self, fetcher: Fetcher, uids: Iterable[int]
    ) -> Iterator[tuple[int, Download | ItemError]]:
        """For ascending UIDs."""
        for batch in _batches(fetcher, iter(uids)):
            for uid, first in fetcher.each(batch, f"[]<0.{PIECE}>"):
                if isinstance(first, ItemError):
                    yield uid, first
                else:
                    yield uid, self._complete(fetcher, uid, first)

    def _complete(self, fetcher: Fetcher, uid: int, first: Fields) -> Download | ItemError:
        start, piece = self._file.tell(), first.pop(b"BODY")
        size = self._append(piece)
        while len(piece) >= PIECE:
            [(_, more)] = fetcher.each([uid], f"[]<{size}.{PIECE}>")
            if isinstance(more, ItemError):
                return more
            size += self._append(piece := more[b"BODY"])
        if not piece and size < int(first[b"RFC822.SIZE"]):
            return ItemError(f"The server gives only {size:,} bytes of the message.")
        return Download(first, size, partial(self._chunks, start, start + size))

    def _append(self, piece: bytes) -> int:
        try:
            self._file.write(piece)
            self._file.flush()
        except OSError as error:
            raise Stop(
                f"Cannot keep a message in {tempfile.gettempdir()}: {error.strerror}. "
                "Make room there, or name another folder in TMPDIR."
            ) from None
        return len(piece)

    def _chunks(self, start: int, end: int) -> Iterator[bytes]:
        for at in range(start, end, CHUNK_SIZE):
            yield os.pread(self._file.fileno(), min(CHUNK_SIZE, end - at), at)


def _batches(fetcher: Fetcher, uids: Iterator[int]) -> Iterator[list[int]]:
    while some := list(islice(uids, BATCH)):
        sizes = {}
        # A message of unknown size is fetched alone, and its fault shows then.
        with suppress(Declined, Away):
            sizes = fetcher.fetch(runs(some), "RFC822.SIZE")
        batch, room = list[int](), PIECE
        for uid in some:
            size = int(sizes.get(uid, {}).get(b"RFC822.SIZE") or PIECE)
            if batch and size > room:
                yield batch
                batch, room = [], PIECE
            batch.append(uid)
            room -= size
        yield batch
