"""An item as the layout would hold it: its place, its sidecar's entries, and what is left out."""

import os
import re
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from typing import Self

from connectors.adapters.alfresco_bulk.names import role_of
from connectors.adapters.alfresco_bulk.properties import ASPECTS, FIELDS, NAME, RENAMED, TYPE
from connectors.adapters.filesystem.reshaped import OWN
from connectors.documents import access, vocabulary
from connectors.documents.permissions import ACL
from connectors.documents.vocabulary import FILE_NAME, MIME_TYPE, VERSION_LABEL, VERSION_MAJOR
from connectors.errors import ItemError
from connectors.item import Item
from connectors.values import Value
from connectors.writing import Change, Transfer

# What Alfresco's `cm:name` refuses. Its importer skips such a file.
_INVALID = re.compile(r'["*\\><?:|\x00-\x1f\ud800-\udfff]|[. ]\Z')
# Of a file system's 255, the rest is for the ending of a numbered sidecar.
_LONGEST = 220
_KEYS = {name: key for key, name in RENAMED.items()} | {
    key: f"metadata_{key}" for key in ("type", "separator")
}
NOT_PROPERTIES = {ACL, MIME_TYPE, FILE_NAME, VERSION_LABEL, VERSION_MAJOR}
OF_FILES = {*OWN, "extension", "size"}


def path_for(change: Change) -> str:
    """Below the root. `cm:name` gives a document back a name that its file cannot have."""
    *folders, name = vocabulary.split_path(change.item.path)
    for each in (*folders, name):
        if _INVALID.search(each):
            raise ItemError(
                f"Alfresco does not take the name {each!r}. Give `path` a rule that leaves no "
                'control character, none of " * \\ > < ? : | and no closing dot or space.'
            )
        if len(os.fsencode(each)) > _LONGEST:
            raise ItemError(f"{each!r} is over {_LONGEST} bytes long. Give `path` a rule.")
    if vocabulary.is_folder(change.item, change.unshaped):
        folders.append(name)
    elif role_of(name).owner != name:
        name += "_"
    if odd := next((each for each in folders if role_of(each).owner != each), None):
        raise ItemError(
            f"Alfresco would take the folder {odd!r} for a version or a sidecar. "
            "Give `path` a rule."
        )
    return "/".join([*vocabulary.split_path(change.item.path)[:-1], name])


@dataclass
class Draft:
    texts: dict[str, str] = field(default_factory=dict)
    altered: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, change: Change, file_name: str, transfer: Transfer) -> Self:
        """Raises ItemError for what Alfresco would import wrongly."""
        item, from_files, draft = change.item, access.is_of_files(transfer.source), cls()
        if access.is_closed(change, transfer):
            left = " Its earlier copy is still there, and Alfresco would not restrict it."
            raise ItemError(
                "It is restricted at the source, and this layout cannot tell Alfresco so. "
                + access.REMEDY
                + left * bool(change.existing)
            )
        left_out = NOT_PROPERTIES | OF_FILES if from_files else NOT_PROPERTIES
        given = {key: getattr(item, name) for key, name in FIELDS.items() if key != NAME}
        if vocabulary.is_folder(item, change.unshaped):
            # It moves with the folder's contents. The folder itself gets it, at the end.
            del given["cm:modified"]
        else:
            draft._review_document(item)
        if (name := vocabulary.split_path(item.path)[-1]) != file_name or name != name.strip():
            given[NAME] = name
        named: dict[str, Value] = {TYPE: item.type if ":" in item.type else None}
        named |= item.attributes
        if item.categories:
            own = named.get(ASPECTS) or []
            named[ASPECTS] = [*(own if isinstance(own, list) else [own]), *item.categories]
        for name, value in named.items():
            if name not in left_out and value is not None:
                given[_KEYS.get(name, name)] = value
        for key, value in given.items():
            if value is not None and value != []:
                draft.texts[key] = draft._spell(key, value)
        return draft

    def _review_document(self, item: Item) -> None:
        if item.attributes.get(VERSION_MAJOR) is False:
            self.altered.append("Alfresco will import this minor version as a major one.")
        others = [each.name for each in vocabulary.renditions_of(item)]
        if others := others + ["its body"] * bool(item.body and item.attachments):
            self.altered.append(f"The layout has no place for {', '.join(others)}.")

    def _spell(self, key: str, value: Value) -> str:
        if not isinstance(value, list):
            return self._spell_one(key, value)
        texts = [self._spell_one(key, each) for each in value]
        if any("," in text for text in texts):
            raise ItemError(
                f"A value of {key} holds a comma, at which Alfresco would split it. "
                "Replace the comma with a rule."
            )
        return ",".join(texts)

    def _spell_one(self, key: str, value: Value) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, datetime):
            if value.microsecond % 1000 and key not in FIELDS:
                self.altered.append(f"{key} is cut to milliseconds.")
            return value.isoformat(timespec="milliseconds")
        if isinstance(value, date | time):
            return value.isoformat()
        if isinstance(value, Decimal):
            return format(value, "f")
        if value is None or isinstance(value, bytes | dict | list):
            raise ItemError(f"A value of {key} is no text, number or time. Give it a rule.")
        return str(value)
