"""Keys as files and folders. One that is no path is reported, and never followed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from connectors.adapters.filesystem.items import FILE, FOLDER
from connectors.adapters.storage.backend import Entry
from connectors.item import Unseen

if TYPE_CHECKING:
    from connectors.adapters.s3.client import Client

PAGE_SIZE = 1000
_NO_NAMES = ("", ".", "..")


def keys(client: "Client", prefix: str, **options: Any) -> Iterator[tuple[str, int | None]]:
    """In order: each key with its size, and each common prefix with None."""
    options = {"Prefix": prefix, "MaxKeys": PAGE_SIZE} | options
    while True:
        page = client.call("list_objects_v2", **options)
        found = [(each["Key"], each["Size"]) for each in page.get("Contents", ())]
        found += [(each["Prefix"], None) for each in page.get("CommonPrefixes", ())]
        yield from sorted(found)
        if not page["IsTruncated"]:
            return
        options["ContinuationToken"] = page["NextContinuationToken"]


def children(client: "Client", root: str, id: str, *, files_win: bool) -> Iterator[Entry | Unseen]:
    """`root` is empty or ends in a slash. `files_win` a name that a folder has too."""
    prefix = f"{root}{id}/" if id else root

    def unseen(key: str, fault: str) -> Unseen:
        return Unseen(key.removeprefix(root), f"The key {key!r} {fault}. Rename it in the bucket.")

    def file(key: str, size: int) -> Entry:
        return Entry(key.removeprefix(root), FILE, size, partial=True)

    # A file waits until the listing has passed the place of a folder of its name.
    waiting: list[tuple[str, int]] = []
    for key, size in keys(client, prefix, Delimiter="/"):
        while waiting and key > f"{waiting[-1][0]}/":
            yield file(*waiting.pop())
        if waiting and key == f"{waiting[-1][0]}/":
            twin, fault = waiting.pop(), "names both an object and a folder"
            if files_win:
                yield from (file(*twin), unseen(key, fault)._replace(prefix=True))
            else:
                yield from (unseen(twin[0], fault), Entry(twin[0].removeprefix(root), FOLDER))
        elif key == prefix:
            if size:
                yield unseen(key, "ends in a slash, though the object is not empty")
        elif key.removeprefix(prefix).removesuffix("/") in _NO_NAMES:
            for odd, _ in keys(client, key) if size is None else [(key, size)]:
                yield unseen(odd, "is no path, since a part of it is empty, `.` or `..`")
        elif size is None:
            yield Entry(key.removeprefix(root)[:-1], FOLDER)
        else:
            waiting.append((key, size))
    yield from (file(*each) for each in waiting)
