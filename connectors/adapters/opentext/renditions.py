"""Other forms of a version's content."""

from collections.abc import Mapping
from functools import partial
from urllib.parse import urlencode

from connectors.adapters.opentext.nodes import Node
from connectors.adapters.opentext.server import Server
from connectors.adapters.opentext.uploads import File
from connectors.http import Rejected
from connectors.item import Attachment


def of(server: Server, node: Node, number: int) -> dict[str, Attachment]:
    path = f"{node.url}/versions/{number}/renditions"
    try:
        listed = server.session.get(path)["results"]["data"]
    except Rejected as error:
        # The server lacks the Renditions module.
        if "mappings registry" in str(error):
            return {}
        raise
    found = {}
    for each in listed or ():
        kind = each["rendition_type"]
        url = f"{path}/content?{urlencode({'rendition_type': kind})}"
        found[kind] = Attachment(kind, partial(server.session.download, url), each.get("file_size"))
    return found


def sizes(server: Server, node: Node) -> dict[str, int | None]:
    """By type, of the newest version. Without those that the server makes in its own time."""
    held = of(server, node, node.newest) if node.versions else {}
    automatic = {kind.casefold() for kind in server.settings["automatic_renditions"]}
    return {kind: held[kind].size for kind in sorted(held) if kind.casefold() not in automatic}


def differing(server: Server, node: Node, wanted: Mapping[str, File]) -> dict[str, bool]:
    """Of the newest version: by type, whether the version has such a rendition at all."""
    held = of(server, node, node.newest) if wanted else {}
    return {
        kind: kind in held
        for kind, file in wanted.items()
        if kind not in held or held[kind].checksum() != file.attachment.checksum()
    }


def put(server: Server, node: Node, wanted: Mapping[str, File]) -> None:
    for kind, replaces in differing(server, node, wanted).items():
        method, version = ("PUT", f"versions/{node.newest}") if replaces else ("POST", "versions")
        path = f"{node.url}/{version}/renditions"
        server.uploads.as_form(method, path, {"rendition_type": kind}, wanted[kind])
