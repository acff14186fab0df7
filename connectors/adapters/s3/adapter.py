from dataclasses import replace
from typing import TYPE_CHECKING

from connectors.adapters.filesystem.items import FILE
from connectors.adapters.s3.settings import S3Settings
from connectors.adapters.storage.backend import Backend
from connectors.adapters.storage.target import StorageAdapter
from connectors.extras import require

if TYPE_CHECKING:
    from connectors.conformance import Samples


class S3Adapter(StorageAdapter):
    """A bucket of Amazon S3, or of a server that speaks its protocol."""

    Settings = S3Settings

    def connect(self) -> Backend:
        require("s3fs", "s3")
        from connectors.adapters.s3.backend import S3Backend

        return S3Backend(self.settings, self.transfer.mark if self.transfer else None)

    def samples(self) -> "Samples":
        samples = super().samples()
        if self.settings["folder_markers"]:
            return samples
        files = [replace(item, references=[]) for item in samples.items if item.type == FILE]
        return replace(samples, items=files, edited=replace(samples.edited, references=[]))
