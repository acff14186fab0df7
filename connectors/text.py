"""Any text in a form that Motion's database can store, index and show.

PostgreSQL rejects NUL, and no driver takes the surrogates that stand for the bytes of a file name
that is not UTF-8. Each becomes U+FFFD and four hex digits, as does U+FFFD itself.
"""

import hashlib
import re

_UNSTORABLE = re.compile("[\0\ud800-\udfff\ufffd]")
_ESCAPED = re.compile("\ufffd([0-9a-f]{4})")
_LONGEST_KEY = 200


def escape(text: str) -> str:
    if text.isprintable() and "\ufffd" not in text:
        return text
    return _UNSTORABLE.sub(lambda match: f"\ufffd{ord(match[0]):04x}", text)


def unescape(text: str) -> str:
    if "\ufffd" not in text:
        return text
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text)


def index_key(text: str) -> str:
    """What an id is indexed by: its escaped text, or a hash where that is too long for an index."""
    escaped = escape(text)
    if len(escaped) <= _LONGEST_KEY:
        return escaped
    return "\ufffd#" + hashlib.sha256(escaped.encode()).hexdigest()
