"""Wagtail as a source."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from connectors.adapter import Adapter
from connectors.adapters.wagtail.api import Api
from connectors.adapters.wagtail.items import Items
from connectors.adapters.wagtail.schema import PAGE, Schema, path_of
from connectors.adapters.wagtail.settings import WagtailSettings
from connectors.adapters.wagtail.shapes import UNSURE
from connectors.adapters.wagtail.site import Site
from connectors.description import Description, Store
from connectors.errors import ItemError, Stop
from connectors.http import Rejected
from connectors.item import Item, Unseen


class WagtailSource(Adapter):
    Settings = WagtailSettings

    @cached_property
    def api(self) -> Api:
        return Api(self.settings)

    @cached_property
    def items(self) -> Items:
        return self._open(afresh=False)

    def _open(self, *, afresh: bool) -> Items:
        try:
            schema = Schema(self.api.schemas(afresh=afresh), self.settings["blocks"])
            return Items(self.api, schema, Site(self.api))
        except Rejected as refusal:
            raise Stop(f"{refusal} Check `url` and `api_path`, and that API v3 is on.") from None

    def check(self) -> str:
        try:
            self.items = self._open(afresh=True)
            types = len(self.items.schema.models)
            return f"Wagtail at {self.api.url}, as {self._user['username']}, with {types} types."
        except ItemError as fault:
            raise Stop(str(fault)) from None

    @cached_property
    def _user(self) -> dict[str, object]:
        reply = self.api.get("whoami/")
        return dict(reply["user"], groups=sorted(reply["groups"]))

    def describe(self) -> Description:
        schema, site = self.items.schema, self.items.site
        return Description(
            schema.item_types(),
            schema.reference_types(),
            {"system": "wagtail", "root": f"{PAGE}:{site.root}", "home": f"{PAGE}:{site.home}"},
            sites=list(dict.fromkeys([site.url, self.api.url])),
        )

    def store(self) -> Store:
        kinds, user = sorted(self.items.schema.kinds), self._user
        rights = "superuser" if user["is_superuser"] else f"{user['id']} {user['groups']}"
        # The API shows nothing that tells one installation from the next.
        return Store(self.api.url, "wagtail", f"{rights} {kinds}")

    def scan(self) -> Iterator[Item | Unseen]:
        self.items.is_open.clear()
        for kind in self.items.schema.kinds:
            try:
                yield from self.scan_kind(kind)
            except Rejected as refusal:
                yield Unseen(f"{kind}:", str(refusal), prefix=True)

    def scan_kind(self, kind: str) -> Iterator[Item | Unseen]:
        for row in self.api.listing(path_of(kind)):
            id = f"{kind}:{row['id']}"
            try:
                if item := self.items.fetch(id, row):
                    yield item
            except ItemError as fault:
                yield Unseen(id, str(fault))

    def remarks(self) -> list[str]:
        schema = self.items.schema
        unsure = [
            path
            for model in schema.models.values()
            for name, shape in model.fields.items()
            for path, leaf in shape.leaves(f"{model.name}.{name}")
            if leaf.kind == UNSURE
        ]
        found = [
            f"{label} is left out: its key is not a whole number called id."
            for label in schema.left_out
        ]
        if unsure:
            found.append(
                f"These blocks hold a number or an id: {', '.join(unsure)}. Say which in the "
                "connector's `blocks`, or what they name does not come along."
            )
        return found

    def read(self, items: Sequence[Item]) -> Iterable[Item | ItemError]:
        self.items.is_open.clear()
        for scanned in items:
            try:
                yield self._in_full(scanned.id)
            except ItemError as fault:
                yield fault

    def _in_full(self, id: str) -> Item:
        if (item := self.items.fetch(id)) is None:
            raise ItemError("It is no longer in Wagtail.")
        if not item.whole:
            if (content := self.items.content(item)) is None:
                raise ItemError(
                    "It is in a private collection, whose documents no token can fetch."
                )
            item.attachments = [content]
        return item

    def close(self) -> None:
        self.api.close()
