from connectors.adapters.filesystem.target import FilesystemAdapter

__all__ = ["FilesystemAdapter"]
