from connectors.adapters.remote.adapter import RemoteAdapter, RemoteSource

__all__ = ["RemoteAdapter", "RemoteSource"]
