"""How an item on the site differs from a draft, beyond what WordPress does to every value."""

import html
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from html.parser import HTMLParser
from pathlib import PurePosixPath
from urllib.parse import unquote

from connectors.adapters.wordpress.client import Record
from connectors.adapters.wordpress.drafts import Draft, numbers_of
from connectors.adapters.wordpress.searching import folded
from connectors.adapters.wordpress.site import mapping
from connectors.adapters.wordpress.vocabulary import COMMENT, MENU, MENU_ITEM, META
from connectors.item import Item
from connectors.settings import FlagField
from connectors.values import Value

# Ends an address that WordPress demanded, and that the source could not give.
NO_MAIL = "@example.invalid"
_MARKUP = ("title", "content", "excerpt", "caption", "description")
# What WordPress adds to a link that opens a window, or is in a comment.
_ADDED_RELATIONS = {"noopener", "noreferrer", "nofollow", "ugc"}
_LONGEST_SHOWN = 80


def differences(draft: Draft, held: Item) -> list[str]:
    names = [name for name in draft.values if not _is_kept(draft, name, held)]
    names += [n for n, wanted in draft.numbers.items() if {*wanted} != {*numbers_of(held, n)}]
    return list(dict.fromkeys([*names, *(type for type, _ in draft.new_terms)]))


def is_forced(draft: Draft, name: str, held: Item) -> bool:
    """Whether a difference is one that the draft's own write would have left, and reported."""
    wanted, value = draft.values.get(name), held.attributes.get(name)
    if name == "slug":
        numbered = re.fullmatch(rf"{re.escape(folded(str(wanted)))}-\d+", folded(str(value)))
        return draft.kind.type == MENU or bool(numbered)
    if name == "filename":
        return bare_name(str(wanted)) == bare_name(str(value))
    if name == "status":
        return wanted in ("future", "publish") and value == _status_by_date(held)
    if name == "password":
        return held.attributes.get("status") == "private"
    if name in ("email", "author_email"):
        return str(value).endswith(NO_MAIL)
    return (draft.kind.type, name) == (COMMENT, "type")


def sentence(draft: Draft, name: str, held: Item) -> str:
    wanted, value = draft.values.get(name), held.attributes.get(name)
    if name in draft.numbers:
        return f"WordPress did not keep its {name} as given."
    if name in _MARKUP:
        return (
            f"WordPress changed its {name}, from {_first_change(_normal(wanted), _normal(value))}."
        )
    if name == "password" or isinstance(wanted, dict) or len(str(wanted)) > _LONGEST_SHOWN:
        return f"WordPress did not keep its {name}."
    return f"WordPress made its {name} {_shown(value)}, not {_shown(wanted)}."


def letters(text: str) -> str:
    """What is left of a text whatever WordPress's filters do to it."""
    words = html.unescape(re.sub(r"<[a-zA-Z/!][^>]*>", "", unquote(text)))
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", words)).lower()


def bare_name(name: str) -> str:
    """The letters of a slug or file name, without the numbers that make it unique."""
    return letters(re.sub(r"(-\d+)+$", "", PurePosixPath(name).stem))


def _is_kept(draft: Draft, name: str, held: Item) -> bool:
    wanted, value = draft.values[name], held.attributes.get(name)
    if wanted == value or not (wanted or value):
        return True
    if name.startswith(META):
        schema = draft.kind.meta[name.removeprefix(META)]
        wanted = schema.get("default") if wanted is None else wanted
        return bool(_stored(schema, wanted) == _stored(schema, value))
    if isinstance(wanted, list):
        return sorted(wanted) == sorted(value or ())
    if not isinstance(wanted, str) or name == "password":
        return False
    value = str(value or "")
    if name == "slug":
        return folded(wanted) == folded(value)
    if draft.kind.type == MENU_ITEM and name == "title" and not value:
        # A title that is its object's too is not stored.
        return held.attributes["type"] != "custom"
    if name in _MARKUP:
        return _normal(wanted) == _normal(value)
    return html.unescape(wanted).split() == html.unescape(value).split()


def _stored(schema: Record, value: Value) -> Value:
    """A custom field as its type reads it: an export has "5" for the number 5."""
    if isinstance(value, list):
        return [_stored(mapping(schema.get("items")), each) for each in value] or None
    if schema.get("type") == "boolean":
        return FlagField.WORDS.get(str(value or False).lower(), value)
    if schema.get("type") in ("integer", "number"):
        with suppress(ArithmeticError):
            return Decimal(str(value or 0))
    return value or None


class _Normaliser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        held = {name: value or "" for name, value in attrs}
        if relations := set(held.pop("rel", "").split()) - _ADDED_RELATIONS:
            held["rel"] = " ".join(sorted(relations))
        spelt = (f' {name}="{html.escape(held[name])}"' for name in sorted(held))
        self.parts.append(f"<{tag}{''.join(spelt)}>")

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self.parts.append(f"</{tag}>")

    def handle_comment(self, data: str) -> None:
        self.parts.append(f"<!--{data}-->")

    def handle_data(self, data: str) -> None:
        self.parts.append(html.escape(data, quote=False))


def _normal(markup: Value) -> str:
    """The same for all spellings that a browser takes alike."""
    parser = _Normaliser()
    # The parser gives up on `<![`, which Word writes.
    parser.feed(str(markup or "").strip().replace("<![", "&lt;!["))
    parser.close()
    return "".join(parser.parts)


def _status_by_date(held: Item) -> str:
    return "future" if held.created and held.created > datetime.now(UTC) else "publish"


def _first_change(wanted: str, value: str) -> str:
    pairs = enumerate(zip(wanted, value, strict=False))
    at = next((i for i, (a, b) in pairs if a != b), min(len(wanted), len(value)))
    around = slice(max(at - 10, 0), at + 30)
    return f"{wanted[around]!r} to {value[around]!r}"


def _shown(value: Value) -> str:
    return repr(value.isoformat() if isinstance(value, datetime) else value or "")
