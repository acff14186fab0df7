"""What an item is to be in the repository: its type, its secondary types and its properties."""

from collections.abc import Collection, Iterable

from connectors.adapters.cmis import forms, values
from connectors.adapters.cmis.browser import Json
from connectors.adapters.cmis.schema import ASPECTS, BASES, NAME, PROPERTIES, TYPE, Schema
from connectors.adapters.filesystem.reshaped import OWN
from connectors.documents import vocabulary
from connectors.documents.permissions import ACL
from connectors.documents.vocabulary import DESCRIPTION, DOCUMENT, FOLDER
from connectors.errors import ItemError, Unsupported
from connectors.values import Value
from connectors.writing import Change, Transfer

# The attribute in which an original keeps the entries that were set on it directly.
OWN_ACES = "cmis:directAces"
# And the one in which it keeps the ids of the versions that its document had.
HISTORY = "cmis:versionIds"
# Alfresco's own names, as its bulk import layout has them.
_ALFRESCO_TYPE, _ALFRESCO_ASPECTS = "alfresco_type", "aspects"
_ALFRESCO_BASES = {"cm:content": BASES[DOCUMENT], "cm:folder": BASES[FOLDER]}
_IMPLIED_ASPECTS = ("cm:versionable", "cm:auditable")
_RENAMED = PROPERTIES | {"cm:description": PROPERTIES[DESCRIPTION]}
# These arrive in another way, or only describe a file on its disk.
_NO_PROPERTIES = {
    *(each.name for each in vocabulary.DOCUMENT_ATTRIBUTES if each.name not in PROPERTIES),
    *(ACL, OWN_ACES, TYPE, ASPECTS, _ALFRESCO_TYPE, _ALFRESCO_ASPECTS, "cm:versionType"),
    *(*OWN, "extension", "size"),
}
_COLUMNS = {"cmis:creationDate": "created", "cmis:createdBy": "creator"}


def is_folder(change: Change, schema: Schema) -> bool:
    kind = schema.types.get(change.item.type, {})
    return vocabulary.is_folder(change.item, change.unshaped) or kind.get("baseId") == BASES[FOLDER]


def require_holdable(change: Change) -> None:
    source = change.unshaped or change.item
    if source.type in ("symlink", "special") and "mode" in source.attributes:
        raise Unsupported("A repository cannot hold a symbolic link, a pipe or a device.")


class Draft:
    def __init__(self, change: Change, schema: Schema, transfer: Transfer | None) -> None:
        """Without a `transfer`, the item is an original. Raises ItemError."""
        self.change, self.schema, self.transfer = change, schema, transfer
        self.item = change.item
        self.is_folder = is_folder(change, schema)
        # What the repository has no place for.
        self.left_out: list[str] = []
        self.type = self._type()
        self.aspects = self._aspects()
        self.values: dict[str, Value] = {}
        self.definitions: dict[str, Json] = {}
        for name, value in self.item.attributes.items():
            self._take(name, value)

    def _type(self) -> str:
        item, source, types = self.item, self.change.unshaped, self.schema.types
        base = BASES[FOLDER if self.is_folder else DOCUMENT]
        if types.get(item.type, {}).get("baseId") == base:
            return item.type
        if source and item.type not in (source.type, *BASES):
            raise ItemError(f"The repository has no type {item.type} that is based on {base}.")
        given = item.attributes.get(TYPE) or item.attributes.get(_ALFRESCO_TYPE)
        if not given and source:
            given = source.attributes.get(TYPE)
        name = str(given or base)
        for id in (_ALFRESCO_BASES.get(name, name), f"{'F' if self.is_folder else 'D'}:{name}"):
            if types.get(id, {}).get("baseId") == base and types[id].get("creatable"):
                return id
        self.left_out.append(f"the type {name}")
        return base

    def _aspects(self) -> list[str]:
        item, found = self.item, []
        given = [item.categories, *map(item.attributes.get, (ASPECTS, _ALFRESCO_ASPECTS))]
        for name in (
            n for each in given for n in (each if isinstance(each, list) else [each]) if n
        ):
            if id := next((i for i in (name, f"P:{name}") if i in self.schema.aspects), None):
                found.append(id)
            elif name not in _IMPLIED_ASPECTS:
                self.left_out.append(f"the secondary type {name}")
        return list(dict.fromkeys(found))

    def _take(self, name: str, value: Value) -> None:
        id, schema = _RENAMED.get(name, name), self.schema
        if name in _NO_PROPERTIES or name.casefold() == ACL:
            return
        holders = (self.type, *self.aspects, *schema.holders.get(id, ()))
        holder = next((each for each in holders if id in schema.own(each)), None)
        definition = schema.own(holder)[id] if holder else None
        if not (holder and definition) or definition["updatability"] == "readonly":
            if value not in (None, "", []) and self.transfer:
                self.left_out.append(f"{name} (read-only)" if definition else name)
            return
        self.values[id], self.definitions[id] = values.fit(definition, value), definition
        if holder not in (self.type, *self.aspects) and self.values[id] is not None:
            self.aspects.append(holder)

    def for_creation(self, name: str) -> forms.Fields:
        given = {id: value for id, value in self.values.items() if value is not None}
        known = self.schema.types[self.type].get("propertyDefinitions", {})
        for id, field in _COLUMNS.items():
            is_settable = known.get(id, {}).get("updatability") in ("readwrite", "oncreate")
            if is_settable and (value := getattr(self.item, field)):
                given[id] = value
        aspects = {ASPECTS: self.aspects} if self.aspects else {}
        return _fields({NAME: name, TYPE: self.type} | aspects | given)

    def for_update(self, held: Json, *, checking_in: bool = False) -> forms.Fields:
        """Just what differs from the properties that are held. Empty if nothing does."""
        allowed = ("readwrite", "whencheckedout") if checking_in else ("readwrite",)
        aspects = list(dict.fromkeys([*(held.get(ASPECTS) or ()), *self.aspects]))
        if not self.transfer:
            later = {*self.schema.aspects_of(held)}.difference(self.aspects)
            aspects = [each for each in aspects if each not in later]
        known = self.schema.definitions_of(held | {ASPECTS: aspects})
        given = {
            id: self.values.get(id)
            for id in self._differing(held, self._unset(held))
            if known.get(id, {}).get("updatability") in allowed
        }
        if aspects and (given or {*aspects} != {*(held.get(ASPECTS) or ())}):
            # The list is sent whole, and tells the server which properties there are.
            given = {ASPECTS: aspects} | given
        return _fields(given)

    def differences(self, held: Json) -> list[str]:
        found = ["type"] * (held[TYPE] != self.type)
        found += sorted({*self.aspects}.difference(held.get(ASPECTS) or ()))
        return found + self._differing(held, ())

    def finer_than_kept(self, held: Json) -> list[str]:
        now = self.schema.values_of(held)
        return [
            id for id, v in self.values.items() if now.get(id) != v and values.same(now.get(id), v)
        ]

    def _differing(self, held: Json, unset: Iterable[str]) -> list[str]:
        now, wanted = self.schema.values_of(held), dict.fromkeys(unset) | self.values
        return [id for id, value in wanted.items() if not values.same(now.get(id), value)]

    def _unset(self, held: Json) -> Collection[str]:
        """What the source could have and does not, so that no version keeps an earlier one's."""
        if not self.transfer:
            return self.schema.values_of(held, settable=True)
        if self.change.unshaped:
            return ()
        kinds = (kind for kind in self.transfer.source.item_types if kind.name == self.item.type)
        names = [*(each.name for kind in kinds for each in kind.attributes), *self.change.retired]
        return [_RENAMED.get(name, name) for name in names]


def _fields(given: dict[str, Value]) -> forms.Fields:
    return forms.properties({id: values.spell(value) for id, value in given.items()})
