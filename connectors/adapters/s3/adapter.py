from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from connectors.adapters.filesystem.items import FILE
from connectors.adapters.s3.settings import S3Settings
from connectors.adapters.storage.backend import Entry
from connectors.adapters.storage.target import StorageAdapter
from connectors.description import Attribute, Description
from connectors.documents.permissions import ACL
from connectors.errors import Retry
from connectors.extras import require
from connectors.item import Item, Unseen
from connectors.values import Value

if TYPE_CHECKING:
    from connectors.adapters.s3.backend import S3Backend
    from connectors.conformance import Samples

# A bucket has no schema, so its attributes are learnt from this many objects.
SAMPLE_SIZE = 25


class S3Adapter(StorageAdapter):
    """A bucket of Amazon S3, or of a server that speaks its protocol."""

    Settings = S3Settings
    backend: "S3Backend"
    _undescribed: frozenset[str] = frozenset()

    def connect(self) -> "S3Backend":
        require("s3fs", "s3")
        from connectors.adapters.s3.backend import S3Backend

        return S3Backend(self.settings, self.transfer.mark if self.transfer else None)

    def describe(self) -> Description:
        description = super().describe()
        kinds = []
        for kind in description.item_types:
            known = {ACL, *(each.name for each in kind.attributes)}
            more = [each for each in self._learnt if kind.name == FILE and each.name not in known]
            kinds.append(replace(kind, attributes=[*kind.attributes, *more]))
        return replace(description, item_types=kinds)

    @cached_property
    def _learnt(self) -> list[Attribute]:
        def attributes(entry: Entry) -> dict[str, Value]:
            with suppress(OSError, Retry):
                return self.backend.complete(entry).attributes
            return {}

        multiple = dict.fromkeys(self.settings["attributes"], False)
        # What keeps these from being read is for `check` and the scan to report.
        with suppress(OSError, Retry):
            entries = () if self.transfer else self.backend.first_files(SAMPLE_SIZE)
            for found in self.tree.workers.each(attributes, entries):
                for name, value in found.items():
                    multiple[name] = multiple.get(name, False) or isinstance(value, list)
        return [Attribute(name, multiple=multiple[name]) for name in sorted(multiple)]

    def scan(self) -> Iterator[Item | Unseen]:
        kinds = self.describe().item_types
        known = {ACL, *(each.name for kind in kinds for each in kind.attributes)}
        self._undescribed = frozenset()
        for item in super().scan():
            if isinstance(item, Item) and len(self._undescribed) < SAMPLE_SIZE:
                self._undescribed |= item.attributes.keys() - known
            yield item

    def remarks(self) -> list[str]:
        if not self._undescribed:
            return super().remarks()
        return [
            *super().remarks(),
            f"Some objects have further attributes: {', '.join(sorted(self._undescribed))}. For "
            "clauses, rules and tables to know them, name them in the connector's `attributes`.",
        ]

    def samples(self) -> "Samples":
        samples = super().samples()
        if self.settings["folder_markers"]:
            return samples
        files = [replace(item, references=[]) for item in samples.items if item.type == FILE]
        return replace(samples, items=files, edited=replace(samples.edited, references=[]))
