"""The repository's object types, and which of their properties are an item's attributes."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from connectors.adapters.cmis.browser import ALFRESCO, NUXEO, Browser, Json
from connectors.adapters.cmis.values import KINDS, read_value
from connectors.description import Attribute, Description, ItemType, ReferenceType
from connectors.documents import permissions, vocabulary
from connectors.documents.vocabulary import DESCRIPTION, DOCUMENT, FOLDER, TITLE
from connectors.values import Value

BASES = {DOCUMENT: "cmis:document", FOLDER: "cmis:folder"}
RELATIONSHIP, SECONDARY = "cmis:relationship", "cmis:secondary"
NAME, TYPE, ASPECTS = "cmis:name", "cmis:objectTypeId", "cmis:secondaryObjectTypeIds"
# The reference from a document to each further folder that it is in.
ALSO_IN = "also_in"
# By attribute, the properties that have a name in the shared vocabulary.
PROPERTIES = {TITLE: "cm:title", DESCRIPTION: "cmis:description"}
_ATTRIBUTES = {id: name for name, id in PROPERTIES.items()}
# These repeat a property of CMIS itself.
_TWINS = {
    ALFRESCO: {"cm:description"},
    NUXEO: {f"dc:{n}" for n in ("title", "description", "created", "creator", "modified")}
    | {"dc:lastContributor", "dc:contributors", "nuxeo:isCheckedIn"},
}
# Alfresco's bookkeeping comes and goes by itself, and would do harm in another repository.
_BOOKKEEPING = ("P:sys:", "P:rn:", "P:cm:thumbnail", "P:cm:checkedOut", "P:cm:lockable")


class Schema:
    def __init__(self, browser: Browser) -> None:
        self.product = browser.product
        tree = browser.get("typeDescendants", depth=-1, includePropertyDefinitions=True)
        self.types: dict[str, Json] = {kind["id"]: kind for kind in _flattened(tree)}
        self.relationships = self.based_on(RELATIONSHIP)
        self.aspects = [id for id in self.based_on(SECONDARY) if not id.startswith(_BOOKKEEPING)]

    def based_on(self, base: str) -> list[str]:
        return [id for id, kind in self.types.items() if kind["baseId"] == base]

    def own(self, type: str) -> dict[str, Json]:
        """The definitions of a type's properties, but for those that CMIS gives every object."""
        return self._own.get(type, {})

    @cached_property
    def _own(self) -> dict[str, dict[str, Json]]:
        twins = _TWINS.get(self.product, ())
        return {
            type: {
                id: definition
                for id, definition in kind.get("propertyDefinitions", {}).items()
                if id in _ATTRIBUTES or not (id.startswith("cmis:") or id in twins)
            }
            for type, kind in self.types.items()
        }

    @cached_property
    def holders(self) -> dict[str, list[str]]:
        """By property, the secondary types that have it, those that define it first."""
        found: dict[str, list[str]] = {}
        for aspect in self.aspects:
            for id, definition in self.own(aspect).items():
                held = found.setdefault(id, [])
                held.insert(len(held) if definition.get("inherited") else 0, aspect)
        return found

    def aspects_of(self, properties: Json) -> list[str]:
        return sorted({*(properties.get(ASPECTS) or ())}.intersection(self.aspects))

    def definitions_of(self, properties: Json) -> dict[str, Json]:
        types = [*self.aspects_of(properties), properties[TYPE]]
        return {id: definition for type in types for id, definition in self.own(type).items()}

    def values_of(self, properties: Json, *, settable: bool = False) -> dict[str, Value]:
        """By property, those that are set."""
        return {
            id: value
            for id, definition in self.definitions_of(properties).items()
            if (value := read_value(definition, properties.get(id))) is not None
            and not (settable and definition["updatability"] == "readonly")
        }

    def attributes_of(self, properties: Json) -> dict[str, Value]:
        found = {_ATTRIBUTES.get(id, id): v for id, v in self.values_of(properties).items()}
        aspects = self.aspects_of(properties)
        return found | {TYPE: properties[TYPE]} | ({ASPECTS: aspects} if aspects else {})

    def describe(self) -> Description:
        """Items are folders and documents. The types after these two are for rules to aim at."""
        common = [Attribute(TYPE, "text"), Attribute(ASPECTS, "text", True), permissions.ATTRIBUTE]
        shared = {FOLDER: vocabulary.FOLDER_ATTRIBUTES, DOCUMENT: vocabulary.DOCUMENT_ATTRIBUTES}
        general, special = [], []
        for name, base in BASES.items():
            types, standard = self.based_on(base), [*shared[name], *common]
            every = {id: d for type in (*self.aspects, *types) for id, d in self.own(type).items()}
            attributes = [*standard, *_described(every, demanding=False)]
            general.append(ItemType(name, attributes, container=name == FOLDER))
            special += [
                ItemType(type, [*standard, *_described(self.own(type))], name == FOLDER)
                for type in types
                if type != base and self.types[type].get("creatable")
            ]
        special += [ItemType(aspect, _described(self.own(aspect))) for aspect in self.aspects]
        references = [ReferenceType(name) for name in (ALSO_IN, *self.relationships)]
        return Description(
            [*general, *special], [*vocabulary.REFERENCE_TYPES, *references], {"system": "cmis"}
        )


def _flattened(tree: Json) -> Iterator[Json]:
    for branch in tree or ():
        yield branch["type"]
        yield from _flattened(branch.get("children"))


def _described(definitions: Mapping[str, Json], *, demanding: bool = True) -> list[Attribute]:
    return [
        Attribute(
            id,
            KINDS.get(definition["propertyType"], "text"),
            definition["cardinality"] == "multi",
            required=demanding and _must_be_given(definition),
            max_length=_positive(definition.get("maxLength")) if demanding else None,
            allowed=_choices(definition) if demanding and not definition.get("openChoice") else [],
        )
        for id, definition in sorted(definitions.items())
        if id not in _ATTRIBUTES
    ]


def _must_be_given(definition: Json) -> bool:
    is_open = definition["updatability"] != "readonly" and definition.get("defaultValue") is None
    return bool(definition.get("required")) and is_open


def _positive(number: int | None) -> int | None:
    return number if number and number > 0 else None


def _choices(parent: Json) -> list[str]:
    found = []
    for choice in parent.get("choice") or ():
        value = choice.get("value")
        found += [str(v) for v in (value if isinstance(value, list) else [value]) if v is not None]
        found += _choices(choice)
    return found
