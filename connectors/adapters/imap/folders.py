"""The folders that the settings select, and the ids of folders and messages."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from imap_tools.imap_utf7 import utf7_decode, utf7_encode
from pathspec import GitIgnoreSpec

from audit.errors import did_you_mean
from connectors import values
from connectors.adapters.imap.session import Declined, Session
from connectors.adapters.mail import items, names
from connectors.errors import Stop
from connectors.item import Item

_CLOSED = {b"\\noselect", b"\\nonexistent"}


class Place(NamedTuple):
    """Where a message is. IMAP never gives one place to two messages."""

    folder: str
    validity: int
    uid: int

    @classmethod
    def of(cls, id: str) -> Self | None:
        """From the id of a message or of one of its attachments."""
        found = re.fullmatch(r"([^;]+);(\d+)\.(\d+)(/\d+)?", id)
        return cls(found[1], int(found[2]), int(found[3])) if found else None

    def __str__(self) -> str:
        return f"{self.folder};{self.validity}.{self.uid}"


@dataclass(frozen=True)
class Folder:
    id: str
    # None for the folder that the URL names: what is in it is at the top.
    item: Item | None
    # As the server spells it. Empty for a folder that only leads to others.
    name: bytes = b""


def select(session: Session, settings: Mapping[str, Any]) -> dict[str, Folder]:
    """By id, each after its parent."""
    root, listed = id_of(settings["url"].root), _listed(session)
    inside = {id: name for id, name in listed.items() if f"{id}/".startswith(root and f"{root}/")}
    if root and not inside:
        raise Stop(f"The account has no folder {root!r}. {did_you_mean(root, listed)}")
    include, exclude = (GitIgnoreSpec.from_lines(settings[key]) for key in ("include", "exclude"))
    folders = {root: Folder(root, None)} if root else {}
    for id, name in sorted(inside.items()):
        path = id[len(root) :].lstrip("/")
        if exclude.match_file(f"{path}/") or (len(include) and not include.match_file(f"{path}/")):
            continue
        # A server need not list the folders on the way.
        above, parent = "", None
        for step in path.split("/") if path else ():
            above += f"/{step}"
            own = (root + above).lstrip("/")
            parent = folders.setdefault(own, Folder(own, items.folder(own, above, parent))).item
        folders[id] = Folder(id, parent, name)
    return folders


def shared(session: Session, settings: Mapping[str, Any]) -> list[str]:
    """The ids of the selected folders that are not the account's own."""
    spaces = enumerate(session.namespaces())
    is_own = {prefix: not kind for kind, each in spaces for prefix, *_ in each or ()}
    if all(is_own.values()):
        return []

    def is_shared(name: bytes) -> bool:
        prefix = max(filter(name.startswith, is_own), key=len, default=None)
        return name.upper() not in (b"", b"INBOX") and not is_own.get(prefix, True)

    return [id for id, folder in select(session, settings).items() if is_shared(folder.name)]


def id_of(lineage: Iterable[str]) -> str:
    # A semicolon ends the folder's part of a message's id.
    steps = [names.of_folder(name).replace(";", "%3B") or "%00" for name in lineage]
    # The one name whose case does not count.
    if steps and steps[0].lower() == "inbox":
        steps[0] = "INBOX"
    return "/".join(steps)


def _listed(session: Session) -> dict[str, bytes]:
    try:
        replies = [(name or b"NIL", *more) for *more, name in (r[:3] for r in session.folders())]
    except Declined as refusal:
        raise Stop(f"The server does not list the account's folders: {refusal}.") from None
    listed: dict[str, bytes] = {}
    for name, flags, separator in sorted(replies, key=lambda reply: reply[0]):
        text, mark = _decoded(name), (separator or b"").decode()
        id = id_of(text.removesuffix(mark).split(mark) if mark else [text])
        if _CLOSED.intersection(map(bytes.lower, flags)):
            listed.setdefault(id, b"")
        elif listed.get(id, b"") in (b"", name):
            listed[id] = name
        else:
            # Two spellings of one name are still two folders.
            listed[f"{id} {values.fingerprint(name)[:8]}"] = name
    return listed


def _decoded(name: bytes) -> str:
    """Some servers pass on names that were not made through IMAP, without encoding them."""
    with suppress(ValueError):
        if utf7_encode(text := utf7_decode(name)) == name:
            return text
    return name.decode(errors="surrogateescape")
