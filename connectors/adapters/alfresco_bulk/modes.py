"""The access to an item that is made of several files: no more than each of them gives."""

import stat
from collections.abc import Sequence

from connectors.adapters.filesystem.items import FOLDER
from connectors.adapters.filesystem.permissions import ACCESS_ACL
from connectors.item import Item
from connectors.values import Value

_FACTS = ("mode", "uid", "gid", "folder_access", "folder_gates", "xattrs")


def access_to(main: Item, files: Sequence[Item]) -> dict[str, Value]:
    """The filesystem adapter's attributes: those of `main`, narrowed by the other files."""
    facts = {name: main.attributes[name] for name in _FACTS if name in main.attributes}
    for file in files:
        mode = file.attributes["mode"]
        if _access_list(file) and _access_list(file) != _access_list(main):
            mode &= stat.S_IRWXU
        elif file.attributes["gid"] != facts["gid"]:
            # Either group's members may be among the others for the other file.
            both = mode & mode >> 3 & stat.S_IRWXO
            mode = both << 3 | both
        for readable, rights in ((stat.S_IRGRP, stat.S_IRWXG), (stat.S_IROTH, stat.S_IRWXO)):
            if file.type != FOLDER and not mode & readable:
                facts["mode"] &= ~rights
    return facts


def _access_list(file: Item) -> bytes | None:
    return file.attributes.get("xattrs", {}).get(ACCESS_ACL)
