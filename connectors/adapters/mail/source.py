"""Folders of .eml, .msg and mbox files as a source."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from connectors import values
from connectors.adapter import Adapter
from connectors.adapters.filesystem.folders import split
from connectors.adapters.filesystem.items import FILE, FOLDER
from connectors.adapters.filesystem.source import FilesystemSource
from connectors.adapters.mail import formats, items, layout, marks, mime, threads, vocabulary
from connectors.adapters.mail.files import File, Span
from connectors.adapters.mail.mbox import Mbox, is_expunged
from connectors.adapters.mail.message import Message
from connectors.adapters.mail.settings import MailSettings
from connectors.description import Description, Store
from connectors.documents.vocabulary import referred
from connectors.errors import ItemError, Stop, stopping
from connectors.findings import Findings
from connectors.item import Item, Unseen


class MailAdapter(Adapter):
    """Mail in .eml, .msg and mbox files on this machine."""

    Settings = MailSettings
    _mbox: Mbox | None = None
    _findings: Findings | None = None

    @classmethod
    def settings_for(cls, url: str, base: Path) -> dict[str, Any] | None:
        if url.startswith("mail:"):
            path = url.removeprefix("mail:")
            return {"path": path[2:] if path.startswith("///") else path or "."}
        is_mail = url.lower().endswith(layout.ENDINGS)
        return {"path": url} if is_mail and os.path.isfile(base / os.path.expanduser(url)) else None

    @cached_property
    def path(self) -> Path:
        return Path(os.path.realpath(self.settings["path"]))

    @cached_property
    def _is_one_file(self) -> bool:
        return self.path.is_file()

    @cached_property
    def _files(self) -> FilesystemSource:
        root = self.path.parent if self._is_one_file else self.path
        return FilesystemSource({**self.settings, "path": root, "metadata": None})

    def _file(self, id: str) -> File:
        return File(self._files.folders, id)

    def check(self) -> str:
        if not self.path.exists():
            raise Stop(f"There is no file or folder {self.path}. Check the path.")
        if not self._is_one_file:
            return self._files.check()
        with stopping():
            if layout.is_single(self.path.name) or layout.is_mbox(self._file(self.path.name)):
                return f"File {self.path}"
        raise Stop(
            f"{self.path} is no .eml, .msg or mbox file. Unpack a ZIP first, and export the mail "
            "from a PST."
        )

    def describe(self) -> Description:
        wanted = self.settings["attachment_items"]
        return vocabulary.describe("mail", ["text"], attachment_items=wanted)

    def store(self) -> Store:
        # Compacting puts another file in an mbox's place, so its inode says nothing.
        one = Store(str(self.path), "file", path=str(self.path))
        store = one if self._is_one_file else self._files.store()
        scope = [store.scope, self.settings["attachment_items"], self.settings["include_deleted"]]
        return replace(store, scope=values.fingerprint(scope))

    def could_see(self, id: str) -> bool:
        """A place on the target does not tell which file it would come from."""
        return not (self.settings["include"] or self.settings["exclude"])

    def identity(self, item: Item) -> str | None:
        return threads.own_stamp(item) if item.type == vocabulary.MESSAGE else None

    def remarks(self) -> list[str]:
        return self._findings.lines() if self._findings else []

    def scan(self) -> Iterator[Item | Unseen]:
        self.check()
        self._findings = Findings()
        return threads.threaded(self._listing(self._findings))

    def _listing(self, findings: Findings) -> Iterator[Item | Unseen]:
        given: set[str] = set()
        for found in self._entries():
            for item in self._mail_in(found, findings):
                if isinstance(item, Item) and item.type == FOLDER:
                    # An mbox and the folder of its children are one mail folder.
                    if item.id in given:
                        continue
                    given.add(item.id)
                yield item

    def _entries(self) -> Iterator[Item | Unseen]:
        self._files.folders.close()
        name = self.path.name
        return iter([Item(name, FILE, name, "")]) if self._is_one_file else self._files.scan()

    def _mail_in(self, entry: Item | Unseen, findings: Findings) -> Iterator[Item | Unseen]:
        id = entry.id
        if isinstance(entry, Unseen):
            yield entry
            if entry.prefix and layout.place_of(id) != id:
                yield entry._replace(id=layout.place_of(id))
            return
        try:
            if entry.type == FOLDER:
                yield from filter(None, [layout.folder_at(layout.place_of(id))])
            elif layout.is_housekeeping(id):
                return
            elif entry.type == FILE and layout.is_single(id):
                yield from self._listed(*self._single(id)[:2], findings)
            elif entry.type == FILE and layout.is_mbox(self._file(id)):
                yield from self._in_mbox(id, findings)
            else:
                findings.add("Left out, as no .eml, .msg or mbox files", id)
        except ItemError as error:
            reason = str(error) if f"/{id}" in str(error) else f"Cannot read /{id}. {error}"
            # The ids of all that a file holds start with its own.
            yield Unseen(id if layout.is_single(id) else f"{id}/", reason, prefix=True)

    def _in_mbox(self, id: str, findings: Findings) -> Iterator[Item]:
        yield from filter(None, [self._folder_of_mbox(id)])
        with closing(Mbox(self._file(id), self.settings["from_quoting"])) as mbox:
            for key, span in mbox:
                item, message = self._from_mbox(key, span)
                if is_expunged(key) and not self.settings["include_deleted"]:
                    findings.add("Deleted, and left out without `include_deleted`", item.path or "")
                else:
                    yield from self._listed(item, message, findings)

    def _listed(self, item: Item, message: Message, findings: Findings) -> Iterator[Item]:
        if message.faults:
            findings.add("Messages that have `faults`, and are kept as they are", item.path or "")
        if self.settings["attachment_items"]:
            yield from items.attached(item, message)
        yield item

    def _single(self, id: str) -> tuple[Item, Message, Span]:
        span, (folder, name) = Span.whole(self._file(id)), split(id)
        message = formats.parse(span.chunks)
        parent = layout.folder_at(layout.place_of(folder))
        return _item(id, message, span, parent, name), message, span

    def _from_mbox(self, key: str, span: Span) -> tuple[Item, Message]:
        message, id = mime.parse(span.chunks), span.file.id
        return _item(f"{id}/{key}", message, span, self._folder_of_mbox(id)), message

    def _folder_of_mbox(self, id: str) -> Item | None:
        return None if self._is_one_file else layout.folder_at(layout.place_of_mbox(id))

    def read(self, items: Sequence[Item]) -> Iterator[Item | ItemError]:
        self._files.folders.close()
        for item in items:
            try:
                yield item if item.type == FOLDER else self._in_full(item)
            except ItemError as error:
                yield error

    def _in_full(self, scanned: Item) -> Item:
        id = items.message_id_of(scanned)
        if layout.is_single(id):
            item, message, span = self._single(id)
        else:
            file, key = split(id)
            span = self._index_of(file).get(key)
            item, message = self._from_mbox(key, span)
        if scanned.type == vocabulary.ATTACHMENT:
            now = next((a for a in items.attached(item, message) if a.id == scanned.id), scanned)
            return items.attachment_in_full(now, message)
        # Only a scan sees the other messages.
        if answered := referred(scanned, vocabulary.REPLIES_TO):
            threads.answer(item, answered)
        item = items.in_full(item, message, span.chunks)
        item.attachments[0].sha256 = span.sha256
        return item

    def _index_of(self, id: str) -> Mbox:
        if self._mbox and not (self._mbox.file.id == id and self._mbox.is_current()):
            self._forget()
        self._mbox = self._mbox or Mbox(self._file(id), self.settings["from_quoting"])
        return self._mbox

    def _forget(self) -> None:
        if self._mbox:
            self._mbox.close()
        self._mbox = None

    def close(self) -> None:
        self._forget()
        self._files.close()


def _item(id: str, message: Message, span: Span, parent: Item | None, name: str = "") -> Item:
    own = {"size": span.size, "flags": marks.flags(message), "labels": marks.labels(message)}
    return items.scanned(id, span.sha256[:32], message, parent, name, **own)
