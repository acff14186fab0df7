"""A full disk is no fault in the code, so it gets a remedy and not a traceback."""

import errno
import sqlite3

_POSTGRESQL_DISK_FULL = "53100"


def is_lacking(error: BaseException | None) -> bool:
    if error is None:
        return False
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(error, "sqlstate", None) == _POSTGRESQL_DISK_FULL
        or is_lacking(error.__cause__)
    )
