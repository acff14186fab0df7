"""A document's content: when it needs a new version, adding one, and checking what arrived."""

import base64
import hashlib
from collections.abc import Callable, Mapping
from typing import Any

from connectors.adapters.opentext.draft import Draft, Version
from connectors.adapters.opentext.nodes import Node
from connectors.adapters.opentext.server import Server
from connectors.errors import ItemError
from connectors.item import Attachment

_ENCODERS: dict[str, Callable[[bytes], bytes]] = {
    "hex": base64.b16encode,
    "base32": base64.b32encode,
    "base64": base64.b64encode,
}


class Versions:
    def __init__(self, server: Server, options: Mapping[str, Any]) -> None:
        self.server, self.session, self.options = server, server.session, options

    def holds(self, node: Node, number: int, version: Version) -> bool:
        held, file = self.server.nodes.content(node, number), version.file
        return held.size == file.size() and held.checksum() == file.attachment.checksum()

    def lacks(self, node: Node, previous: int, version: Version) -> bool:
        """Two versions in a row can have the same content, so their order counts too."""
        return previous >= node.newest or not self.holds(node, node.newest, version)

    def require_sound(self, version: Version, node: Node | None) -> None:
        """Find what would fail half way, before anything changes."""
        if node and version.insists and node.is_advanced != (version.is_major is not None):
            held, given = ("advanced", "linear") if node.is_advanced else ("linear", "advanced")
            raise ItemError(
                f"VersionControl: The document has {held} versions, and this one is {given}. "
                "They cannot be mixed."
            )
        for file in (*[version.file] * bool(node), *version.renditions.values()):
            file.attachment.checksum()
        if version.checksum and not self._is_spelt(self._hash(version.file.attachment), version):
            raise ItemError("ContentHash: The content does not have this checksum.")

    def add(self, node: Node, draft: Draft, version: Version) -> int:
        self.server.impersonated.add(self.server.id_of(draft.user))
        body = version.origin | {"description": version.comment}
        if node.is_advanced:
            body["add_major_version"] = version.is_major is not False
        elif version.is_major is False:
            draft.notes.append("It is no minor version, since the document's are linear.")
        given = (pair for each in draft.categories.values() for pair in each.items())
        values = {key: value for key, value in given if value is not None}
        body |= {"roles": {"categories": values}} if values else {}
        reply = self.server.uploads.send(f"{node.url}/versions", body, version.file, draft.user)
        return reply["results"]["data"]["versions"]["version_number"]

    def finish(self, node: Node, version: Version, previous: int) -> bool:
        """Give the newest version what its upload could not. Says whether anything changed."""
        newest, changed = node.version(node.newest), False
        url = f"{node.url}/versions/{node.newest}"
        if version.comment and newest["description"] != version.comment:
            self.session.send("PUT", url, {"description": version.comment})
            changed = True
        if version.is_major and node.is_minor(node.newest):
            body = {"description": version.comment}
            self.session.send("POST", f"{url}/promote", body)
            node, changed = self.server.nodes.require(node.id), True
        # The first version is always minor, and some servers promote a copy of it.
        if version.is_major and not previous and len(node.numbers) == 2:
            first = node.numbers[0]
            if node.is_minor(first) and self.holds(node, first, version):
                self.session.send("DELETE", f"{node.url}/versions/{first}")
                changed = True
        return changed

    def verify(self, node: Node, version: Version) -> str:
        """With `check_content_integrity`, read the newest back. Gives a note of its checksum."""
        if not self.options["check_content_integrity"]:
            return ""
        sent = self._hash(version.file.attachment)
        if self._hash(self.server.nodes.content(node, node.newest)) != sent:
            raise ItemError("What was read back has another checksum than the source's content.")
        return f"Its content was read back: {self.options['hash_algorithm']} {sent}."

    def _hash(self, content: Attachment) -> str:
        checksum = hashlib.new(self.options["hash_algorithm"])
        encoding = self.options["hash_encoding"]
        for chunk in content.chunks():
            checksum.update(chunk)
        text = _ENCODERS[encoding](checksum.digest()).decode()
        return text.lower() if encoding == "hex" else text

    def _is_spelt(self, checksum: str, version: Version) -> bool:
        given = version.checksum.strip()
        if self.options["hash_encoding"] != "base64":
            checksum, given = checksum.lower(), given.lower()
        return checksum.rstrip("=") == given.rstrip("=")
