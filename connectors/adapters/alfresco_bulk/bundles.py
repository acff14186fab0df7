"""What a target holds of one item: its content or folder, its sidecar, and replaced versions."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count

from connectors import values
from connectors.adapters.alfresco_bulk import names, sidecars
from connectors.adapters.alfresco_bulk.files import Files
from connectors.adapters.alfresco_bulk.items import Group
from connectors.adapters.alfresco_bulk.properties import Properties
from connectors.adapters.alfresco_bulk.sidecars import Sidecar
from connectors.adapters.filesystem.folders import split
from connectors.adapters.filesystem.items import FILE
from connectors.documents.vocabulary import PREVIOUS_VERSION, version_id
from connectors.errors import ItemError
from connectors.item import Item, Reference

# A version that an update left behind stands for no item of the source, so it is the document's.
_REPLACED = "Versions that updates have replaced: "


def comment_for(replaced: Iterable[int]) -> str:
    numbers = " ".join(map(str, replaced))
    return numbers and _REPLACED + numbers


class Bundle:
    """In a target's id `path@n`, n is the number in the files' names. Raises ItemError."""

    def __init__(self, files: Files, id: str) -> None:
        self.disk, self.id = files, id
        self.owner, self.number = names.path_of(id)
        self.path, self.sidecar_path = names.files_of(self.owner, self.number)
        self.content, self.sidecar = files.at(self.path), files.at(self.sidecar_path)

    def version(self, number: int) -> "Bundle":
        return Bundle(self.disk, version_id(names.id_of(self.owner), number))

    @cached_property
    def metadata(self) -> Sidecar:
        with suppress(sidecars.BadSidecar):
            if self.sidecar and self.sidecar.type == FILE:
                return sidecars.load(self.sidecar)
        return Sidecar({})

    @cached_property
    def replaced(self) -> list[int]:
        listed = re.fullmatch(f"{_REPLACED}([0-9 ]+)", self.metadata.comment)
        return list(map(int, listed[1].split())) if listed and self.number is None else []

    def numbers(self, after: int = 0) -> Iterator[int]:
        """Those that the source's versions can have here."""
        return (number for number in count(after + 1) if number not in self.replaced)

    def first_unused(self) -> int | None:
        """For a document, the number that the source's next version would get."""
        if self.number is None:
            return next(number for number in self.numbers() if not self.version(number).content)
        return None

    @cached_property
    def files(self) -> list[Item]:
        """The content comes last."""
        earlier = [file for number in self.replaced for file in self.version(number).files]
        return [*earlier, *filter(None, (self.sidecar, self.content))]

    def item(self, properties: Properties) -> Item | None:
        """As a scan would give it, if it had no other versions."""
        if not self.content:
            return None
        folder = split(self.owner)[0]
        own = list(filter(None, (self.sidecar, self.content)))
        group = Group(self.owner, own, folder and f"/{folder}", lambda finding: None)
        try:
            [item] = group.items(properties)
        except ItemError as error:
            item = group.stand_in(error)
        item.id, item.attachments = self.id, []
        if self.number is not None:
            item.version_of = names.id_of(self.owner)
            if self.number > 1:
                previous = version_id(item.version_of, self.number - 1)
                item.references.append(Reference(PREVIOUS_VERSION, previous))
        if self.replaced:
            item.stamp = values.fingerprint([item.stamp, *(file.stamp for file in self.files)])
        return item

    def digest(self) -> str:
        return digest_of(self.digests(file.id for file in self.files))

    def digests(self, paths: Iterable[str]) -> dict[str, str]:
        found = {}
        for path, digest in self.disk.digests(list(paths)).items():
            if isinstance(digest, ItemError):
                raise digest
            found[path] = digest
        return found


def digest_of(digests: dict[str, str]) -> str:
    return values.fingerprint(digests)
