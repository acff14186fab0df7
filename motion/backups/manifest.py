"""What a backup says of itself, in its first member."""

from dataclasses import dataclass

NAME = "motion-backup.json"
FORMAT = 1
TABLES = "tables"
# The folders of Django's storage. Each has a folder for each execution.
STORED = ("logs", "originals")


@dataclass
class Manifest:
    format: int
    version: str
    taken_at: str
    migrations: list[tuple[str, str]]
    last_ids: dict[str, int]
    # Decrypts only under the secret key.
    key_check: str
    # Empty if the backup does not hold it.
    secret_key: str
