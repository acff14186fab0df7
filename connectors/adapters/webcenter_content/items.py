"""A content item's latest released revision, as a document."""

from collections.abc import Mapping
from datetime import UTC, datetime
from mimetypes import guess_extension, guess_type
from posixpath import splitext
from typing import Any, NamedTuple

from audit.errors import did_you_mean
from connectors.adapters.webcenter_content.access import acl_of
from connectors.adapters.webcenter_content.fields import Fields
from connectors.adapters.webcenter_content.services import Failed, Row, Services
from connectors.adapters.webcenter_content.settings import WEB
from connectors.description import Attribute, ItemType
from connectors.documents import permissions, vocabulary
from connectors.documents.vocabulary import CONTENT, DOCUMENT, FILE_NAME
from connectors.errors import ItemError, Stop
from connectors.item import Attachment, Item
from connectors.values import Value, fingerprint

_SHARED = {
    vocabulary.TITLE: "dDocTitle",
    vocabulary.DESCRIPTION: "xComments",
    vocabulary.MIME_TYPE: "dFormat",
    vocabulary.VERSION_LABEL: "dRevLabel",
    FILE_NAME: "dOriginalName",
}
_RENDITIONS = "renditions"
_BYTES = "application/octet-stream"


class Unreleased(ItemError):
    """The server knows no released revision of it."""


class _Rendition(NamedTuple):
    # What GET_FILE calls it.
    name: str
    media_type: str
    extension: str
    # Whatever tells that it was replaced.
    facts: Value = None


class Items:
    def __init__(self, services: Services, settings: Mapping[str, Any]) -> None:
        self.services, self.settings = services, settings
        self.fields = Fields(services.rows("GET_DOC_METADATA_INFO", "DocMetaDefinition"), settings)
        self._flag = settings["sync_field"]
        if self._flag and self._flag not in self.fields.custom:
            hint = did_you_mean(self._flag, self.fields.custom)
            raise Stop(f"sync_field: The server has no custom field {self._flag!r}. {hint}")

    def type(self) -> ItemType:
        texts = [*_SHARED, *(f"{name}_{FILE_NAME}" for name in self.settings["renditions"])]
        attributes = [
            *(Attribute(name, kind) for name, kind in self.fields.kinds.items()),
            *(Attribute(name, "text") for name in texts),
            Attribute(_RENDITIONS, "text", multiple=True),
            permissions.ATTRIBUTE,
        ]
        return ItemType(DOCUMENT, attributes)

    def is_unflagged(self, row: Row) -> bool:
        """A row of a search may lack the field, and then does not tell."""
        if self._flag not in row:
            return False
        return row[self._flag].strip().casefold() not in map(
            str.casefold, self.settings["sync_values"]
        )

    def fetch(self, name: str) -> Item | None:
        """In full, from the database and not the index. None if it is expired or not flagged."""
        try:
            rows = self.services.rows("DOC_INFO_LATESTRELEASE", "DOC_INFO", dDocName=name)
        except Failed as fault:
            if fault.code in self.settings["gone_codes"]:
                raise Unreleased(str(fault)) from None
            raise
        if not rows or (self._flag and self._flag not in rows[0]):
            raise ItemError("WebCenter Content left out its metadata.")
        if self.is_unflagged(row := rows[0]) or row.get("dStatus") == "EXPIRED":
            return None
        values = self.fields.typed(row)
        if values["dOutDate"] and values["dOutDate"] <= datetime.now(UTC):
            return None
        return self._item(row, values)

    def _item(self, row: Row, values: dict[str, Value]) -> Item:
        id, size, renditions = row["dDocName"], values["dFileSize"], self._renditions(row)
        values |= {shared: values.get(own) for shared, own in _SHARED.items()}
        values[_RENDITIONS] = [CONTENT, *renditions]
        values[permissions.ACL] = acl_of(row, self.settings["public_groups"])
        primary = self.services.file(row["dID"], "Primary", values["dFormat"] or _BYTES, size)
        attachments = [Attachment(CONTENT, primary, size)]
        stem = splitext(values[FILE_NAME] or id)[0]
        for name, each in renditions.items():
            values[f"{name}_{FILE_NAME}"] = stem + f"-{name}" * (name != WEB) + each.extension
            source = self.services.file(row["dID"], each.name, each.media_type)
            attachments.append(Attachment(name, source))
        return Item(
            id,
            DOCUMENT,
            id,
            fingerprint([values, [each.facts for each in renditions.values()]]),
            path=f"/{id}.{values['dExtension']}" if values["dExtension"] else f"/{id}",
            modified=values["dCreateDate"],
            creator=values["dDocAuthor"],
            attributes=values,
            size=size or 0,
            attachments=attachments,
        )

    def _renditions(self, row: Row) -> dict[str, _Rendition]:
        """Those of the settings that it has."""
        wanted, has = self.settings["renditions"], {}
        # Z marks a revision that has named renditions.
        if set(wanted) - {WEB} and "Z" in (row.get("dRendition1"), row.get("dRendition2")):
            asked = {"dID": row["dID"], "dDocName": row["dDocName"]}
            for each in self.services.rows("RENDITION_INFO", "manifest", **asked):
                name, kind = each["extRenditionName"], each.get("extRenditionFileType") or _BYTES
                has[name.casefold()] = _Rendition(name, kind, guess_extension(kind) or "", each)
        if extension := row.get("dWebExtension"):
            # The server's own kinds of page, such as hcsp, have no media type to hold it to.
            has[WEB] = _Rendition("Web", guess_type(f"a.{extension}")[0] or "", f".{extension}")
        return {name: has[name.casefold()] for name in wanted if name.casefold() in has}
