"""The packages' objects, kept on disk until a package or a setting changes."""

import fcntl
import hashlib
import os
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from django.conf import settings as site_settings

from connectors import values
from connectors.adapters.wem_package.items import Items
from connectors.adapters.wem_package.linking import Linker
from connectors.adapters.wem_package.objects import SCHEMA, Objects
from connectors.adapters.wem_package.packages import Package
from connectors.adapters.wem_package.surveying import Survey
from connectors.description import Description
from connectors.errors import Retry, Stop
from connectors.findings import Findings

# Raise it when the same packages would give another index.
_EDITION = 1


class Index:
    def __init__(self, packages: Sequence[Package], settings: Mapping[str, Any]) -> None:
        self.packages, self.settings = packages, settings
        key = values.fingerprint({name: str(value) for name, value in settings.items()})
        folder = Path(site_settings.MOTION_HOME, "cache/wem", key)
        file = folder / f"{self._signature()}.sqlite3"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # Runners that start together wait for the first one's survey.
            with open(folder / "lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not file.exists():
                    self._build(file)
                database = sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)
                [(outline,)] = database.execute("SELECT * FROM outline")
        except (OSError, sqlite3.DatabaseError) as error:
            raise Stop(
                f"Cannot index the package: {error}. Make room in {folder}, or delete that folder."
            ) from None
        self.objects = Objects(database)
        # `extent` tells which objects the first package holds.
        description, self.remarks, self.extent = values.loads(outline)
        self.description = Description.from_record(description)

    def _signature(self) -> str:
        signature = hashlib.sha256(f"{_EDITION} {site_settings.SECRET_KEY}".encode())
        for package in self.packages:
            for file in package.files():
                signature.update(ascii(file).encode())
            signature.update(b"\n")
        return signature.hexdigest()[:32]

    def _build(self, file: Path) -> None:
        draft = file.with_name("draft.sqlite3")
        for earlier in file.parent.glob("*.sqlite3"):
            earlier.unlink()
        try:
            with closing(sqlite3.connect(draft)) as database, database:
                database.executescript(f"PRAGMA journal_mode = OFF; {SCHEMA}")
                outline = values.dumps(self._survey(Objects(database)))
                database.execute("CREATE TABLE outline AS SELECT ?", [outline])
            if self._signature() != file.stem:
                raise Retry("The package changed while it was read.")
            os.replace(draft, file)
        finally:
            draft.unlink(missing_ok=True)

    def _survey(self, objects: Objects) -> list[Any]:
        findings, largest = Findings(), self.settings["max_item_mb"] * 1_000_000
        extents = [
            Survey(package, number, objects, findings, largest).run()
            for number, package in enumerate(self.packages)
        ]
        Linker(objects, findings, self.settings["type_names"]).run()
        description = Items(objects, self.settings).describe(findings)
        return [description.record(), findings.lines(), extents[0]]

    def close(self) -> None:
        self.objects.database.close()
