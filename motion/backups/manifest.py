"""What a backup says of itself, in its first member."""

import re
from dataclasses import dataclass

NAME = "motion-backup.json"
FORMAT = 1
TABLES = "tables"
# The folders of Django's storage. Each has a folder for each execution.
STORED = ("logs", "originals")
# Any other name could lead out of those folders.
MEMBER = re.compile(rf"({'|'.join((TABLES, *STORED))})(/[\w-][\w.-]*){{2}}")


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
