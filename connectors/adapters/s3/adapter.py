from connectors.adapters.s3.settings import S3Settings
from connectors.adapters.storage.backend import Backend
from connectors.adapters.storage.target import StorageAdapter
from connectors.extras import require


class S3Adapter(StorageAdapter):
    """A bucket of Amazon S3, or of a server that speaks its protocol."""

    Settings = S3Settings

    def connect(self) -> Backend:
        require("s3fs", "s3")
        from connectors.adapters.s3.backend import S3Backend

        return S3Backend(self.settings, self.transfer.mark if self.transfer else None)
