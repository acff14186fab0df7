import re
from functools import partial
from hashlib import sha256
from unicodedata import normalize

from jobs.rules.declaring import function

naming = partial(function, group="Paths and names")
_SLUG_WORD = re.compile("[a-z0-9]+")
# The last three ranges are marks that turn the text's direction, and bytes that are not UTF-8.
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)
_MOST_BYTES = 255


@naming(
    "GetPathLevel",
    {
        "GetPathLevel('/this/is/the/folder/structure', '/', 2, 4)": '"is/the/folder"',
        "GetPathLevel('/a/b/c.pdf', '/', 1, -2)": '"a/b"',
    },
)
def get_path_level(path: str, separator: str, first: int, last: int = -1) -> str | None:
    """Gives the levels from `first` to `last`, or to the end, with no separator around them. The
    first level is 1, and the last is -1. Without such levels it gives null."""
    separator = separator or "/"
    levels = list(filter(None, path.split(separator)))
    chosen = levels[first - 1 if first > 0 else first : None if last == -1 else last + (last < 0)]
    return separator.join(chosen) or None


@naming("Slug", {"Slug('Größe & Gewicht (2020)')": '"grosse-gewicht-2020"'})
def slug(text: str) -> str | None:
    """Gives the words in lower-case ASCII, joined by hyphens. Other scripts are spelt in Latin
    letters. Without a letter or digit it gives null."""
    if not text.isascii():
        from anyascii import anyascii

        text = anyascii(normalize("NFC", text))
    return "-".join(_SLUG_WORD.findall(text.lower().replace("'", ""))) or None


@naming(
    "SafeFileName",
    {"SafeFileName('Q1/Q2: plan?.pdf')": '"Q1_Q2_ plan_.pdf"', "SafeFileName('nul')": '"_nul"'},
)
def safe_file_name(text: str, replacement: str = "_") -> str | None:
    """Gives a name that Windows, macOS and Linux all take. It replaces the characters that they
    forbid, and drops outer spaces and final dots. A name of over 255 bytes is shortened: it keeps
    its extension, and gets a checksum of the whole so that it stays distinct."""
    if len(replacement) > 10 or _UNSAFE.search(replacement):
        raise ValueError("The replacement must be short and safe itself, such as '_'.")
    if not text:
        return None
    name = _UNSAFE.sub(lambda _: replacement, text).strip().rstrip(". ") or "_"
    if _DEVICE.match(name):
        name = f"_{name}"
    if len(whole := name.encode()) <= _MOST_BYTES:
        return name
    extension = re.search(r"\.\w{1,10}$", name)
    end = f"-{sha256(whole).hexdigest()[:8]}{extension[0] if extension else ''}"
    return whole[: _MOST_BYTES - len(end.encode())].decode(errors="ignore") + end
