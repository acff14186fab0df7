"""Keeps any connector's items in a folder that can be moved. See docs/offline-format.md."""

from connectors.adapters.offline.adapter import OfflineAdapter

__all__ = ["OfflineAdapter"]
