from connectors.adapters.storage.backend import Backend
from connectors.adapters.storage.target import StorageAdapter
from connectors.adapters.webdav.settings import WebdavSettings


class WebdavAdapter(StorageAdapter):
    """Files and folders on a WebDAV server."""

    Settings = WebdavSettings

    def connect(self) -> Backend:
        # Imported here, since loading httpx would slow every copy to another kind of URL.
        from connectors.adapters.webdav.backend import WebdavBackend

        return WebdavBackend(self.settings)
