import hmac
from functools import partial
from hashlib import shake_256
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Annotated
from unicodedata import normalize

from connectors.values import Value
from jobs.rules.casting import brief, text_of, whole_of
from jobs.rules.context import Environment
from jobs.rules.declaring import Takes, function

anonymising = partial(function, group="Anonymising", conceals=True)
_SYLLABLES = [first + second for first in "bdfghjklmnprstvz" for second in "aeiou"]
_STYLES = ("name", "email", "shape")


def _digest(purpose: str, text: str, environment: Environment) -> bytes:
    message = f"{purpose}:{normalize('NFC', text)}".encode(errors="surrogatepass")
    return hmac.digest(environment.key, message, "sha256")


def _length(value: Value) -> int:
    if not 8 <= (length := whole_of(value)) <= 64:
        raise ValueError("The length must be from 8 to 64.")
    return length


def _style(value: Value) -> str:
    if (style := text_of(value).strip().lower()) not in _STYLES:
        raise ValueError(f"Unknown style {brief(value)}. Use 'name', 'email' or 'shape'.")
    return style


@anonymising("Hash", {"Hash('jo@example.org', 12)": '"cded1f1c8b1f"'})
def hash_(
    text: str, length: Annotated[int, Takes(_length)] = 32, *, environment: Environment
) -> str:
    """Gives 32 hexadecimal digits, or from 8 to 64, of the value's HMAC-SHA256 under Motion's hash
    key. Equal texts give equal results in every job, so joins still work. Empty text stays
    empty."""
    return text and _digest("hash", text, environment).hex()[:length]


@anonymising(
    "Pseudonym",
    {
        "Pseudonym('Jo Doe')": '"Pumuta Sikagokije"',
        "Pseudonym('jo@example.org', 'email')": '"zetila.vutodakuto@example.org"',
        "Pseudonym('+49 30 1234-AB', 'shape')": '"+72 19 2381-GT"',
    },
)
def pseudonym(
    text: str, style: Annotated[str, Takes(_style)] = "name", *, environment: Environment
) -> str:
    """Like Hash, but readable: a made-up `name`, an `email` address at example.org, or the value's
    own `shape` with other letters and digits. Short shapes can coincide, so do not use them as
    keys."""
    if not text:
        return text
    digest = _digest("pseudonym", text, environment)
    if style == "shape":
        text = normalize("NFC", text)
        return "".join(map(_like, text, shake_256(digest).digest(len(text))))
    number, base = int.from_bytes(digest), len(_SYLLABLES)
    letters = "".join(_SYLLABLES[number // base**place % base] for place in range(8))
    first, last = letters[:6], letters[6:]
    return f"{first}.{last}@example.org" if style == "email" else f"{first} {last}".title()


def _like(character: str, chance: int) -> str:
    if (character.isascii() and not character.isalnum()) or character.isspace():
        return character
    choices = ascii_uppercase if character.isupper() else ascii_lowercase
    choices = digits if character.isdigit() else choices
    return choices[chance % len(choices)]
