"""What differs between kinds of WebDAV server."""

import re
from typing import NamedTuple

from connectors.adapters.storage.limits import SECOND, WINDOWS_DEVICE, Limits

_CONTROLS = "".join(map(chr, range(32)))


class Server(NamedTuple):
    limits: Limits
    # Names that it keeps for itself.
    reserved: re.Pattern[str]
    # Whether `creationdate` is what it says.
    tells_creation: bool = True


SERVERS = {
    "standard": Server(
        Limits(longest_name=255),
        # Apache would never list these.
        re.compile(r"\.DAV|\.davfs\.tmp.*", re.S),
        tells_creation=False,
    ),
    # It stages uploads itself. A file that a MOVE replaced would lose its shares and versions.
    "nextcloud": Server(
        Limits(
            atomic_put=True,
            tick_ns=SECOND,
            folds_unicode=True,
            forbidden=f"\\{_CONTROLS}",
            longest_name=250,
        ),
        re.compile(r"\.htaccess|.*\.(file)?part", re.I),
    ),
    "windows": Server(
        Limits(folds_case=True, forbidden=f'\\:*?"<>|{_CONTROLS}', forbidden_last=". "),
        WINDOWS_DEVICE,
    ),
}
