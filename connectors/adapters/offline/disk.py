"""Creates files and folders that only their owner can read, and that survive a power cut."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from audit.flushing import flush


def create(path: Path) -> BinaryIO:
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


def make_folders(path: Path) -> None:
    """`Path.mkdir` would give the parents the default mode."""
    for folder in reversed([path, *path.parents]):
        if not folder.is_dir():
            folder.mkdir(0o700, exist_ok=True)
            flush(folder.parent)


def save(path: Path, chunks: Iterable[bytes]) -> None:
    with create(path) as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())


def publish(staged: Path, path: Path) -> None:
    staged.rename(path)
    flush(path.parent)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def staging_path(folder: Path, mark: str) -> Path:
    return folder / f".staged-{mark}-{uuid4().hex}"


def sweep(folder: Path, mark: str) -> None:
    for path in list(folder.glob(f".staged-{mark}-*")):
        remove(path)
