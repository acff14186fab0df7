"""Asset types and their subtypes, as the server defines them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from audit.errors import did_you_mean
from connectors.adapters.webcenter_sites.session import Bean, Session, rest
from connectors.description import Attribute, Description, ItemType, Kind, ReferenceType
from connectors.documents.vocabulary import FILE_NAME
from connectors.errors import ItemError, Retry, Stop

NAME, DESCRIPTION, PUBLIST = "name", "description", "Publist"
# Before the name of a parent definition, as in `parent:Category`.
PARENT = "parent:"
ASSOCIATION = "association"
BLOB, ASSET, STRING, DATE = "blob", "asset", "string", "date"
# What the server fills in.
AUTOMATIC = frozenset(
    {"id", "status", "subtype", "createdby", "createddate", "updatedby", "updateddate"}
    | {"fw_uid", "flextemplateid", "flexgrouptemplateid", "Webreference"}
)
_SHAPES = {
    **dict.fromkeys(("STRING", "TEXT", "LARGE_TEXT"), STRING),
    **dict.fromkeys(("BLOB", "URL", "BINARY"), BLOB),
    **dict.fromkeys(("ASSET", "ASSETREFERENCE"), ASSET),
    "DATE": DATE,
    "INT": "integer",
    "LONG": "long",
    "FLOAT": "double",
    "MONEY": "decimal",
}
_KINDS: dict[str, Kind] = {
    STRING: "text",
    ASSET: "text",
    BLOB: "bytes",
    DATE: "datetime",
    "integer": "integer",
    "long": "integer",
    "double": "float",
    "decimal": "decimal",
}


@dataclass(frozen=True)
class Field:
    name: str
    # How the key of its `data` starts, or ASSET.
    shape: str
    multiple: bool = False
    ordered: bool = False
    required: bool = False
    max_length: int | None = None

    @property
    def key(self) -> str:
        start = STRING if self.shape == ASSET else self.shape
        return start + ("List" if self.multiple else "Value")

    @property
    def file_name(self) -> str:
        """The attribute that names a blob's file."""
        return f"{self.name}_{FILE_NAME}"


@dataclass(frozen=True)
class Definition:
    type: str
    subtype: str
    # Those that Motion can set.
    fields: dict[str, Field]

    @property
    def name(self) -> str:
        return f"{self.type}/{self.subtype}" if self.subtype else self.type

    def field(self, name: str) -> Field | None:
        """In any case. A parent is left to the server to refuse."""
        alike = (each for each in self.fields.values() if each.name.casefold() == name.casefold())
        field = self.fields.get(name) or next(alike, None)
        return field or (Field(name, ASSET, multiple=True) if name.startswith(PARENT) else None)

    def item_type(self) -> ItemType:
        attributes = []
        for each in self.fields.values():
            limits: dict[str, Any] = {"required": each.required, "max_length": each.max_length}
            attributes.append(Attribute(each.name, _KINDS[each.shape], each.multiple, **limits))
            if each.shape == BLOB:
                attributes.append(Attribute(each.file_name, "text", each.multiple))
        return ItemType(self.name, attributes)


class Schema:
    def __init__(self, session: Session, settings: Mapping[str, Any]) -> None:
        self.session, self.settings = session, settings
        self._definitions: dict[str, Definition] = {}

    @cached_property
    def _enabled(self) -> dict[str, set[str]]:
        """By site, its asset types."""
        enabled = {
            site: {each["name"] for each in self._get("sites", site, "types").get("type", ())}
            for site in self.settings["sites"]
        }
        known = set[str]().union(*enabled.values())
        for setting in ("types", "referring_types"):
            for name in sorted(set(self.settings[setting]) - known):
                hint = did_you_mean(name, known)
                raise Stop(f"{setting}: {name!r} is enabled on none of the sites. {hint}")
        return enabled

    def sites_of(self, type: str) -> list[str]:
        return [site for site, types in self._enabled.items() if type in types]

    @cached_property
    def names(self) -> list[str]:
        """Each `Type/Subtype`, or `Type` where it has no subtypes."""
        subtypes = {each["name"]: each.get("subtypes") for each in self._get("types")["type"]}
        return [
            f"{type}/{subtype}" if subtype else type
            for type in filter(self.sites_of, self.settings["types"])
            for subtype in subtypes.get(type) or [""]
        ]

    def chosen(self, name: str) -> Definition:
        """For the type that rules gave an item."""
        if name not in self.names:
            hint = did_you_mean(name, self.names)
            raise ItemError(f"Sites has no type {name!r} among `types`. Give it a route. {hint}")
        return self._definition(name)

    def of(self, bean: Bean) -> Definition:
        type = bean["id"].partition(":")[0]
        name = f"{type}/{bean.get('subtype')}"
        return self._definition(name if name in self.names else type)

    def describe(self) -> Description:
        definitions = [self._definition(name) for name in self.names]
        fields = (each for kind in definitions for each in kind.fields.values())
        pointing = sorted({each.name for each in fields if each.shape == ASSET} | {ASSOCIATION})
        return Description(
            [each.item_type() for each in definitions],
            [ReferenceType(name) for name in pointing],
            {"system": "webcenter-sites"},
        )

    def _definition(self, name: str) -> Definition:
        if name not in self._definitions:
            type, _, subtype = name.partition("/")
            bean = self._get("types", type, *(("subtypes", subtype) if subtype else ()))
            parents = (PARENT + each["name"] for each in bean.get("parents", ()) if "name" in each)
            fields = [
                *filter(None, map(_field, bean["attributes"])),
                Field(PUBLIST, STRING, multiple=True),
                *(Field(parent, ASSET, multiple=True) for parent in parents),
            ]
            self._definitions[name] = Definition(type, subtype, {f.name: f for f in fields})
        return self._definitions[name]

    def _get(self, *parts: str) -> Bean:
        try:
            return self.session.get(rest(*parts))
        except Retry:
            raise
        except ItemError as fault:
            raise Stop(f"{fault} Check `sites`, `types` and the account's REST rights.") from None


def _field(bean: Bean) -> Field | None:
    name, count = bean["name"], bean.get("isMultiple", "")
    shape = STRING if name == "fwtags" else _SHAPES.get(bean["type"])
    if shape is None or name in AUTOMATIC:
        return None
    # The length of a flex attribute is not known to mean anything.
    limit = bean.get("dataLength") if shape == STRING and bean.get("isMetaData") else None
    multiple, required = count.startswith("MULTI"), bool(bean.get("isDataMandatory"))
    return Field(name, shape, multiple, "ORDERED" in count, required, limit or None)
