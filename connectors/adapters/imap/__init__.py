from connectors.adapters.imap.adapter import ImapAdapter

__all__ = ["ImapAdapter"]
