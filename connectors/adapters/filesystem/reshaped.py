"""An item that rules have reshaped is still the file or folder that it was."""

import re
import stat
from dataclasses import replace

from connectors.adapters.filesystem.items import FOLDER
from connectors.errors import ItemError
from connectors.item import Item
from connectors.values import Value

_PERMISSIONS = ("mode", "uid", "gid")
# What a file has of itself, whatever the rules drop.
OWN = {*_PERMISSIONS, "folder_access", "folder_gates", "mtime_ns", "xattrs", "link_target"}


def as_file(item: Item, unshaped: Item, *, from_files: bool) -> Item:
    if not from_files:
        facts = {name: value for name, value in item.attributes.items() if name not in OWN}
        return replace(
            item, type=FOLDER if unshaped.type == FOLDER else item.type, attributes=facts
        )
    facts, given = unshaped.attributes, item.attributes
    changed = {
        name: given[name] for name in _PERMISSIONS if given.get(name) not in (None, facts.get(name))
    }
    if changed or item.modified != unshaped.modified:
        facts = facts | {name: _checked(name, value, facts) for name, value in changed.items()}
        if item.modified != unshaped.modified:
            facts.pop("mtime_ns", None)
        if "mode" in changed:
            # The rule says who gets in, in place of the source's folders.
            facts["folder_access"] |= stat.S_IXGRP | stat.S_IXOTH
            facts.pop("folder_gates", None)
    return replace(item, type=unshaped.type, attributes=facts)


def _checked(name: str, value: Value, facts: dict[str, Value]) -> int:
    if name != "mode":
        if re.fullmatch("[0-9]{1,9}", str(value)):
            return int(value)
        raise ItemError(f"A file's {name} must be a number.")
    if isinstance(value, str) and re.fullmatch("0?[0-7]{3,4}", value):
        return int(value, 8)
    # The number 640 is not the mode 640, so a number may only take rights away.
    if type(value) is int and not value & ~facts["mode"]:
        return value
    raise ItemError("A file's mode must be octal digits in quotes, such as '640'.")
