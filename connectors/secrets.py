"""Encryption at rest, under keys derived from MOTION_SECRET_KEY and its fallbacks."""

import hashlib
import json
from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from connectors.errors import Refused


def _fernet(key: str = "") -> MultiFernet:
    keys: list[object] = [key] if key else [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    digests = (hashlib.sha256(f"motion.secrets:{key!s}".encode()).digest() for key in keys)
    return MultiFernet([Fernet(urlsafe_b64encode(digest)) for digest in digests])


def encrypt(secrets: dict[str, str]) -> str:
    return _fernet().encrypt(json.dumps(secrets).encode()).decode()


def opens(token: str, key: str) -> bool:
    try:
        return bool(_fernet(key).decrypt(token))
    except InvalidToken:
        return False


def decrypt(token: str) -> dict[str, str]:
    try:
        return json.loads(_fernet().decrypt(token))
    except InvalidToken:
        raise Refused(
            "This database was set up with another secret key. Set MOTION_SECRET_KEY to that key; "
            "a generated one is in the file secret_key of the MOTION_HOME that made it."
        ) from None
