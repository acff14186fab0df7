from connectors.adapters.sftp.settings import SftpSettings
from connectors.adapters.storage.backend import Backend
from connectors.adapters.storage.target import StorageAdapter
from connectors.extras import require


class SftpAdapter(StorageAdapter):
    """Files, folders and symbolic links on an SFTP server."""

    Settings = SftpSettings

    def connect(self) -> Backend:
        require("sshfs", "sftp")
        from connectors.adapters.sftp.backend import SftpBackend

        return SftpBackend(self.settings)
