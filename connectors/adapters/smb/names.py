"""The names that Windows cannot hold. Samba would store some, but show them under other names."""

from connectors.adapters.storage.limits import WINDOWS_DEVICE, Limits

FORBIDDEN = '\\:*?"<>|' + "".join(map(chr, range(1, 32)))
LIMITS = Limits(
    tick_ns=100, folder_times=True, folds_case=True, forbidden=FORBIDDEN, forbidden_last=". "
)
REVIEW = (
    "The target cannot hold names that end in a dot or a space, or those of devices, such as CON "
    "and NUL.txt."
)
_LONGEST = 255


def fault(id: str) -> str | None:
    for name in id.split("/"):
        if WINDOWS_DEVICE.fullmatch(name):
            return f"the name {name!r}, which Windows keeps for a device"
        if len(name.encode("utf-16-le", "surrogatepass")) > 2 * _LONGEST:
            return f"a name of more than {_LONGEST} characters"
    return None
