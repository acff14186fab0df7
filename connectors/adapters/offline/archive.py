"""The folder that a connector points at: which snapshots it holds, and which is the latest."""

import os
import re
from datetime import UTC
from pathlib import Path

from audit.errors import did_you_mean
from connectors import values
from connectors.adapters.offline.ledger import reading
from connectors.adapters.offline.snapshot import Snapshot
from connectors.errors import Stop
from connectors.writing import Transfer

LATEST = "latest"
_TAG = re.compile(r"[0-9]{8}T[0-9]{6}\.[0-9]{6}Z-[0-9a-f]{8}")


def tag_of(transfer: Transfer) -> str:
    started = transfer.started.astimezone(UTC)
    return f"{started:%Y%m%dT%H%M%S.%fZ}-{values.fingerprint(transfer.id)[:8]}"


class Archive:
    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path))

    def is_snapshot(self) -> bool:
        """Whether the path is that of one snapshot, and not of a folder of them."""
        return Snapshot(self.path).exists()

    def snapshots(self) -> dict[str, Snapshot]:
        """By tag, oldest first."""
        if self.is_snapshot():
            folders = [self.path]
        elif os.path.isdir(self.path):
            with reading(self.path):
                folders = [p for p in self.path.iterdir() if not p.name.startswith(".")]
        else:
            return {}
        found = {}
        for snapshot in map(Snapshot, sorted(folders)):
            if _TAG.fullmatch(snapshot.path.name):
                found[snapshot.path.name] = snapshot
            elif snapshot.exists():
                # A renamed snapshot keeps its tag, unless it is a copy of one that is here too.
                found.setdefault(snapshot.header().tag, snapshot)
        return dict(sorted(found.items()))

    def latest(self) -> str:
        """Damage stops the search: an older snapshot would make newer items look deleted."""
        snapshots = self.snapshots()
        for tag in reversed(snapshots):
            if snapshots[tag].is_complete():
                return tag
        if snapshots:
            raise Stop(
                f"{self.path} holds no complete snapshot. Resume or retry the export, or choose "
                f"a snapshot that lacks items by its tag. The newest is {max(snapshots)}."
            )
        fault = "holds no snapshot" if os.path.exists(self.path) else "does not exist"
        raise Stop(f"The archive {self.path} {fault}. Check the path, or export to it first.")

    def snapshot(self, tag: str) -> Snapshot:
        snapshots = self.snapshots()
        if tag not in snapshots:
            hint = did_you_mean(tag, [LATEST, *snapshots])
            raise Stop(f"The archive {self.path} has no snapshot {tag!r}. {hint}")
        return snapshots[tag]
