"""A text table's bytes as text."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import IO

from connectors.errors import Refused
from connectors.tables.cells import lines_of

_SAMPLE = 256 * 1024
_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_REMEDY = "Save it as CSV UTF-8, or set `encoding`, such as cp1250 or shift_jis."


def codec_named(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise Refused(
            f"Unknown encoding {encoding!r}. Give a name such as utf-8, cp1250 or shift_jis."
        ) from None
    return codecs.lookup(encoding).name


def encoding_of(file: IO[bytes], name: str, given: str = "") -> str:
    """Never a codec that eats the byte order mark, so that a file can be written as it was."""
    file.seek(0)
    found = codec_named(given).removesuffix("-sig") if given else _detect(file, name)
    if found in ("utf-16", "utf-32"):
        file.seek(0)
        found += "-be" if file.read(2) in (codecs.BOM_UTF16_BE, b"\0\0") else "-le"
    return found


def _detect(file: IO[bytes], name: str) -> str:
    # ASCII says nothing, and the first other character may come late.
    while (sample := file.read(_SAMPLE)).isascii() and b"\0" not in sample:
        if not sample:
            return "utf-8"
    # Imported here, since loading it would slow every copy.
    from charset_normalizer import from_bytes

    # In UTF-16, each separator and digit has a zero byte. Elsewhere, a NUL is rare.
    if sample.startswith(_UTF_16_MARKS) or 8 * sample.count(0) > len(sample):
        choices = ["utf_16", "utf_16_le", "utf_16_be"]
    else:
        choices, sample = ["utf_8", "cp1252"], sample + file.readline(_SAMPLE)
    found = from_bytes(sample, cp_isolation=choices, threshold=10, preemptive_behaviour=False)
    if not (best := found.best()):
        raise Refused(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. {_REMEDY}")
    return (
        "utf-8"
        if any("utf_8" in m.could_be_from_charset for m in found)
        else (codecs.lookup(best.encoding).name)
    )


@contextmanager
def text_lines(file: IO[bytes], name: str, encoding: str) -> Iterator[Iterator[str]]:
    """From the start, each with its line end, and the first with its byte order mark."""
    file.seek(0)
    text = TextIOWrapper(file, encoding, newline="")
    try:
        yield lines_of(text.readline, name)
    except UnicodeError:
        raise Refused(f"{name} is not {encoding} throughout. {_REMEDY}") from None
    finally:
        if not file.closed:
            text.detach()
