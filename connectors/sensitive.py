"""Attributes whose values Motion passes on, and neither stores nor shows."""

import html
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, time

from django.utils.crypto import salted_hmac

from audit.errors import did_you_mean
from connectors.description import Description, ItemType
from connectors.errors import Refused
from connectors.item import COLUMNS, HIDDEN, Item
from connectors.values import Value

_KEYED = "keyed:"
# Messages cut long values short, so any piece of this length counts as the value.
_PIECE = 8
# So does a shorter piece of a short value where it stands alone, as a card's last digits do.
_WORD, _SHORT_VALUE = re.compile(r"[^\W_]+(?:[-./@][^\W_]+)*"), 64
_LEAST_WORD = 4
# With fewer characters than this in common, an id may match a value by chance.
_EVIDENCE = 6
_INSTEAD = "Take it off the list, or give the items other ids and names at the source."


def keyed(stamp: str) -> str:
    """A stamp against which nobody can try values. One that is keyed stays as it is."""
    if is_keyed(stamp):
        return stamp
    digest = salted_hmac("motion.stamp", stamp.encode(errors="surrogatepass"), algorithm="sha256")
    return _KEYED + digest.hexdigest()[:32]


def is_keyed(stamp: str) -> bool:
    return stamp.startswith(_KEYED)


def marks_in(description: Description) -> set[str]:
    """The attributes that a description calls sensitive, each as `Type.name`."""
    return {
        f"{kind.name}.{attribute.name}"
        for kind in description.item_types
        for attribute in kind.attributes
        if attribute.sensitive
    }


def names_any(text: str, names: Iterable[str]) -> str | None:
    """The first of the names that is a word of the text, in any case."""
    return next((name for name in sorted(names) if _spans(name, text)), None)


class Sensitive:
    """What a connector's marks, each `name` or `Type.name`, and its adapter call sensitive."""

    def __init__(self, marks: Iterable[str] = (), description: Description | None = None) -> None:
        self.marks = list(marks)
        self._description = description or Description()
        self._folded = {mark.casefold() for mark in (*self.marks, *marks_in(self._description))}
        self._types = {kind.name: kind for kind in self._description.item_types}
        self._names: dict[str, frozenset[str]] = {}
        self._holders = {kind.name for kind in self._types.values() if self._attributes(kind)}

    def __bool__(self) -> bool:
        return bool(self._folded)

    def names(self, item_type: str) -> frozenset[str]:
        """Casefolded. A mark without a type counts for all types, described or not."""
        if item_type not in self._names:
            own = f"{item_type.casefold()}."
            kind = self._types.get(item_type)
            held = {attribute.name.casefold() for attribute in kind.attributes} if kind else set()
            typed = tuple(f"{name.casefold()}." for name in self._types)
            self._names[item_type] = frozenset(
                {mark.removeprefix(own) for mark in self._folded if mark.startswith(own)}
                | {mark for mark in self._folded if mark in held or not mark.startswith(typed)}
            )
        return self._names[item_type]

    def all_names(self) -> set[str]:
        return {name for item_type in ("", *self._types) for name in self.names(item_type)}

    def described(self) -> Description:
        """The description, with `sensitive` set on what the marks name."""
        kinds = []
        for kind in self._description.item_types:
            if names := self._attributes(kind):
                attributes = [replace(a, sensitive=a.name in names) for a in kind.attributes]
                kind = replace(kind, attributes=attributes)
            kinds.append(kind)
        return replace(self._description, item_types=kinds)

    # Hiding.

    def hide(self, item: Item) -> Item:
        """A copy that is fit to store or show. The item itself, if it has nothing to hide."""
        if not (names := self.names(item.type)):
            return item
        deferred = item.deferred or []
        hidden = [name for name in (*item.attributes, *deferred) if name.casefold() in names]
        if not hidden and item.type not in self._holders:
            return item
        body = item.body
        # Withheld whole, since an edit of a body with gaps would send the gaps to the target.
        if body and any(_spans(form, body.text) for form in self._forms(item)):
            body = None
        return replace(
            item,
            stamp=keyed(item.stamp),
            attributes=item.attributes | dict.fromkeys(hidden, HIDDEN),
            deferred=list(dict.fromkeys([*deferred, *hidden])) or None,
            whole=item.whole and not hidden,
            body=body,
        )

    def scrub(self, text: str, item: Item) -> str:
        """A message without the full item's sensitive values."""
        if not (forms := self._forms(item)):
            return text
        places = defaultdict(list)
        for start in range(len(text) - _PIECE + 1):
            places[text[start : start + _PIECE].casefold()].append(start)
        words = [word for word in _WORD.finditer(text) if _LEAST_WORD <= len(word[0]) < _PIECE]
        covered = bytearray(len(text))
        for form in forms:
            spans = _spans(form, text) if len(form) < _PIECE else []
            if len(form) <= _SHORT_VALUE:
                spans += [word.span() for word in words if word[0].casefold() in form.casefold()]
            for at in range(len(form) - _PIECE + 1):
                starts = places.pop(form[at : at + _PIECE].casefold(), ())
                spans += [(start, start + _PIECE) for start in starts]
            for start, end in spans:
                covered[start:end] = b"\1" * (end - start)
        for run in reversed(list(re.finditer(b"\1+", covered))):
            text = text[: run.start()] + HIDDEN + text[run.end() :]
        return text

    def withhold(self, message: str) -> str:
        """A message that may quote values which are not known here, so cannot be scrubbed."""
        if name := names_any(message, self.all_names()):
            return f"The source reports a fault that is not shown, since {name} is sensitive."
        return message

    def _forms(self, item: Item) -> set[str]:
        names = self.names(item.type)
        return {
            form
            for name, value in item.attributes.items()
            if name.casefold() in names
            for text in _texts(value)
            for form in (text, repr(text)[1:-1], json.dumps(text)[1:-1], html.escape(text, False))
        }

    # Refusing what cannot be hidden.

    def check(self) -> None:
        """Refuse a mark that names nothing, and an attribute that is stored in another way too."""
        kinds = self._description.item_types
        known = [
            name
            for kind in kinds
            for attribute in kind.attributes
            for name in (attribute.name, f"{kind.name}.{attribute.name}")
        ]
        folded = {name.casefold() for name in known}
        for mark in self.marks:
            if mark.casefold() in COLUMNS:
                raise _stored(mark, "it is a standard column")
            # A store that is still empty has nothing to leak.
            if kinds and mark.casefold() not in folded:
                raise Refused(
                    f"There is no attribute {mark!r} to treat as sensitive. "
                    + did_you_mean(mark, known)
                )
        for kind in kinds:
            for name in self._attributes(kind):
                if reason := self._also_stored(kind, name):
                    raise _stored(f"{kind.name}.{name}", reason)

    def check_items(self, items: Sequence[Item]) -> None:
        """Refuse an attribute from which the source makes ids, names or references.

        No description tells of that, but its value is then in them for every item that has one.
        """
        evidence: dict[tuple[str, str], int] = defaultdict(int)
        cleared = set()
        for item in items:
            names = self.names(item.type)
            for name, value in item.attributes.items() if names else ():
                if name.casefold() not in names or (item.type, name) in cleared:
                    continue
                for text in _texts(value, every_way=False):
                    if _spans(text, _stored_text(item)):
                        evidence[item.type, name] += len(text)
                    else:
                        cleared.add((item.type, name))
        for (kind, name), length in evidence.items():
            if length >= _EVIDENCE and (kind, name) not in cleared:
                raise _stored(f"{kind}.{name}", "it is in the items' ids, names or references")

    def _attributes(self, kind: ItemType) -> list[str]:
        names = self.names(kind.name) if self else ()
        return [each.name for each in kind.attributes if each.name.casefold() in names]

    def _also_stored(self, kind: ItemType, name: str) -> str:
        if name.casefold() in COLUMNS:
            return f"it fills the standard column {name.casefold()}"
        if table := kind.details.get("table"):
            if not table["key"]:
                return "its table has no key, so each id is a hash of the row's values"
            if name in table["key"]:
                return "it is a key, and so part of each id"
        for reference in self._description.reference_types:
            key = reference.details.get("foreign_key")
            if key and key["table"] == kind.name and name in key["columns"]:
                return f"it holds the reference {reference.name}"
        return ""


def _stored(name: str, reason: str) -> Refused:
    return Refused(f"{name} cannot be sensitive: {reason}, which Motion has to store. {_INSTEAD}")


def _stored_text(item: Item) -> str:
    columns = (getattr(item, field) for field in COLUMNS.values() if field != "type")
    texts = [str(value) for value in columns if value and value is not True]
    return "\n".join([*texts, *(to for _, to in item.references)])


def _texts(value: Value, every_way: bool = True) -> Iterator[str]:
    """A value's parts, as a message may spell them."""
    if isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner, every_way)
    elif value is not None and value != HIDDEN and (text := str(value).strip()):
        yield text
        if every_way and isinstance(value, bytes) and value:
            yield value.hex()
        elif every_way and isinstance(value, date | time):
            yield value.isoformat()


def _spans(word: str, text: str) -> list[tuple[int, int]]:
    """Where a word is in a text, in any case, and not as part of a longer word or number."""
    # Compiling is slow, and few words get that far.
    if word.casefold() not in text.casefold():
        return []
    found = re.finditer(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", text, re.I)
    return [match.span() for match in found]
