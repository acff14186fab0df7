"""Finding assets, and reading them as items."""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import datetime
from functools import partial
from hashlib import sha256
from typing import Any

from connectors.adapters.webcenter_sites import beans
from connectors.adapters.webcenter_sites.schema import (
    ASSET,
    ASSOCIATION,
    AUTOMATIC,
    BLOB,
    NAME,
    PARENT,
    Definition,
    Field,
    Schema,
)
from connectors.adapters.webcenter_sites.session import Bean, Session, rest
from connectors.adapters.webcenter_sites.settings import INDEX
from connectors.errors import Conflict, ItemError, Retry
from connectors.http import Rejected
from connectors.item import Attachment, Item
from connectors.spool import open_spool
from connectors.values import Value, fingerprint

_PAGE = 100
# The status of a deleted asset, which stays in the database.
_VOID = "VO"


class Assets:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings, self.prefix = settings, settings["name_prefix"]
        self.session = Session(settings)
        self.schema = Schema(self.session, settings)

    def path(self, site: str, id: str) -> str:
        type, _, number = id.partition(":")
        return rest("sites", site, "types", type, "assets", number)

    def sites_of(self, bean: Bean) -> list[str]:
        """Those of the connector's that have it."""
        return [site for site in self.settings["sites"] if site in bean["publist"]]

    def fetch(self, id: str) -> Bean | None:
        match, faults = beans.ASSET_ID.fullmatch(id), []
        for site in self.schema.sites_of(match[1]) if match else ():
            try:
                bean: Bean = {"attribute": []} | self.session.get(self.path(site, id))
            except Rejected as fault:
                faults += [fault] * (fault.status != 404)
                continue
            return bean if bean.get("status") != _VOID and self.sites_of(bean) else None
        if faults:
            raise faults[0]
        return None

    def unchanged(self, item: Item) -> Bean | None:
        """The asset that `find` gave as this item, unless it has gone. Raises Conflict."""
        bean = self.fetch(item.id)
        if bean and self.stamp(bean) != item.stamp:
            raise Conflict(f"{item.id} has just been changed on the target.")
        return bean

    def search(self, type: str, site: str, query: Mapping[str, object]) -> Iterator[str]:
        """Ids, each once. An index may also list what has gone, or is only like the query."""
        asked = {"searchengine": self.settings["search_engine"], "count": _PAGE, **query}
        path, start = rest("sites", site, "types", type, "search"), 0
        with closing(open_spool("CREATE TABLE seen (id PRIMARY KEY)")) as spool:
            while True:
                page = self.session.get(path, asked | {"startindex": start})
                ids = [hit["id"] for hit in page.get("assetinfo") or ()]
                mark = "INSERT OR IGNORE INTO seen VALUES (?)"
                new = [id for id in ids if spool.execute(mark, [id]).rowcount]
                if ids and not new:
                    raise Retry("The search of WebCenter Sites gave the same page twice.")
                yield from new
                start += len(ids)
                if not ids or start >= int(page.get("total", start + 1)):
                    return

    def listing(self, type: str, prefix: str) -> Iterator[tuple[str, Bean | ItemError]]:
        """Each asset of a type that has the prefix, once, whatever sites share it."""
        query = {"sortfield:createddate:asc": ""}
        query |= {"field:name:startswith": prefix} if prefix else {}
        with closing(open_spool("CREATE TABLE seen (id PRIMARY KEY)")) as spool:
            for site in self.schema.sites_of(type):
                for id in self.search(type, site, query):
                    if spool.execute("INSERT OR IGNORE INTO seen VALUES (?)", [id]).rowcount:
                        yield from self.look(id, prefix)

    def look(self, id: str, prefix: str) -> Iterator[tuple[str, Bean | ItemError]]:
        try:
            if (bean := self.fetch(id)) and bean[NAME].startswith(prefix):
                yield id, bean
        except Rejected as fault:
            yield id, fault

    def key_field(self, definition: Definition) -> Field:
        name = self.settings["key_field"]
        field = definition.field(name)
        if field is None or field.multiple or field.shape == BLOB:
            raise ItemError(f"key_field: {definition.name} has no single value called {name!r}.")
        return field

    def keyed(self, definition: Definition, key: Value) -> list[str]:
        """The ids of the assets of this type and subtype that have the key."""
        field, type = self.key_field(definition), definition.type
        query = {f"field:{field.name}:equals": key}
        # The database's search is not known to reach flex attributes.
        query |= {"searchengine": INDEX} if field.name != NAME else {}
        ids = {id for site in self.schema.sites_of(type) for id in self.search(type, site, query)}
        return [
            bean["id"]
            for bean in filter(None, map(self.fetch, sorted(ids)))
            if self.schema.of(bean) == definition and beans.get(bean, field) == [key]
        ]

    def bytes_of(self, blob: Bean) -> bytes:
        if blob.get("filedata") is not None:
            return b64decode(blob["filedata"])
        if not self.session.http.owns(blob.get("href", "")):
            raise ItemError(f"Sites gives the blob {blob.get('filename')} at no address of `url`.")
        return self.session.fetch(blob["href"]).content

    def inline(self, bean: Bean) -> None:
        """A blob that went back as only its address would be lost."""
        for _, blob in beans.blobs(bean):
            if blob.get("filedata") is None:
                blob["filedata"] = b64encode(self.bytes_of(blob)).decode()
            blob.pop("href", None)

    def stamp(self, bean: Bean) -> str:
        return fingerprint([bean.get("updateddate"), _content(bean)])

    def digest(self, bean: Bean) -> str:
        blobs = {name: sha256(self.bytes_of(blob)).hexdigest() for name, blob in beans.blobs(bean)}
        return fingerprint([_content(bean), blobs])

    def item(self, bean: Bean) -> Item:
        """It holds no blob: its attachments fetch the asset again."""
        definition, stamp = self.schema.of(bean), self.stamp(bean)
        attributes: dict[str, Value] = {}
        pointing = {ASSOCIATION}
        for field in definition.fields.values():
            name, held = field.name, beans.get(bean, field)
            if field.shape == ASSET:
                pointing.add(name)
            elif name != NAME:
                if field.shape == BLOB:
                    name, held = field.file_name, [blob.get("filename") for blob in held]
                values = [beans.read(field, each) for each in held]
                attributes[name] = values if field.multiple else values[0] if values else None
        created, modified = (bean.get(name) for name in ("createddate", "updateddate"))
        return Item(
            bean["id"],
            definition.name,
            bean[NAME].removeprefix(self.prefix),
            stamp,
            modified=datetime.fromisoformat(modified) if modified else None,
            created=datetime.fromisoformat(created) if created else None,
            modifier=bean.get("updatedby"),
            creator=bean.get("createdby"),
            approval_status=bean.get("status"),
            attributes=attributes,
            references=[
                each
                for each in beans.references(bean)
                if each.type in pointing or each.type.startswith(PARENT)
            ],
            attachments=[
                Attachment(name, partial(self._blob, bean["id"], stamp, name))
                for name, _ in beans.blobs(bean)
            ],
        )

    def _blob(self, id: str, stamp: str, name: str) -> Iterator[bytes]:
        bean = self.fetch(id)
        if bean is None or self.stamp(bean) != stamp:
            raise Retry(f"{id} changed while it was read.")
        yield self.bytes_of(dict(beans.blobs(bean))[name])


def _content(bean: Bean) -> Value:
    """What people set, without the bytes of blobs."""
    attributes = {
        each["name"]: data
        for each in bean["attribute"]
        if each["name"] not in AUTOMATIC
        and (
            data := {
                key: value
                for key, value in (each.get("data") or {}).items()
                if not key.startswith(BLOB) and value not in (None, "", [])
            }
        )
    }
    return [
        [bean.get(name) or "" for name in (NAME, "description", "subtype")],
        sorted(bean["publist"]),
        attributes,
        {name: blob.get("filename") for name, blob in beans.blobs(bean)},
        sorted([list(each) for each in beans.references(bean) if each.type not in AUTOMATIC]),
    ]
