"""Attributes as object metadata, which has lower-case keys, ASCII text and 2 KB in all.

Plain text under a plain name is stored as it is. Any other value is stored as JSON, and any other
name under a key that resembles it; the key `motion-attributes` says which.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import Any

from django.utils.text import slugify

from connectors import values
from connectors.adapters.filesystem.reshaped import OWN
from connectors.adapters.storage.backend import Wanted
from connectors.documents.permissions import ACL
from connectors.item import COLUMNS
from connectors.values import Value

LIMIT = 2048
# The first is rclone's: seconds since 1970, with a fraction.
TIME, _INDEX, _PRIVATE = _RESERVED = ("mtime", "motion-attributes", "motion-private")
# Attributes that are headers of their own, by botocore's names for those.
HEADERS = {
    "mime_type": "ContentType",
    "cache_control": "CacheControl",
    "content_disposition": "ContentDisposition",
    "content_encoding": "ContentEncoding",
    "content_language": "ContentLanguage",
}
# Another program's key of such a name is read with a prefix, so that nothing takes it for a fact.
_OF_FILES = {*OWN, ACL, "extension", "size"}
_FACTS, _PREFIX = {*_OF_FILES, *COLUMNS, *HEADERS}, "metadata_"
_KEY = re.compile(r"[a-z0-9][a-z0-9_.-]*")
# Servers trim and join spaces, and Amazon's decodes what looks like a mail header's =?…?= word.
_PLAIN = re.compile(r"(?!.*=\?)[!-~]+( [!-~]+)*")


def _is_plain(value: Value) -> bool:
    return isinstance(value, str) and bool(_PLAIN.fullmatch(value))


def _same_key(key: str) -> str:
    """Ceph gives a hyphen back for each underscore."""
    return key.lower().replace("_", "-")


def encode(wanted: Wanted) -> tuple[dict[str, Any], list[str]]:
    """The parameters of an upload, and the names of the attributes that do not fit."""
    rest = {k: v for k, v in wanted.attributes.items() if v is not None and k != ACL}
    headers = {
        header: rest.pop(name) for name, header in HEADERS.items() if _is_plain(rest.get(name))
    }
    known = wanted.mime_type if _is_plain(wanted.mime_type) else "application/octet-stream"
    own = {}
    if wanted.mtime_ns is not None:
        own[TIME] = f"{Decimal(wanted.mtime_ns).scaleb(-9).normalize():f}"
    if wanted.closed or (wanted.restoring and ACL in wanted.attributes):
        own[_PRIVATE] = "true"
    left_out = []
    while sum(map(len, chain(*(stored := _stored(rest) | own).items()))) > LIMIT:
        left_out.append(max(rest, key=lambda name: (len(name + values.dumps(rest[name])), name)))
        del rest[left_out[-1]]
    return {"ContentType": known, **headers, "Metadata": stored}, sorted(left_out)


def _stored(attributes: Mapping[str, Value]) -> dict[str, str]:
    stored, taken = {}, set(_RESERVED)
    # By key: the name where that is another, and in a list where the value is JSON.
    index: dict[str, str | list[str]] = {}
    for name, value in sorted(attributes.items()):
        key = _free_key(name, taken)
        stored[key] = value if _is_plain(value) else _header(values.dumps(value))
        if not _is_plain(value):
            index[_same_key(key)] = [name]
        elif not name == _name(key) == _name(_same_key(key)):
            index[_same_key(key)] = name
    if index:
        stored[_INDEX] = _header(json.dumps(index, separators=(",", ":")))
    return stored


def decode(headers: Mapping[str, Any]) -> tuple[dict[str, Value], int | None]:
    """The attributes and the time. What another program has garbled is given as the text it is."""
    left = {key.lower(): text for key, text in headers["Metadata"].items()}
    attributes = {name: headers[each] for name, each in HEADERS.items() if headers.get(each)}
    mtime_ns, index = None, {}
    # Up to the year 2286. A larger number is in some other unit.
    if re.fullmatch(r"-?[0-9]{1,10}(\.[0-9]+)?", left.get(TIME, "")):
        mtime_ns = int(Decimal(left.pop(TIME)).scaleb(9))
    if left.pop(_PRIVATE, None):
        attributes[ACL] = []
    with suppress(KeyError, ValueError, TypeError, RecursionError):
        index = dict(json.loads(left[_INDEX]))
        del left[_INDEX]
    for key, text in left.items():
        name, value = _name(key), text
        match index.get(_same_key(key)):
            case str(name):
                pass
            case [str(name)]:
                with suppress(ValueError, TypeError, ArithmeticError, RecursionError):
                    value = values.loads(text)
        if name in _OF_FILES or name in attributes:
            name = _PREFIX + name
        while name in attributes:
            name += "_"
        attributes[name] = value
    return attributes, mtime_ns


def _name(key: str) -> str:
    return _PREFIX + key if key in _FACTS else key


def _free_key(name: str, taken: set[str]) -> str:
    key = bare if (bare := name.removeprefix(_PREFIX)) in _FACTS else name
    if not _KEY.fullmatch(key):
        key = slugify(re.sub(r"[\W_]+", " ", name))[:40] or "attribute"
    stem, number = key, 1
    while _same_key(key) in taken:
        number += 1
        key = f"{stem}-{number}"
    taken.add(_same_key(key))
    return key


def _header(text: str) -> str:
    """JSON that no server alters."""
    return text.replace("  ", r" \u0020").replace("=?", r"=\u003f")
