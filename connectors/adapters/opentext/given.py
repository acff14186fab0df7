"""What an item says of itself, before anything is asked of the server."""

from collections.abc import Mapping

from connectors.adapters.opentext import ladder, tree, vocabulary
from connectors.documents import vocabulary as shared
from connectors.errors import ItemError, Unsupported
from connectors.item import HIDDEN
from connectors.values import Value
from connectors.writing import Change

# The attribute under which an original holds the state of its node.
SAVED = "(node)"


class Given:
    """Attributes, whatever the case of their names. It remembers which ones were asked for."""

    def __init__(self, attributes: Mapping[str, Value]) -> None:
        self.attributes = attributes
        self._values = {name.casefold(): value for name, value in attributes.items()}
        self._used: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self._values

    def __getitem__(self, name: str) -> Value:
        self._used.add(name.casefold())
        return self._values.get(name.casefold())

    def many(self, name: str) -> list[str]:
        """An empty text keeps the place of a null."""
        several = value if isinstance(value := self[name], list) else [value] * (value is not None)
        return ["" if each is None else str(each) for each in several]

    def one(self, name: str) -> str:
        if len(several := self.many(name)) > 1:
            raise ItemError(f"{name}: It has {len(several)} values, and may have only one.")
        return several[0] if several else ""

    def suggest(self, values: Mapping[str, Value]) -> None:
        """For those attributes that have no value."""
        for name, value in values.items():
            if value not in (None, "") and self._values.get(name.casefold()) in (None, "", []):
                self._values[name.casefold()] = value

    def unused(self) -> list[str]:
        held = (name for name, value in self.attributes.items() if value not in (None, "", []))
        return [name for name in held if name.casefold() not in self._used]


def faults(attributes: Mapping[str, Value]) -> dict[str, str]:
    """By attribute, what no server could take."""
    given, found = Given(attributes), {}
    checks = {
        "acls": lambda: ladder.grants(given["ACLs"]),
        "versioncontrol": lambda: control(given),
    }
    for name, value in attributes.items():
        try:
            if name.casefold() in checks and value != HIDDEN:
                checks[name.casefold()]()
        except ItemError as fault:
            found[name] = str(fault)
    return found


def control(given: Given) -> str:
    if (value := given.one("VersionControl")) not in ("", *vocabulary.VERSION_CONTROLS):
        raise ItemError(f"{value!r} is not 0 (linear), 1 (minor) or 2 (major).")
    return value


def names_of(change: Change, from_opentext: bool) -> list[str]:
    """From the root down, as the item spells them."""
    item, given = change.item, Given(change.item.attributes)
    is_ruled = change.unshaped is not None
    if given["ParentFolder"] is not None:
        names = [*tree.split(given.one("ParentFolder")), item.name]
    elif not item.path:
        raise ItemError("The item has no path, so it has no place here. Give ParentFolder a rule.")
    elif from_opentext or SAVED in given or (is_ruled and "path" in given):
        names = tree.split(item.path) or [""]
    else:
        names = shared.split_path(item.path)
    if is_ruled and given.one("Name"):
        names[-1] = given.one("Name")
    if {".", ".."} & {*names}:
        raise ItemError(f"{tree.spell(names)!r} is not a path below the root folder.")
    return names


def kind_of(change: Change, from_opentext: bool) -> str:
    """One of the vocabulary's types. All physical items are PHYSICAL."""
    item, source = change.item, change.unshaped or change.item
    if item.type.startswith(vocabulary.PHYSICAL):
        return vocabulary.PHYSICAL
    if item.type in (vocabulary.COMPOUND, vocabulary.EMAIL):
        return item.type
    if item.type == vocabulary.AS_FOLDER or shared.is_folder(item, source):
        return shared.FOLDER
    if from_opentext and item.type in (vocabulary.SHORTCUT, vocabulary.URL):
        return item.type
    if source.type in ("symlink", "special") or (from_opentext and item.type == vocabulary.OTHER):
        raise Unsupported(
            f"Motion cannot make an item of the type {source.type} on Content Server."
        )
    return shared.DOCUMENT
