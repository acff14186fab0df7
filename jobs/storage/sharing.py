"""See to it that all who share the database share one storage, or an undo would lack originals."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, Storage, default_storage, storages
from django.db import Error

from audit.errors import Refused
from connectors.locks import exclusive
from jobs.models import Execution, Original, Runner, StorageMark, StoredChunk


def place() -> str:
    return settings.MOTION_STORAGE or _default_place()


def require_shared() -> None:
    """Refuse a storage other than the installation's. One without executions takes on the first."""
    with _reaching():
        if settings.MOTION_STORAGE and not StorageMark.objects.exists():
            with exclusive("storage"):
                if not (StorageMark.objects.exists() or Execution.objects.exists()):
                    _mark()
        mark = StorageMark.objects.first()
        if default_storage.exists(mark.name) if mark else not settings.MOTION_STORAGE:
            return
    theirs = mark.place if mark else _default_place()
    if theirs == place():
        fault = f"{theirs} is not the storage that has this installation's logs and originals."
        remedy = "Mount that one, or check MOTION_STORAGE_OPTIONS."
    else:
        fault = f"This installation keeps logs and originals in {theirs}, not in {place()}."
        remedy = "Give every machine the same MOTION_STORAGE."
    raise Refused(f"{fault} {remedy} To change the storage, run `motion storage --switch`.")


def switch(folder: str = "", *, force: bool = False) -> int:
    """Make this machine's storage the installation's. Returns how many files it has copied there,
    from `folder` or else from the default storage."""
    # Imported here, since every command imports this module.
    from jobs.run import leases

    leases.reap()
    if Runner.objects.exists():
        raise Refused("An execution is running. Stop the workers first.")
    with exclusive("storage"), _reaching():
        former = FileSystemStorage(folder) if folder else storages["built-in"]
        copied = sum(_copy(former, name) for name in _files(former))
        packs = Original.objects.exclude(pack="").values_list("pack", flat=True).distinct()
        missing = [name for name in packs.iterator() if not default_storage.exists(name)]
        if missing and not force:
            raise Refused(
                f"{place()} lacks {len(missing):,} of the files with saved originals, such as "
                f"{missing[0]}. Copy them there, name their folder with --from, or give --force "
                "to do without them."
            )
        if not settings.MOTION_STORAGE:
            StorageMark.objects.all().delete()
            return copied
        _mark()
        if not folder:
            StoredChunk.objects.all().delete()
        return copied


def _default_place() -> str:
    return "MOTION_HOME" if isinstance(storages["built-in"], FileSystemStorage) else "the database"


def _mark() -> None:
    content = ContentFile(b"Motion knows its storage by this file. Keep it with the others.\n")
    name = default_storage.save(f"marks/{uuid.uuid4().hex}", content)
    StorageMark.objects.update_or_create(pk=1, defaults={"name": name, "place": place()})


def _files(storage: Storage) -> Iterator[str]:
    for top in ("logs", "originals"):
        with suppress(FileNotFoundError):
            for folder in storage.listdir(top)[0]:
                yield from (f"{top}/{folder}/{n}" for n in storage.listdir(f"{top}/{folder}")[1])


def _copy(former: Storage, name: str) -> bool:
    if default_storage.exists(name):
        if default_storage.size(name) >= former.size(name):
            return False
        # An earlier copy was cut short.
        default_storage.delete(name)
    with former.open(name) as file:
        default_storage.save(name, file)
    return True


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except (Error, Refused):
        raise
    except Exception as fault:  # Each storage class has errors of its own.
        cause = " ".join(str(fault).split()).rstrip(".")
        raise Refused(
            f"Cannot use the storage {place()}: {cause}. Check MOTION_STORAGE and "
            "MOTION_STORAGE_OPTIONS."
        ) from None
