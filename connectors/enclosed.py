"""Attachments whose bytes are inside another, as the files of an email are in its original.

They are named `content/…`. A target that holds `content` alone has lost none of them.
"""

from connectors.item import Attachment, Item

INSIDE = "content/"


def outer(item: Item) -> list[Attachment]:
    """The attachments that are not inside another."""
    if len(item.attachments) < 2 or all(each.name != INSIDE[:-1] for each in item.attachments):
        return item.attachments
    return [each for each in item.attachments if not each.name.startswith(INSIDE)]
