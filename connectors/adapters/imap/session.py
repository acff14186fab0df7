"""All the commands that Motion sends after signing in. None of them changes a mailbox."""

import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from imaplib import IMAP4
from typing import Any

from imap_tools.utils import quote

from connectors.adapters.imap import connecting, replies
from connectors.errors import ItemError

Fields = dict[bytes, Any]


class Declined(ItemError):
    """The server is there, but will not do this."""


class Session:
    """Connects when it is first asked something."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        self._client: IMAP4 | None = None
        # The open folder's name as the server spells it, and its UIDVALIDITY.
        self._open: tuple[bytes, int] | None = None

    def folders(self) -> Iterator[list[Any]]:
        """The flags, the separator and the name of each."""
        with self._talking() as client:
            return replies.parse(_accepted(client.list('""', '"*"')))

    def namespaces(self) -> list[Any]:
        """The account's own, other users' and public ones: each a list of prefix and separator."""
        with suppress(Declined), self._talking() as client:
            return next(replies.parse(_accepted(client.namespace())), [])
        return []

    def examine(self, name: bytes) -> tuple[int, int]:
        """Open a folder read-only. Gives its UIDVALIDITY and the number of its messages."""
        self._open = None
        with self._talking() as client:
            exists = _accepted(client.select(quote(name), readonly=True))[-1]  # type: ignore[arg-type]
            validity = client.response("UIDVALIDITY")[1][-1]
        if not (validity and exists):
            raise Declined("The server does not number its messages")
        self._open = name, int(validity)
        return int(validity), int(exists)

    def search(self, name: bytes, validity: int, criteria: str = "ALL") -> Sequence[int]:
        """The UIDs, in order. There are none once the folder has another UIDVALIDITY."""
        if not self._enter(name, validity):
            return []
        with self._talking() as client:
            found = b" ".join(filter(None, _accepted(client.uid("SEARCH", criteria))))
        return array("L", sorted(int(uid[0]) for uid in re.finditer(rb"\d+", found)))

    def fetch(self, name: bytes, validity: int, uids: str, fields: str) -> dict[int, Fields]:
        """By UID, for those that are there. Whichever part of a message was asked for is BODY."""
        if not self._enter(name, validity):
            return {}
        with self._talking() as client:
            data = _accepted(client.uid("FETCH", uids, f"(UID {fields})"))
        found: dict[int, Fields] = {}
        # News of other clients' changes comes in between, and may be about the same message.
        for _, pairs in replies.parse(data):
            names = (name.upper().partition(b"[")[0] for name in pairs[::2])
            if b"UID" in (reply := dict(zip(names, pairs[1::2], strict=True))):
                found.setdefault(int(reply[b"UID"]), {}).update(reply)
        return found

    def _enter(self, name: bytes, validity: int) -> bool:
        if not self._open or self._open[0] != name:
            self.examine(name)
        return self._open == (name, validity)

    @contextmanager
    def _talking(self) -> Iterator[IMAP4]:
        client = self._client = self._client or connecting.connect(self.settings)
        # What a declined command left there must not pass for the next one's reply.
        client.untagged_responses.clear()
        try:
            yield client
        except (OSError, IMAP4.abort) as error:
            self.close()
            raise connecting.away(self.settings, error) from None
        except IMAP4.error as error:
            raise Declined(str(error)) from None

    def close(self) -> None:
        if self._client:
            connecting.hang_up(self._client)
        self._client = self._open = None


def _accepted(reply: tuple[str, list[Any]]) -> list[Any]:
    if reply[0] == "OK":
        return reply[1]
    said = re.sub(r"( \([\d.+ ]+secs\))?\.?$", "", reply[1][-1].decode(errors="replace"))
    raise Declined(said)


def runs(uids: Iterable[int]) -> str:
    """Ascending UIDs as IMAP spells a set of them, such as `1:3,7`."""
    bounds = array("L")
    for uid in uids:
        if bounds and bounds[-1] == uid - 1:
            bounds[-1] = uid
        else:
            bounds.extend((uid, uid))
    pairs = zip(bounds[::2], bounds[1::2], strict=True)
    return ",".join(f"{first}:{last}" if last > first else str(first) for first, last in pairs)


def members(spelt: str) -> Iterator[int]:
    for run in re.finditer(r"(\d+)(?::(\d+))?", spelt):
        yield from range(int(run[1]), int(run[2] or run[1]) + 1)
