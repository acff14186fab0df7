"""What a connector's `website` says of its bodies and URLs, beyond what its adapter knows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import quote

from audit.errors import Refused, did_you_mean
from connectors.description import Attribute, Description, ItemType, ReferenceType
from connectors.item import COLUMNS, HIDDEN, Item

EMBEDS, LINKS = "body_embeds", "body_links"
_REFERENCE_TYPES = [
    ReferenceType(EMBEDS, strong=True, weak_on_cycle=True, dispensable=True),
    ReferenceType(LINKS),
]
_KEYS = ("sites", "bodies", "addresses")
# For an item type without an attribute of this name, it names `Item.body`.
BODY = "body"
_ROOT = re.compile(r"https?://[^\s/?#@{}]+(?=/|$)", re.I)
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def without_mentions(description: Description) -> Description:
    """As a target gets it. The references that bodies make are in the catalog alone."""
    kinds = [kind for kind in description.reference_types if kind not in _REFERENCE_TYPES]
    return replace(description, reference_types=kinds)


@dataclass(frozen=True)
class Website:
    sites: list[str] = field(default_factory=list)
    # By `name` or `Type.name`.
    bodies: dict[str, Attribute] = field(default_factory=dict)
    # By item type, a URL with `{name}` for each attribute or standard column.
    addresses: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, data: Any) -> Self:
        data = _mapping(data, "Expected sites, bodies or addresses.")
        for key in data.keys() - _KEYS:
            raise Refused(f"Unknown key {key!r}. {did_you_mean(key, _KEYS)}")
        sites = data.get("sites") or []
        sites = sites if isinstance(sites, list) else [sites]
        addresses = _mapping(data.get("addresses"), "addresses: Give a URL for each item type.")
        for url in (*sites, *addresses.values()):
            if not (isinstance(url, str) and url.isprintable() and _ROOT.match(url)):
                raise Refused(f"{url!r} is not a URL such as https://example.com/news/.")
        bodies = _mapping(data.get("bodies"), "bodies: Give a format for each attribute.")
        return cls(sites, {name: _body(name, spec) for name, spec in bodies.items()}, addresses)

    def describe(self, description: Description) -> Description:
        """The adapter's description with all this, and with the references that bodies make."""
        if self.bodies or self.addresses:
            self._check(description.item_types)
        description = replace(
            without_mentions(description),
            item_types=[self._with_formats(kind) for kind in description.item_types],
            sites=self.roots(description.sites),
        )
        if description.has_bodies:
            description.reference_types.extend(_REFERENCE_TYPES)
        return description

    def roots(self, described: list[str]) -> list[str]:
        hosts = [match[0] for url in self.addresses.values() if (match := _ROOT.match(url))]
        return list(dict.fromkeys([*described, *self.sites])) or hosts[:1]

    def addresses_of(self, item: Item) -> dict[str, str]:
        if not (template := self.addresses.get(item.type)):
            return item.addresses or {}
        known = {name.casefold(): value for name, value in item.attributes.items()}
        known = {name: getattr(item, field) for name, field in COLUMNS.items()} | known
        texts = _PLACEHOLDER.split(template)
        values = [known.get(name.casefold()) for name in texts[1::2]]
        if any(value in (None, "", HIDDEN) for value in values):
            return item.addresses or {}
        texts[1::2] = [quote(str(value).lstrip("/"), errors="surrogateescape") for value in values]
        return {"".join(texts): "page"} | (item.addresses or {})

    def _with_formats(self, kind: ItemType) -> ItemType:
        def declared(name: str) -> Attribute | None:
            return self.bodies.get(f"{kind.name}.{name}") or self.bodies.get(name)

        if not self.bodies:
            return kind
        attributes = [
            replace(a, format=body.format, ids=body.ids) if (body := declared(a.name)) else a
            for a in kind.attributes
        ]
        own = None if any(each.name == BODY for each in attributes) else declared(BODY)
        return replace(kind, attributes=attributes, body=own or kind.body)

    def _check(self, kinds: list[ItemType]) -> None:
        """A misspelt name would leave links as they are. A store that is empty has no names yet."""
        held = {kind.name: [BODY, *(each.name for each in kind.attributes)] for kind in kinds}
        known = [n for kind in held for each in held[kind] for n in (each, f"{kind}.{each}")]
        for name in self.bodies if kinds else ():
            if name not in known:
                raise _unknown("bodies", "attribute", name, known)
        for kind, template in self.addresses.items() if kinds else ():
            if kind not in held:
                raise _unknown("addresses", "item type", kind, list(held))
            names = [*held[kind], *COLUMNS]
            for name in _PLACEHOLDER.findall(template):
                if name.casefold() not in map(str.casefold, names):
                    raise _unknown("addresses", "attribute", name, names)


def _unknown(key: str, what: str, name: str, known: list[str]) -> Refused:
    return Refused(f"website: {key}: There is no {what} {name!r}. {did_you_mean(name, known)}")


def _mapping(data: Any, fault: str) -> dict[str, Any]:
    if not isinstance(data or {}, Mapping):
        raise Refused(fault)
    return dict(data or {})


def _body(name: str, spec: Any) -> Attribute:
    # Imported here, since a plain copy has no bodies.
    from connectors.mentions.formats import FORMATS

    fault = f"bodies: {name}: Expected a format, or `format` with `ids`: an item type for each key."
    spec = _mapping({"format": spec} if isinstance(spec, str) else spec, fault)
    format, ids = spec.pop("format", None), _mapping(spec.pop("ids", None), fault)
    if spec or not all(isinstance(each, str) for each in (format, *ids.values())):
        raise Refused(fault)
    if format not in FORMATS:
        raise Refused(f"bodies: {name}: Unknown format {format!r}. {did_you_mean(format, FORMATS)}")
    return Attribute(name, format=format, ids=ids)
