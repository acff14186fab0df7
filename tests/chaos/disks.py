"""Small disks that can be filled, mounted where only this process and its children see them."""

import ctypes
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

_libc = ctypes.CDLL(None, use_errno=True)
_DETACH = 2
# Motion keeps 32 MB free for itself.
_SIZE = b"size=96m,mode=755"


def with_own_mounts():
    """What to put before a command so that it may mount. Empty where the system allows none."""
    user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    prefix = ["unshare", "--mount", *user]
    allowed = shutil.which("unshare") and not subprocess.run([*prefix, "true"]).returncode
    return prefix if allowed else []


@contextmanager
def mounted(folder):
    if _libc.mount(b"chaos", bytes(folder), b"tmpfs", 0, _SIZE):
        raise OSError(ctypes.get_errno(), "Cannot mount a tmpfs", str(folder))
    try:
        yield
    finally:
        _libc.umount2(bytes(folder), _DETACH)


@contextmanager
def filled(disk, spare):
    """Leave only so many bytes free."""
    assert disk.is_mount()
    filler = disk / "filler"
    try:
        with filler.open("wb") as file:
            # Another process may take some room meanwhile.
            while (room := shutil.disk_usage(disk).free - spare) > 0:
                with suppress(OSError):
                    os.posix_fallocate(file.fileno(), filler.stat().st_size, room)
        yield
    finally:
        filler.unlink()
