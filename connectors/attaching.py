"""Attachments that a path column names."""

import os
import stat
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from connectors.errors import ItemError, Retry
from connectors.item import CHUNK_SIZE, Attachment
from connectors.values import Value


def attach(name: str, root: Path, value: Value) -> tuple[Attachment, list[int]]:
    """The file as an attachment, and what changes whenever its bytes do."""
    try:
        path = os.path.realpath(root / os.fsdecode(value))
        if not Path(path).is_relative_to(os.path.realpath(root)):
            raise ItemError(f"Attachment {name!r}: {value!r} lies outside {root}.")
        status = os.stat(path)
    except OSError as error:
        raise _unreadable(name, error) from None
    except (TypeError, ValueError):
        raise ItemError(f"Attachment {name!r}: {value!r} is not a path.") from None
    if not stat.S_ISREG(status.st_mode):
        raise ItemError(f"Attachment {name!r}: {path} is not a file.")
    signature = _signature(status)
    return Attachment(name, partial(_chunks, name, path, signature), status.st_size), signature


def _chunks(name: str, path: str, signature: list[int]) -> Iterator[bytes]:
    try:
        # The flags and the signature keep out whatever has replaced the file since it was checked.
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            while _signature(os.fstat(file.fileno())) == signature:
                if not (chunk := file.read(CHUNK_SIZE)):
                    if _signature(os.fstat(file.fileno())) == signature:
                        return
                    break
                yield chunk
    except OSError as error:
        raise _unreadable(name, error) from None
    raise Retry(f"{path} changed while it was read.")


def _signature(status: os.stat_result) -> list[int]:
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def _unreadable(name: str, error: OSError) -> ItemError:
    return ItemError(f"Attachment {name!r} cannot be read: {error.strerror}: {error.filename}.")
