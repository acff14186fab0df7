"""MOTION_HOME: the folder for Motion's own data, readable by its owner only."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from audit.errors import Refused


def prepare_home() -> Path:
    home = Path(os.environ.get("MOTION_HOME") or user_data_path("motion")).expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if home.stat().st_mode & 0o077:
        home.chmod(0o700)
    return home


def generated_key(home: Path, name: str = "secret_key") -> str:
    """Read a secret, made on first use. Of two processes that race, one key wins."""
    path = home / name
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=home) as file, suppress(FileExistsError):
            file.write(secrets.token_urlsafe(50))
            file.flush()
            os.fsync(file.fileno())
            os.link(file.name, path)
    return path.read_text().strip()


def replace_key(home: Path, key: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=home, delete=False) as file:
        file.write(key)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, home / "secret_key")


def keep_days(text: str) -> int:
    if text.isascii() and text.isdigit() and len(text) < 6 and int(text) <= 36500:
        return int(text)
    raise Refused(f"MOTION_KEEP_DAYS takes a whole number from 0 to 36500, not {text!r}.")
