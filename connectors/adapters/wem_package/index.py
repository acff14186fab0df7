"""The packages' objects, kept on disk until a package or a setting changes."""

import hashlib
import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

from django.conf import settings as site_settings

from connectors import values
from connectors.adapters.wem_package.items import Items
from connectors.adapters.wem_package.linking import Linker
from connectors.adapters.wem_package.objects import SCHEMA, Objects
from connectors.adapters.wem_package.packages import Package
from connectors.adapters.wem_package.surveying import Survey
from connectors.description import Description
from connectors.errors import Retry
from connectors.findings import Findings
from connectors.indexes import open_index

# Raise it when the same packages would give another index.
_EDITION = 1


class Index:
    def __init__(self, packages: Sequence[Package], settings: Mapping[str, Any]) -> None:
        self.packages, self.settings = packages, settings
        key = values.fingerprint({name: str(value) for name, value in settings.items()})
        self.signature = self._signature()
        database, outline = open_index(f"wem/{key}", self.signature, SCHEMA, self._survey)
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

    def _survey(self, database: sqlite3.Connection) -> str:
        objects = Objects(database)
        findings, largest = Findings(), self.settings["max_item_mb"] * 1_000_000
        extents = [
            Survey(package, number, objects, findings, largest).run()
            for number, package in enumerate(self.packages)
        ]
        Linker(objects, findings, self.settings["type_names"]).run()
        description = Items(objects, self.settings).describe(findings)
        if self._signature() != self.signature:
            raise Retry("The package changed while it was read.")
        return values.dumps([description.record(), findings.lines(), extents[0]])

    def close(self) -> None:
        self.objects.database.close()
