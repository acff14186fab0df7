"""The files that commands write: whole or not at all.

A listing or a report replaces an earlier one, since scripts repeat it. Any other file may have been
edited, or cannot be made again, so it gives way only to `--overwrite`.
"""

import os
import sys
import uuid
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO

from audit.errors import Refused
from audit.flushing import flush

# Permissions, before the umask.
PRIVATE, USUAL = 0o600, 0o666


def add_output(parser: ArgumentParser, help: str = "in place of standard output") -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help=help)


def add_overwrite(parser: ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace a file of that name")


def is_standard(output: str | None) -> bool:
    """/dev/stdout may lead to a file that the shell has open, which must not be replaced."""
    return output in (None, "-", "/dev/stdout")


def opened(
    output: str | None, *, overwrite: bool, permissions: int = PRIVATE
) -> AbstractContextManager[IO[bytes]]:
    if is_standard(output):
        return nullcontext(sys.stdout.buffer)
    return new_file(Path(str(output)), overwrite=overwrite, permissions=permissions)


def require_free(path: Path, *, overwrite: bool) -> None:
    """An empty file, as from `mktemp`, has nothing to lose."""
    if os.path.isdir(path):
        raise Refused(f"{path} is a folder. Name a file.")
    if _is_stream(path):
        return
    is_empty = os.path.isfile(path) and not os.path.getsize(path)
    if os.path.lexists(path) and not (overwrite or is_empty):
        raise Refused(f"{path} exists. Choose another name, or give --overwrite.")
    require_writable(Path(os.path.realpath(path)).parent)


def require_writable(folder: Path) -> None:
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)):
        raise Refused(f"Cannot write into {folder}: it is not a folder that you may write.")


@contextmanager
def new_file(path: Path, *, overwrite: bool, permissions: int = PRIVATE) -> Iterator[IO[bytes]]:
    """It gets its name once it is whole and on disk, and never the permissions of a former one."""
    require_free(path, overwrite=overwrite)
    if _is_stream(path):
        with _open(path, path, 0) as file:
            yield file
        return
    real = Path(os.path.realpath(path))
    staged = real.with_name(f".motion-{uuid.uuid4().hex}")
    try:
        with _open(staged, path, permissions) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        staged.replace(real)
    finally:
        staged.unlink(missing_ok=True)
    flush(real.parent)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/null."""
    return os.path.exists(path) and not os.path.isfile(path)


def _open(path: Path, shown: Path, permissions: int) -> IO[bytes]:
    try:
        return open(path, "wb", opener=lambda name, flags: os.open(name, flags, permissions))
    except OSError as error:
        raise Refused(f"Cannot write {shown}: {error.strerror}.") from None
