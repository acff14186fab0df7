"""Database URLs as text. They may still hold `${NAME}`, which SQLAlchemy's parser rejects."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

BACKENDS = {"sqlite", "postgresql", "postgres", "mysql", "mariadb", "mssql", "oracle"}

_SCHEME = re.compile(r"(\w+)(?:\+\w+)?://")
_SQLITE = re.compile(r"(sqlite(?:\+pysqlite)?:///)(.+)", re.I | re.S)
_PASSWORD = re.compile(
    r"""
    ([\w+]+://[^:/?\[]*) :
    (?! (?:\d+|\$\{\w+\}) (?:/[^?@]*)? \?\w+= )    # not a port, followed by options
    (.*?)                                         # typed without escapes, it may hold @ / ?
    (@ (?: [^@?]* \?\w+=.* | [^@]* ))             # after it, only an option may hold an @
    """,
    re.VERBOSE,
)


def backend(url: str) -> str | None:
    match = _SCHEME.match(url)
    return match[1].lower() if match else None


def split_password(url: str) -> tuple[str, str]:
    """The URL without its password, and the password."""
    if backend(url) in (None, "sqlite"):
        return url, ""
    password = ""
    if found := re.search(r"[?&]password=([^&]*)", url):
        password = found[1]
        before, after = url[: found.start() + 1], url[found.end() + 1 :]
        url = (before + after).rstrip("?&")
    if found := _PASSWORD.fullmatch(url):
        url, password = found[1] + found[3], password or found[2]
    return url, unquote(password)


def sqlite_path(url: str) -> str | None:
    match = _SQLITE.fullmatch(url)
    return unquote(match[2], errors="surrogateescape") if match else None


def anchor(url: str, base: Path) -> str:
    """Start a relative SQLite path at `base`."""
    match = _SQLITE.fullmatch(url)
    if not match or match[2].startswith(("/", "${", ":memory:")):
        return url
    prefix, path = match.groups()
    if path.startswith("~/"):
        base, path = Path.home(), path[2:]
    folder = re.sub(r"[%?]|\$(?=\{)", lambda match: quote(match[0]), str(base))
    return prefix + os.path.join(folder, path)
