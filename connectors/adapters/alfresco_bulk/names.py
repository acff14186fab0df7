"""What a file's name says: whose it is, which version, and whether content or metadata."""

import re
from typing import NamedTuple

from connectors.documents.vocabulary import split_version

SIDECAR = ".metadata.properties.xml"
# `.v2.1` is the community tool's. Alfresco's own importer knows whole numbers only.
_NAME = re.compile(rf"(.+?)({re.escape(SIDECAR)})?(?:\.v([0-9]+(?:\.[0-9]+)?))?", re.S)
_LIKE_A_VERSION = re.compile(r"@[0-9]*\Z")


class Role(NamedTuple):
    owner: str
    is_sidecar: bool = False
    # As the name spells it. Empty for the newest version.
    number: str = ""


def role_of(name: str) -> Role:
    match = _NAME.fullmatch(name)
    assert match is not None
    return Role(match[1], bool(match[2]), match[3] or "")


def files_of(owner: str, number: int | None = None) -> tuple[str, str]:
    """The names of the content and of the sidecar."""
    suffix = "" if number is None else f".v{number}"
    return owner + suffix, owner + SIDECAR + suffix


def id_of(path: str) -> str:
    """The path below the root, with a closing `@` where it could pass for a version's id."""
    return path + "@" if _LIKE_A_VERSION.search(path) else path


def path_of(id: str) -> tuple[str, int | None]:
    """The path of the item or of its document, and the number if it is a version."""
    document, ordinal = split_version(id)
    return document.removesuffix("@"), ordinal
