"""Which messages there are, and their flags. Two surveys tell all that changed between them.

A message never changes but for its flags. So this needs no extension such as CONDSTORE, which
Exchange lacks and which does not report expunges.
"""

import base64
import heapq
import json
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby, repeat
from operator import itemgetter
from typing import Any

from connectors.adapters.imap import folders
from connectors.adapters.imap.folders import Folder, Place
from connectors.adapters.imap.session import Declined, Fields, Session, members, runs

WINDOW = 5000
_MOST_PASSES = 4


@dataclass
class Contents:
    validity: int = 0
    # By a combination of flags, the UIDs that have it.
    uids: dict[str, str] = field(default_factory=dict)
    # Why there may be more.
    fault: str = ""

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Each UID with its flags, in order."""
        return heapq.merge(*(zip(members(u), repeat(flags)) for flags, u in self.uids.items()))


@dataclass
class Survey:
    folders: dict[str, Folder]
    contents: dict[str, Contents]

    def position(self) -> str:
        if any(each.fault for each in self.contents.values()):
            return ""
        record = {id: [each.validity, each.uids] for id, each in self.contents.items()}
        return base64.b64encode(zlib.compress(json.dumps(record, sort_keys=True).encode())).decode()


def take(session: Session, settings: Mapping[str, Any]) -> Survey:
    """A message that moves to a folder that was looked at already would seem to be deleted. So
    the folders are gone through again, until none has anything new."""
    contents: dict[str, Contents] = {}
    highest: dict[str, tuple[int, int]] = {}
    for _ in range(_MOST_PASSES):
        selected, is_steady = folders.select(session, settings), True
        for id, folder in selected.items():
            if id not in contents or _has_grown(session, folder, *highest[id]):
                contents[id], last = _look(session, folder)
                highest[id], is_steady = (contents[id].validity, last), False
        if is_steady:
            break
    return Survey(selected, {id: contents[id] for id in selected})


def _has_grown(session: Session, folder: Folder, validity: int, last: int) -> bool:
    if not validity:
        return False
    try:
        if session.examine(folder.name)[0] != validity:
            return True
        return max(session.search(folder.name, validity, f"UID {last + 1}:*"), default=0) > last
    except Declined:
        return True


def _look(session: Session, folder: Folder) -> tuple[Contents, int]:
    """Also gives the highest UID."""
    if not folder.name:
        return Contents(), 0
    try:
        validity, count = session.examine(folder.name)
        uids = session.search(folder.name, validity) if count else []
        by_flags: dict[str, array[int]] = defaultdict(lambda: array("L"))
        for start in range(0, len(uids), WINDOW):
            window = uids[start : start + WINDOW]
            found = session.fetch(folder.name, validity, f"{window[0]}:{window[-1]}", "FLAGS")
            for uid in window:
                by_flags[flags_of(found.get(uid, {}))].append(uid)
        contents = Contents(validity, {flags: runs(each) for flags, each in by_flags.items()})
        # Some providers show only the newest thousands.
        if len(uids) < count and len(uids) < session.examine(folder.name)[1]:
            contents.fault = f"The server names {len(uids)} of the {count} messages in {folder.id}."
    except Declined as refusal:
        return Contents(fault=cannot_open(folder.id, refusal)), 0
    return contents, uids[-1] if uids else 0


def cannot_open(id: str, refusal: Declined) -> str:
    return f"Cannot open the folder {id}: {refusal}."


def flags_of(fields: Fields) -> str:
    r"""Without \Recent, which says something about a connection and not about the message."""
    flags = (flag or b"NIL" for flag in fields.get(b"FLAGS", ()))
    kept = (flag.decode(errors="replace") for flag in flags if flag.lower() != b"\\recent")
    return " ".join(sorted(kept))


def differences(since: str, until: str) -> Iterator[tuple[str, bool]]:
    """The id of each folder and message that came, went or changed, and whether it came."""
    before, after = _contents_at(since), _contents_at(until)
    for id in before.keys() | after.keys():
        if id not in before or id not in after:
            yield id, id in after
        old, new = before.get(id, Contents()), after.get(id, Contents())
        if old == new:
            continue
        both = heapq.merge(_placed(id, old, False), _placed(id, new, True))
        for place, group in groupby(both, itemgetter(0)):
            (_, is_new, flags), *later = group
            if not later or later[0][2] != flags:
                yield str(place), is_new


def _placed(id: str, contents: Contents, is_new: bool) -> Iterator[tuple[Place, bool, str]]:
    return ((Place(id, contents.validity, uid), is_new, flags) for uid, flags in contents)


def _contents_at(position: str) -> dict[str, Contents]:
    record = json.loads(zlib.decompress(base64.b64decode(position)))
    return {id: Contents(*each) for id, each in record.items()}
