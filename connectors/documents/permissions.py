"""Who may do what with an item, as the values of its attribute `acl`.

An entry is `effect:kind:name:rights`, such as `allow:group:Sales:read,write` or
`allow:everyone::read`. Only the name can hold colons. The list is the item's effective access:
whoever it does not allow has none, and a denial beats an allowance.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self
from urllib.parse import unquote

from connectors.description import Attribute
from connectors.errors import ItemError
from connectors.values import Value

ACL = "acl"
# An item of a type with this attribute must have a list, if only an empty one. Without, its
# restrictions count as unreadable. The details tell it from a column that has the same name.
ATTRIBUTE = Attribute(ACL, "text", multiple=True, details={"permissions": True})
# Of `acl`, the entries that come from folders above. They only inform: no target sets them.
INHERITED = Attribute("inherited_acl", "text", multiple=True)
# As in an entry: `user:alice` or `group:Sales`. To own an item gives no right by itself.
OWNER = Attribute("owner", "text")

# In place of a list that an archive may not keep, or that could not be read.
UNKNOWN = "restricted"

ALLOW, DENY = "allow", "deny"
USER, GROUP, EVERYONE = "user", "group", "everyone"
# None implies another.
READ, WRITE, DELETE, MANAGE = RIGHTS = ("read", "write", "delete", "manage")

_ENTRY = re.compile(r"(allow|deny):(user|group|everyone):(?:(.*):)?([^:]*)", re.I | re.S)
_EXAMPLE = "such as allow:user:alice:read,write or allow:everyone::read"


class Entry(NamedTuple):
    effect: str
    kind: str
    # Empty for everyone.
    name: str
    # Of `RIGHTS`, and any from `own_right`. A source gives both, and rounds the common ones so
    # that they open nothing: down in an allowance, and up in a denial.
    rights: frozenset[str]

    @classmethod
    def allow(cls, kind: str, name: str, *rights: str) -> Self:
        return cls(ALLOW, kind, name, frozenset(rights))

    @classmethod
    def parse(cls, text: Value) -> Self:
        if text is None or text == "":
            raise ItemError(
                "An entry of `acl` is empty. Add what is missing to the rule's mapping list, or "
                "leave such entries out with MultiValue_ReplaceNulls."
            )
        if text == UNKNOWN:
            raise ItemError(
                "It was restricted at its source, and the archive does not say to whom. Give "
                "`acl` a rule, or give the job `permissions: target`."
            )
        if not (match := _ENTRY.fullmatch(str(text).strip())):
            raise ItemError(f"{text!r} is not an entry of `acl`, {_EXAMPLE}.")
        effect, kind, name = match[1].lower(), match[2].lower(), match[3] or ""
        if bool(name) == (kind == EVERYONE):
            fault = "Everyone has no name" if name else f"It names no {kind}"
            raise ItemError(f"{text!r} in `acl`: {fault}. Write an entry {_EXAMPLE}.")
        given = filter(None, map(str.strip, match[4].split(",")))
        rights = frozenset(right if "/" in right else right.lower() for right in given)
        if not rights or any(right not in RIGHTS and "/" not in right for right in rights):
            raise ItemError(f"{text!r} in `acl`: Its rights must be of {', '.join(RIGHTS)}.")
        return cls(effect, kind, name, rights)

    def __str__(self) -> str:
        rights = [*(r for r in RIGHTS if r in self.rights), *sorted(self.rights - {*RIGHTS})]
        return f"{self.effect}:{self.kind}:{self.name}:{','.join(rights)}"

    def own_rights(self, family: str) -> list[str]:
        """A target of that family sets these, if there are any, and not the common ones."""
        parts = (right.partition("/") for right in sorted(self.rights))
        return [unquote(name) for start, slash, name in parts if slash and start == family]


def own_right(family: str, name: str) -> str:
    """A system's finer right, such as `opentext/reserve`. Other families pass it over."""
    return f"{family}/" + re.sub(r"[%:,\s]", lambda m: f"%{ord(m[0]):02X}", name, flags=re.A)


def parse(value: Value) -> list[Entry]:
    """One entry for each effect and principal, in a fixed order. Raises ItemError."""
    return merged(map(Entry.parse, value if isinstance(value, list) else [value]))


def spell(entries: Iterable[Entry]) -> list[str]:
    """The value of `acl`. The same access gives the same value, so that stamps stay still."""
    return list(map(str, merged(entries)))


def merged(entries: Iterable[Entry]) -> list[Entry]:
    rights: dict[tuple[str, str, str], frozenset[str]] = {}
    for entry in entries:
        rights[entry[:3]] = rights.get(entry[:3], frozenset()) | entry.rights
    return [Entry(*who, rights[who]) for who in sorted(rights) if rights[who]]


def lets_everyone_read(entries: Iterable[Entry]) -> bool:
    reading = [entry for entry in entries if READ in entry.rights]
    return any(e.kind == EVERYONE for e in reading) and all(e.effect == ALLOW for e in reading)


def excess(held: Iterable[Entry], wanted: Iterable[Entry]) -> list[Entry]:
    """In common rights: what `held` allows beyond `wanted`, and the denials that it lacks."""
    has, wants = ({e[:3]: e.rights & {*RIGHTS} for e in merged(side)} for side in (held, wanted))
    none: frozenset[str] = frozenset()
    common = wants.get((ALLOW, EVERYONE, ""), none)
    allowed = (Entry(*w, has[w] - wants.get(w, none) - common) for w in has if w[0] == ALLOW)
    denied = (Entry(*w, wants[w] - has.get(w, none)) for w in wants if w[0] == DENY)
    return merged([*allowed, *denied])
