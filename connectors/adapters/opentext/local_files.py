"""Files that `mc_content_location` and `RenditionPaths` name."""

import os
from collections.abc import Iterator
from pathlib import Path

from connectors.errors import ItemError
from connectors.item import CHUNK_SIZE, Attachment


def attachment_at(folder: Path | None, location: str, attribute: str) -> Attachment:
    """A relative location starts at `folder`. None leads outside it, even by a symbolic link."""
    if folder is None:
        raise ItemError(f"{attribute}: Give the connector a `content_folder` to read files from.")
    try:
        path = Path(os.path.realpath(folder / location))
        is_inside = path.is_relative_to(os.path.realpath(folder))
        size = path.stat().st_size if is_inside and path.is_file() else None
    except (OSError, ValueError):
        size = None
    if size is None:
        raise ItemError(f"{attribute}: {location!r} is not a file below `content_folder`.")

    def chunks() -> Iterator[bytes]:
        try:
            with path.open("rb") as file:
                yield from iter(lambda: file.read(CHUNK_SIZE), b"")
        except OSError as error:
            raise ItemError(f"{attribute}: Cannot read {location!r}: {error.strerror}.") from None

    return Attachment(path.name, chunks, size)
