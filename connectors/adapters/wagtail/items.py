"""Wagtail's pages, media and snippets as items."""

from posixpath import basename
from urllib.parse import unquote, urlsplit

from connectors.adapters.wagtail import fields
from connectors.adapters.wagtail.api import Api, Document
from connectors.adapters.wagtail.schema import DOCUMENT, DRAFT, PAGE, Model, Schema, path_of, split
from connectors.adapters.wagtail.shapes import LIST
from connectors.adapters.wagtail.site import Site, origin_of
from connectors.documents.narrowing import website_digest
from connectors.errors import Away, ItemError, Retry, Stop
from connectors.http import Rejected
from connectors.item import Attachment, Item, Reference
from connectors.values import Value, dumps, fingerprint

# An item's `approval_status`. A private one is published, but not for every visitor. The API
# does not say whether a snippet is published, unless its model lists `live`.
LIVE, PRIVATE, UNPUBLISHED, UNKNOWN = "live", "private", "draft", "unknown"
CONTENT = "content"


class Items:
    def __init__(self, api: Api, schema: Schema, site: Site) -> None:
        self.api, self.schema, self.site = api, schema, site
        # By collection, whether visitors see what is in it.
        self.is_open: dict[int, bool] = {}

    def fetch(self, id: str, listed: Document | None = None) -> Item | None:
        """`listed` is its row in a listing."""
        kind, number = split(id)
        if kind not in self.schema.kinds or not number:
            return None
        if kind == PAGE:
            return self._page(number)
        if (document := listed or self.api.find(path_of(kind, number))) is None:
            return None
        model = self.schema.models[kind]
        return self._medium(model, document) if model.is_medium else self._snippet(model, document)

    def values(self, item: Item) -> dict[str, Value]:
        """Its fields, with those that it holds as references."""
        model = self.schema.models[item.type]
        found = {name: value for name, value in item.attributes.items() if name in model.fields}
        for name, shape in model.keys.items():
            numbers = [split(to)[1] for type, to in item.references if type == name]
            found[name] = fields.key_value(shape, numbers)
        return found

    def digest(self, item: Item, checksum: str = "") -> str:
        """Of what a write can set, so that computed fields cause no conflict."""
        model, status = self.schema.models[item.type], item.approval_status
        held, draft = self.values(item), item.attributes.get(DRAFT, {})
        parts = [fields.payload(model.fields, each) for each in (held, draft)]
        # An unpublished page shows its latest draft, and a file is hidden by its collection.
        latest = {
            name: value
            for name, value in (held | draft).items()
            if not (model.is_medium and name == "collection")
        }
        content = [item.type, parent_of(item), fields.payload(model.fields, latest)]
        is_shown = status != (PRIVATE if model.is_medium else UNPUBLISHED)
        # A private document's file cannot be read, and no update changes a file.
        return website_digest(content, [status, parts, checksum], is_shown=is_shown)

    def content(self, item: Item) -> Attachment | None:
        """A medium's original, unless it is locked."""
        if is_locked(item):
            return None
        url = next(iter(item.addresses or {}), "")
        if item.type == DOCUMENT or origin_of(url) == origin_of(self.site.url):
            return Attachment(CONTENT, self.api.visitor.download(urlsplit(url).path))
        if not self.api.media.owns(url):
            host = urlsplit(url).netloc
            raise ItemError(f"Its file is on {host}. To fetch it there, set `media_url`.")
        # A bucket's URL is signed, and only for a while.
        signed = self.api.get(path_of(*split(item.id)))["meta"]["download_url"]
        return Attachment(CONTENT, self.api.media.download(signed))

    def _page(self, number: int) -> Item | None:
        path = path_of(PAGE, number)
        # Not even a superuser may ask for the root's draft.
        draft = self.api.find(path, version="live" if number == self.site.root else "draft")
        if draft is None:
            return None
        status, live = self._standing(path, draft["meta"])
        document = live or draft
        meta = document["meta"]
        if (model := self.schema.models.get(meta["type"])) is None:
            raise ItemError(f"The schema does not have its type, {meta['type']}.")
        item = self._item(model, document, draft, status)
        if meta["parent"]:
            item.references.insert(0, Reference("parent", f"{PAGE}:{meta['parent']['id']}"))
        if meta["alias_of"]:
            item.attributes["alias_of"] = f"{PAGE}:{meta['alias_of']['id']}"
        if url := meta["html_url"]:
            item.addresses = {self.site.public(url): "page"}
            item.path = unquote(urlsplit(url).path).rstrip("/") or "/"
        item.created = item.attributes["first_published_at"]
        item.locale, item.system = meta["locale"], not meta["parent"]
        return _stamped(item)

    def _standing(self, path: str, meta: Document) -> tuple[str, Document | None]:
        """No field says whether a page is live or restricted, so ask as a visitor."""
        if url := meta["html_url"]:
            site = "{}:{}".format(*origin_of(url))
            if live := self.api.find(path, as_visitor=True, site=site):
                return LIVE, live
        if not url and meta["first_published_at"]:
            # It is outside every site, so no visitor can tell.
            return UNKNOWN, self.api.find(path)
        if meta["first_published_at"] and (stored := self.api.find(path)):
            url = stored["meta"]["html_url"]
            if not self.site.has(url) or self._is_served(url):
                return PRIVATE, stored
        return UNPUBLISHED, None

    def _is_served(self, url: str) -> bool:
        """A restricted page asks for a password or a login, and an unpublished one is not found."""
        try:
            reply = self.api.visitor.request("HEAD", urlsplit(url).path)
        except Rejected as refusal:
            return refusal.status != 404
        except Away:
            raise
        except Stop:
            return True
        # Wagtail also redirects from the addresses that pages used to have.
        return reply.url.path == unquote(urlsplit(url).path) or "next" in reply.url.params

    def _medium(self, model: Model, document: Document) -> Item:
        collection = document["collection"]["id"]
        if collection not in self.is_open:
            path = path_of(model.kind, document["id"])
            is_open = self.api.find(path, as_visitor=True) is not None
            if not is_open and self.api.find(path) is None:
                raise Retry("It was removed while it was read.")
            self.is_open[collection] = is_open
        url = urlsplit(document["meta"]["download_url"] or "")._replace(query="")
        document = document | {"filename": unquote(basename(url.path))}
        item = self._item(model, document, document, LIVE if self.is_open[collection] else PRIVATE)
        # This site serves its documents, whichever host the API names.
        item.addresses = {
            self.site.public(url.path if model.kind == DOCUMENT else url.geturl()): "file"
        }
        item.whole = False
        return _stamped(item)

    def _snippet(self, model: Model, document: Document) -> Item | None:
        if not model.has_drafts:
            return _stamped(self._item(model, document, document, None))
        if (draft := self.api.find(path_of(model.kind, document["id"]), version="draft")) is None:
            return None
        status = {True: LIVE, False: UNPUBLISHED, None: UNKNOWN}[document.get("live")]
        return _stamped(
            self._item(model, draft if status == UNPUBLISHED else document, draft, status)
        )

    def _item(self, model: Model, document: Document, draft: Document, status: str | None) -> Item:
        values, latest = _values(model, document), _values(model, draft)
        # What is computed may differ in any case.
        edited = fields.differences(model.fields, latest, values)
        if newer := {
            name: latest[name]
            for name in edited
            if model.fields[name].kind != "any" and name != "live"
        }:
            values[DRAFT] = newer
        references = []
        for name, shape in model.keys.items():
            held = values.pop(name)
            numbers = held if shape.kind == LIST else [held]
            references += [Reference(name, f"{shape.each.to}:{n}") for n in numbers if n]
        id = f"{model.kind}:{document['id']}"
        texts = (values[name] for name, shape in model.fields.items() if shape.kind == "text")
        return Item(
            id,
            model.name,
            values.get("title") or next(filter(None, texts), id)[:200],
            stamp="",
            approval_status=status,
            attributes=values,
            references=references,
            size=len(dumps(values)),
            whole=True,
        )


def is_locked(item: Item) -> bool:
    """Only a session can fetch a private document, and no token."""
    return item.type == DOCUMENT and item.approval_status == PRIVATE


def parent_of(item: Item) -> str | None:
    return next((to for type, to in item.references if type == "parent"), None)


def _values(model: Model, document: Document) -> dict[str, Value]:
    flat = document["meta"] | document
    return {name: fields.read(shape, flat.get(name)) for name, shape in model.fields.items()}


def _stamped(item: Item) -> Item:
    item.stamp = fingerprint([item.type, item.approval_status, item.attributes, item.references])
    return item
