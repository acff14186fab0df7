"""The URL of a folder on a server."""

from typing import NamedTuple, Self
from urllib.parse import quote, unquote, urlsplit


class Address(NamedTuple):
    scheme: str
    host: str
    port: int | None
    # Decoded, and without a slash at either end.
    path: str

    @classmethod
    def parse(cls, url: str) -> Self:
        """Raises ValueError. A `?` or `#` is part of the path, as it is in a folder's name."""
        parts = urlsplit(url.replace("?", "%3F").replace("#", "%23"))
        names = unquote(parts.path, errors="surrogateescape").split("/")
        if not parts.hostname or ".." in names or "\0" in "".join(names):
            raise ValueError
        parts.hostname.encode("idna")
        path = "/".join(name for name in names if name not in ("", "."))
        return cls(parts.scheme, parts.hostname, parts.port, path)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        path = quote(self.path, errors="surrogateescape")
        return f"{self.scheme}://{host}{f':{self.port}' if self.port else ''}/{path}".rstrip("/")
