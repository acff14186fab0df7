"""Read the settings that machines with one database share."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from audit.errors import Refused


def lease_seconds(text: str) -> float:
    with suppress(ValueError):
        if 1 <= float(text) <= 86_400:
            return float(text)
    raise Refused(f"MOTION_LEASE_SECONDS takes a number from 1 to 86400, not {text!r}.")


def originals_gigabytes(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= 1_000_000:
            return float(text)
    raise Refused(f"MOTION_ORIGINALS_GB takes a number above 0 and up to 1000000, not {text!r}.")


def folder_storage(folder: Path) -> dict[str, Any]:
    private = {"file_permissions_mode": 0o600, "directory_permissions_mode": 0o700}
    options = {"location": folder, **private}
    return {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": options}


def chosen_storage(place: str, options: str) -> dict[str, Any]:
    """`place` is a folder or a storage class, and `options` a JSON object."""
    if place.startswith("/"):
        storage = folder_storage(Path(place))
    elif "." in place and all(map(str.isidentifier, place.split("."))):
        storage = {"BACKEND": place, "OPTIONS": {}}
    else:
        raise Refused("MOTION_STORAGE takes a folder's absolute path, or a Django storage class.")
    with suppress(ValueError):
        if isinstance(given := json.loads(options or "{}"), dict):
            return storage | {"OPTIONS": storage["OPTIONS"] | given}
    raise Refused("MOTION_STORAGE_OPTIONS takes a JSON object.")
