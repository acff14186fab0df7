"""One execution's folder: a header, the parts, and a manifest once the execution has ended."""

import fcntl
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from audit import limits
from audit.flushing import flush
from connectors.adapters.offline import disk
from connectors.adapters.offline.ledger import Damage, Ledger, line_of, reading, sealed, value_of
from connectors.adapters.offline.parts import Part, Seal, StagedPart
from connectors.adapters.offline.typed import checked
from connectors.description import Description, Store
from connectors.errors import Stop
from connectors.item import Unseen
from connectors.writing import Transfer

FORMAT = "motion-offline"
VERSION = 1
HEADER = "header.jsonl"
MANIFEST = "manifest.jsonl"
# Its presence tells a snapshot that has no manifest yet from one that has lost it.
MARKER = "unfinished"
_PART_NAME = re.compile(r"part-([0-9]{6,})(\.zip)?")


@dataclass(frozen=True)
class Header:
    tag: str
    origin: Store
    selection: str
    description: Description
    sha256: str


@dataclass(frozen=True)
class Manifest:
    parts: dict[str, Seal]
    missing: int


class Snapshot:
    def __init__(self, path: Path) -> None:
        self.path = path

    def exists(self) -> bool:
        return any(os.path.exists(self.path / name) for name in (HEADER, MANIFEST, MARKER))

    def header(self) -> Header:
        path = self.path / HEADER
        with reading(path), open(path, "rb") as file:
            # The version comes first, since a later one may seal its files in another way.
            facts = value_of(file.readline(limits.OFFLINE_RECORD_BYTES))
            if facts["format"] != FORMAT:
                raise Damage(path, "is not the header of a snapshot")
            if facts["version"] > VERSION:
                raise Stop(
                    f"{path} is in version {facts['version']} of the offline format, and this "
                    f"Motion reads up to version {VERSION}. Upgrade Motion."
                )
            file.seek(0)
            _, description = ledger = Ledger(file)
            header = Header(
                facts["tag"],
                Store(**facts["origin"]),
                facts["selection"],
                Description.from_record(value_of(description)),
                ledger.sha256,
            )
            return checked(header)

    def manifest(self) -> Manifest | None:
        """None until the execution has ended for the first time."""
        header, path = self.header(), self.path / MANIFEST
        # In this order, since `end` writes the manifest before it removes the marker.
        if (self.path / MARKER).exists() and not path.exists():
            return None
        with reading(path), open(path, "rb") as file:
            lines = iter(Ledger(file))
            first, missing = next(lines, b""), sum(1 for _ in lines)
            facts = value_of(first)
            if facts["header"] != header.sha256:
                raise Damage(path, f"does not belong to the {HEADER} beside it")
            if not all(map(_PART_NAME.fullmatch, facts["parts"])):
                raise Damage(path, "lists a file that is no part")
            return Manifest({name: Seal(**seal) for name, seal in facts["parts"].items()}, missing)

    def is_complete(self) -> bool:
        manifest = self.manifest()
        return manifest is not None and not manifest.missing

    def missing(self) -> Iterator[Unseen]:
        with reading(self.path / MANIFEST), open(self.path / MANIFEST, "rb") as file:
            lines = iter(Ledger(file))
            next(lines, None)
            for line in lines:
                yield checked(Unseen(**value_of(line)))

    def committed(self) -> dict[str, Seal | None]:
        """The parts that a writer sees, in order, with their seals where a manifest has them."""
        manifest = self.manifest()
        parts: dict[str, Seal | None] = dict(manifest.parts) if manifest else {}
        try:
            last = int((self.path / MARKER).read_bytes() or 0)
        except FileNotFoundError:
            return parts
        except ValueError:
            raise Damage(self.path / MARKER, "does not hold a number") from None
        matches = map(_PART_NAME.fullmatch, os.listdir(self.path))
        last = max([last, *(int(match[1]) for match in matches if match)])
        if last > limits.OFFLINE_PARTS:
            raise Damage(self.path, f"counts more than {limits.OFFLINE_PARTS:,} parts")
        # Going by number, a part that has vanished is listed too, and reading it reports the loss.
        for name in map(_part_name, range(len(parts) + 1, last + 1)):
            parts[f"{name}.zip" if os.path.exists(f"{self.path}/{name}.zip") else name] = None
        return parts

    def begin(self, transfer: Transfer) -> None:
        if not self.path.exists():
            self._create(transfer)
        # A lost manifest must be reported now, as the marker would explain it away.
        self.manifest()
        (self.path / MARKER).touch(0o600)
        flush(self.path)

    def _create(self, transfer: Transfer) -> None:
        origin, source = checked(transfer.source_store), checked(transfer.source)
        facts = {
            "format": FORMAT,
            "version": VERSION,
            "tag": self.path.name,
            # Tells this snapshot from a discarded one of the same name.
            "nonce": uuid4().hex,
            "origin": {name: getattr(origin, name) for name in ("location", "instance", "scope")},
            "selection": transfer.selection,
        }
        disk.make_folders(self.path.parent)
        staged = disk.staging_path(self.path.parent, transfer.mark)
        try:
            staged.mkdir(0o700)
            disk.save(staged / HEADER, sealed(map(line_of, [facts, source.record()])))
            disk.save(staged / MARKER, [])
            flush(staged)
            disk.publish(staged, self.path)
        except OSError:
            # Another runner may have been first.
            if not self.exists():
                raise
        finally:
            disk.remove(staged)

    def add(self, part: StagedPart) -> None:
        part.finish()
        with self._turn() as marker:
            if marker is None:
                raise Stop(f"Snapshot {self.path} has ended, and takes no more items.")
            number = len(self.committed()) + 1
            disk.publish(part.path, self.path / (_part_name(number) + part.suffix))
            marker.write(b"%d\n" % number)

    def end(self, missing: Iterable[Unseen], mark: str) -> Manifest:
        with self._turn() as marker:
            seals = {
                name: Part(self.path / name).verify(seal)._asdict()
                for name, seal in self.committed().items()
            }
            facts = {"header": self.header().sha256, "parts": seals}
            records = chain([facts], (part._asdict() for part in missing))
            staged = disk.staging_path(self.path, mark)
            try:
                disk.save(staged, sealed(map(line_of, records)))
                disk.publish(staged, self.path / MANIFEST)
            finally:
                disk.remove(staged)
            if marker:
                (self.path / MARKER).unlink()
                flush(self.path)
        manifest = self.manifest()
        assert manifest is not None
        return manifest

    def remove(self, mark: str) -> None:
        # Renamed first, so that a crash leaves work for `sweep` and not a damaged snapshot.
        staged = disk.staging_path(self.path.parent, mark)
        disk.publish(self.path, staged)
        disk.remove(staged)

    @contextmanager
    def _turn(self) -> Iterator[BinaryIO | None]:
        """Hold off other commits and `end`. Gives the marker, or None if the snapshot has ended."""
        try:
            marker = open(self.path / MARKER, "r+b")  # noqa: SIM115
        except FileNotFoundError:
            yield None
            return
        with marker:
            fcntl.flock(marker, fcntl.LOCK_EX)
            yield marker if os.fstat(marker.fileno()).st_nlink else None


def _part_name(number: int) -> str:
    return f"part-{number:06}"
