"""What an item asks of an asset: values for the fields that it names, and for no others."""

import re
from base64 import b64encode
from datetime import datetime
from posixpath import basename
from typing import Any

from audit.errors import did_you_mean
from connectors.adapters.webcenter_sites import beans
from connectors.adapters.webcenter_sites.assets import Assets
from connectors.adapters.webcenter_sites.schema import ASSET, BLOB, DATE, NAME, PUBLIST, Field
from connectors.adapters.webcenter_sites.session import Bean
from connectors.documents import access
from connectors.documents.permissions import ACL
from connectors.documents.vocabulary import CONTENT, FILE_NAME
from connectors.errors import ItemError
from connectors.item import Attachment, Item, Reference
from connectors.values import Value
from connectors.writing import Change, Transfer

_MB = 1024 * 1024


def key_of(item: Item, assets: Assets) -> Value:
    """As Sites spells it. A key field that has no rule gets the source's id."""
    field = assets.key_field(assets.schema.chosen(item.type))
    if field.name == NAME:
        return beans.spell(field, assets.prefix + item.name)
    given = (v for name, v in item.attributes.items() if name.casefold() == field.name.casefold())
    if len(keys := _listed(next(given, item.id))) != 1:
        raise ItemError(f"Its key, {field.name}, must have one value.")
    return beans.spell(field, keys[0])


class Draft:
    """Of a full item. Making one raises ItemError for what Sites cannot take, and reads no blob."""

    def __init__(self, change: Change, assets: Assets, transfer: Transfer) -> None:
        self.change, self.assets, item = change, assets, change.item
        self.definition = assets.schema.chosen(item.type)
        if access.is_closed(change, transfer):
            raise ItemError(
                "Not everybody may read it at the source, and Sites would show it to any visitor. "
                + access.REMEDY
            )
        self.values: dict[Field, list[Any]] = {}
        self.files: dict[Field, list[Attachment]] = {}
        self.unresolved: list[Reference] = []
        self.altered: list[str] = []
        self.left_out: set[str] = set()
        self._take_attributes(dict.fromkeys(change.retired) | item.attributes)
        self._take_references()
        self._take_attachments()
        self.key = key_of(item, assets)
        name = self.definition.fields[NAME]
        self.values[name] = [beans.spell(name, assets.prefix + item.name)]
        self.values[assets.key_field(self.definition)] = [self.key]
        for field, values in (*self.values.items(), *self.files.items()):
            if len(values) > 1 and not field.multiple:
                raise ItemError(f"{field.name} has {len(values)} values, and may have only one.")
        self._check_sites()

    def new_bean(self) -> Bean:
        sites = self.assets.schema.sites_of(self.definition.type)
        return {"subtype": self.definition.subtype, "publist": sites, "attribute": []}

    def apply(self, bean: Bean) -> None:
        self._read_files()
        for field in self.values:
            beans.put(bean, field, self._wanted(field, bean))

    def differences(self, bean: Bean) -> list[str]:
        self._read_files()
        if self.assets.schema.of(bean) != self.definition:
            return ["type"]
        return [
            field.name
            for field in self.values
            if self._comparable(field, self._wanted(field, bean))
            != self._comparable(field, beans.get(bean, field))
        ]

    def _wanted(self, field: Field, bean: Bean) -> list[Any]:
        if field.name != PUBLIST:
            return self.values[field]
        foreign = (site for site in bean["publist"] if site not in self.assets.settings["sites"])
        return [*self.values[field], *foreign]

    def _comparable(self, field: Field, held: list[Any]) -> list[Any]:
        if field.shape == BLOB:
            # The server may put a file into a folder, or number its name.
            values = list(map(self.assets.bytes_of, held))
        else:
            values = [beans.read(field, each) for each in held]
        return values if field.ordered else sorted(values)

    def _field(self, name: str) -> Field:
        if field := self.definition.field(name):
            return field
        hint = did_you_mean(name, self.definition.fields)
        raise ItemError(f"{self.definition.name} has no attribute {name!r} to set. {hint}")

    def _take_attributes(self, attributes: dict[str, Value]) -> None:
        blobs = (each for each in self.definition.fields.values() if each.shape == BLOB)
        others = {ACL, NAME, *(each.file_name.casefold() for each in blobs)}
        for name, value in attributes.items():
            if name.casefold() in others:
                continue
            field, values = self._field(name), _listed(value)
            if field.shape == BLOB and values:
                raise ItemError(f"{field.name} is a blob. Give it a rule such as Rendition('web').")
            self.values[field] = [beans.spell(field, each) for each in values]
            times = (each for each in values if isinstance(each, datetime))
            if field.shape == DATE and any(each.microsecond % 1000 for each in times):
                self.altered.append(f"Sites keeps {field.name} to the millisecond.")

    def _take_references(self) -> None:
        change = self.change
        own = (change.unshaped or change.item).references
        for reference in change.item.references:
            field = self.definition.field(reference.type)
            if field and field.shape == ASSET:
                ids = self.values.setdefault(field, [])
                if reference.to in change.links:
                    ids.append(change.links[reference.to])
                else:
                    self.unresolved.append(reference)
            elif reference in own:
                self.left_out.add(reference.type)
            else:
                raise ItemError(f"{self._field(reference.type).name} cannot refer to an asset.")

    def _take_attachments(self) -> None:
        item = self.change.item
        if item.body:
            raise ItemError("An asset has no body. Give the route `content: drop`.")
        for each in item.attachments:
            field = self.definition.field(each.name)
            field = field or self.definition.field(re.sub(r"_\d+$", "", each.name))
            if field is None or field.shape != BLOB:
                raise ItemError(
                    f"{self.definition.name} has no blob {each.name!r}. Give one of its blobs a "
                    f"rule such as Rendition('{CONTENT}'), or the route `content: drop`."
                )
            self.files.setdefault(field, []).append(each)
        self._check_size(sum(each.size or 0 for each in item.attachments))

    def _check_sites(self) -> None:
        chosen = self.values.get(self.definition.fields[PUBLIST])
        enabled = self.assets.schema.sites_of(self.definition.type)
        if chosen is not None and not (chosen and set(chosen) <= set(enabled)):
            raise ItemError(f"{PUBLIST} must name one or more of: {', '.join(enabled)}.")

    def _check_size(self, size: int) -> None:
        if size > (most := self.assets.settings["max_size"]) * _MB:
            raise ItemError(
                f"Its blobs have more than {most} MB, and Sites takes an asset in one piece. "
                "Raise `max_size` if both machines have the memory."
            )

    def _read_files(self) -> None:
        size = 0
        for field, attachments in self.files.items():
            self.values[field] = []
            for number, attachment in enumerate(attachments):
                content = bytearray()
                for chunk in attachment.chunks():
                    self._check_size(size := size + len(chunk))
                    content += chunk
                name = self._file_name(field, number, attachment)
                blob = {"filename": name, "filedata": b64encode(content).decode()}
                self.values[field].append(blob)
        self.files = {}

    def _file_name(self, field: Field, number: int, attachment: Attachment) -> str:
        """As a rule says, or else as the source calls that rendition's file."""
        item = self.change.item
        source = self.change.unshaped or item
        ruled = {name.casefold(): value for name, value in item.attributes.items()}
        origins = (each.name for each in source.attachments if each.source is attachment.source)
        origin = next(origins, attachment.name)
        is_content = origin == CONTENT
        names = (
            *_listed(ruled.get(field.file_name.casefold()))[number:],
            *_listed(source.attributes.get(FILE_NAME if is_content else f"{origin}_{FILE_NAME}")),
            source.name if is_content else f"{source.name}-{origin}",
        )
        return basename(str(names[0]).replace("\\", "/")) or field.name


def _listed(value: Value) -> list[Value]:
    """Sites holds no empty value."""
    return [v for v in (value if isinstance(value, list) else [value]) if v is not None and v != ""]
