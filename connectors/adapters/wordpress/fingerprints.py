"""Digests of the site's items. A medium's covers its file."""

from connectors.adapters.wordpress.closing import is_shown
from connectors.adapters.wordpress.files import Files
from connectors.adapters.wordpress.vocabulary import MEDIUM
from connectors.documents.narrowing import website_digest
from connectors.item import Item

_MOST_REMEMBERED = 20_000


class Fingerprints:
    def __init__(self, files: Files) -> None:
        self._files = files
        # By id: the source's stamp and the checksum of what was just uploaded. Most media are
        # written again once their post is there, and need not be fetched from both sites for that.
        self._uploaded: dict[str, tuple[str, str]] = {}

    def digest(self, held: Item, checksum: str = "") -> str:
        """Fetches a medium's file, unless its `checksum` is given. May raise ItemError."""
        if held.type == MEDIUM:
            checksum = checksum or self._files.attachment(held).checksum()
        values = dict(held.attributes)
        # WordPress drops the password of a post that becomes private.
        status, *password = (values.pop(n, None) for n in ("status", "password", "protected"))
        # A scheduled post publishes itself.
        shown = ["publish" if status == "future" else status, *password]
        content = [held.type, values, held.references, checksum]
        return website_digest(content, shown, is_shown=is_shown(held))

    def uploaded(self, item: Item, held: Item) -> str:
        """The site has this item's file."""
        if len(self._uploaded) > _MOST_REMEMBERED:
            self._uploaded.clear()
        checksum = item.attachments[0].checksum()
        self._uploaded[held.id] = item.stamp, checksum
        return checksum

    def checksums(self, item: Item, held: Item) -> tuple[str, str]:
        """Of the source's file, and of the site's."""
        stamp, checksum = self._uploaded.get(held.id, ("", ""))
        if stamp == item.stamp and item.attachments[0].sha256 is None:
            item.attachments[0].sha256 = checksum
        wanted = item.attachments[0].checksum()
        checksum = checksum or self._files.attachment(held).checksum()
        if wanted == checksum:
            self.uploaded(item, held)
        return wanted, checksum
