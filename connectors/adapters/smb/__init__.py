from connectors.adapters.smb.adapter import SmbAdapter

__all__ = ["SmbAdapter"]
