"""A URL as a web server sees it."""

import posixpath
import re
from typing import NamedTuple, Self
from urllib.parse import quote, unquote_to_bytes, urlsplit

_HOST = re.compile(r"[\w.-]+|\[[\da-f:.]+\]", re.ASCII)
_STRAY_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")
_SLASHES = re.compile(b"/+")


class Url(NamedTuple):
    """Each part is in ASCII, without spaces, quotes or backslashes."""

    scheme: str
    host: str
    # With its colon. Empty for the default one.
    port: str
    path: str
    query: str
    fragment: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError for what no browser would ask a web server for."""
        parts = urlsplit(text.strip())
        host = (parts.hostname or "").encode("idna").decode()
        host = f"[{host}]" if ":" in host else host
        if parts.scheme not in ("http", "https") or not _HOST.fullmatch(host) or parts.username:
            raise ValueError(text)
        port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
        rest = (parts.path or "/", parts.query.strip("&"), parts.fragment)
        return cls(parts.scheme, host, port, *map(_encoded, rest))

    def __str__(self) -> str:
        query, fragment = self.query and f"?{self.query}", self.fragment and f"#{self.fragment}"
        return f"{self.scheme}://{self.host}{self.port}{self.path}{query}{fragment}"

    @property
    def domain(self) -> str:
        return self.host.removeprefix("www.")

    @property
    def server(self) -> str:
        return self.domain + self.port

    @property
    def served_path(self) -> bytes:
        """Decoded and tidied, as servers have it when they match rules. No slash ends it."""
        return posixpath.normpath(_SLASHES.sub(b"/", unquote_to_bytes(self.path))).rstrip(b"/")

    @property
    def parameters(self) -> list[list[bytes]]:
        """Each is a decoded name, and then any value."""
        pairs = filter(None, self.query.replace("+", " ").split("&"))
        return [list(map(unquote_to_bytes, pair.split("=", 1))) for pair in pairs]

    @property
    def place(self) -> str:
        """The same for all spellings of its server and path."""
        return self.server + quote(self.served_path)

    @property
    def key(self) -> str:
        """The same for all spellings of what a browser sends."""
        return f"{self.place}?" + "&".join("=".join(map(quote, pair)) for pair in self.parameters)

    def is_below(self, root: "Url") -> bool:
        return f"{self.place}/".startswith(f"{root.place}/")

    def moved(self, old_root: "Url", new_root: "Url") -> Self:
        """What is beside the old root on its server, as uploads may be, keeps its path."""
        path = self.path
        if self.is_below(old_root):
            steps = path.split("/")[old_root.served_path.count(b"/") + 1 :]
            path = "/".join([new_root.path.rstrip("/"), *(steps or [""])])
        elif self.server != old_root.server:
            return self
        scheme, host, port, *_ = new_root
        return self._replace(scheme=scheme, host=host, port=port, path=path)


def _encoded(text: str) -> str:
    return quote(_STRAY_PERCENT.sub("%25", text), "%/?:@!$&()*+,;=", errors="surrogateescape")
