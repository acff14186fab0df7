"""Read a full item as a draft. Whatever cannot be written fails here, before anything is."""

import mimetypes
from collections.abc import Collection, Mapping
from datetime import datetime
from itertools import zip_longest
from typing import Any

from connectors.adapters.opentext import (
    emails,
    ladder,
    local_files,
    nodes,
    physical,
    records,
    times,
    tree,
    vocabulary,
)
from connectors.adapters.opentext.access import Wish
from connectors.adapters.opentext.draft import Draft, Version
from connectors.adapters.opentext.given import Given, control, kind_of, names_of
from connectors.adapters.opentext.items import split_id
from connectors.adapters.opentext.server import Server
from connectors.adapters.opentext.session import Json
from connectors.adapters.opentext.uploads import File
from connectors.documents import access
from connectors.documents import vocabulary as shared
from connectors.documents.permissions import ACL
from connectors.errors import ItemError
from connectors.item import HIDDEN, Attachment, Item
from connectors.writing import Change, Transfer

LONGEST_COMMENT = 255
# Attributes that rules cannot drop.
KEPT_ANYWAY = (ACL, shared.MIME_TYPE, shared.VERSION_MAJOR)
# Attributes that stand for columns, which the item has already.
_COLUMNS = [
    "name",
    "path",
    "parentfolder",
    "creationtime",
    "creator",
    "lastmodificationtime",
    "lastmodifier",
]
_SUBTYPES = {
    shared.FOLDER: nodes.FOLDER,
    shared.DOCUMENT: nodes.DOCUMENT,
    vocabulary.COMPOUND: nodes.COMPOUND,
    vocabulary.SHORTCUT: nodes.SHORTCUT,
    vocabulary.URL: nodes.URL,
}
_PLACED_REFERENCES = (shared.PARENT, shared.PREVIOUS_VERSION, vocabulary.ORIGINAL)


class Drafter:
    def __init__(self, server: Server, options: Mapping[str, Any], transfer: Transfer) -> None:
        self.server, self.options, self.transfer = server, options, transfer
        self.from_opentext = transfer.source.metadata.get("system") == vocabulary.SYSTEM

    def of(self, change: Change, told: Collection[str] = ()) -> Draft:
        """The execution's notes have `told` of these attributes that they have no place."""
        item, kind = change.item, kind_of(change, self.from_opentext)
        source = change.unshaped or item
        given = Given(dict.fromkeys(change.retired) | item.attributes)
        given.suggest({name: source.attributes.get(name) for name in KEPT_ANYWAY[1:]})
        spelt = names_of(change, self.from_opentext)
        *folders, name = names = list(map(tree.checked, spelt))
        draft = Draft(self._subtype(kind, given), name, folders, user=given.one("ImpersonateUser"))
        if names[-1] != spelt[-1]:
            draft.altered.append("Its name is without the spaces at its ends.")
        if "/" in name and "%2F" in source.name and not self.from_opentext:
            draft.notes.append("The %2F in its name is a slash here. A rule's %252F would keep it.")
        draft.origin = origin(self.server, item.created, item.modified, item.creator)
        draft.wish = self._wish(change, given, draft.altered)
        if draft.wish and draft.wish.form == "list":
            above = set(map(_letters, (source.path or "").split("/")[:-1])) - {""}
            draft.borrowed = {each for each in folders if _letters(each) in above}
        draft.shortcuts = [
            list(map(tree.checked, tree.split(path))) for path in given.many("Shortcuts") if path
        ]
        self._fill(draft, kind, change, given)
        if shared.DESCRIPTION in given:
            draft.description = given.one(shared.DESCRIPTION)
        self._categorise(draft, item, given)

        used = {*_COLUMNS, ACL, "subtype", *(each.casefold() for each in told)}
        left = [name for name in given.unused() if name.casefold() not in used]
        placed = (*_PLACED_REFERENCES, *[vocabulary.CHILDREN] * (draft.children is not None))
        left += dict.fromkeys(k for k, _ in item.references if k.casefold() not in placed)
        if not (draft.version or draft.master):
            left += [f"attachment {each.name}" for each in item.attachments]
        if item.body and (item.attachments or not (draft.version or draft.master)):
            left.append("its body")
        if left:
            draft.notes.append(f"Content Server has no place for {', '.join(left)}.")
        return draft

    def foresee(self, change: Change) -> None:
        """Raise what a scanned item already shows of its faults, so that a plan has them."""
        kind_of(change, self.from_opentext)
        transfer, given = self.transfer, Given(change.item.attributes)
        if not transfer.scripted and HIDDEN not in (given["ACLs"], given[ACL]):
            # Other sources may give an item's list only when it is read.
            if access.is_of_files(transfer.unshaped or transfer.source):
                self._wish(change, given, [])
            else:
                self._granted(given)
        for label in {*(change.item.categories or ())} - {vocabulary.RECORD}:
            self.server.categories.named(label)

    def _wish(self, change: Change, given: Given, altered: list[str]) -> Wish | None:
        if wish := self._granted(given):
            return wish
        entries = access.demanded(change, self.transfer)
        return None if entries is None else self.server.access.from_list(entries, altered)

    def _granted(self, given: Given) -> Wish | None:
        if not (grants := ladder.grants(given["ACLs"])):
            return None
        return self.server.access.from_grants(grants, self.options["inherit_folder_permissions"])

    def _subtype(self, kind: str, given: Given) -> int:
        own = given["subtype"] if self.from_opentext else None
        if kind == vocabulary.EMAIL or (kind, own) == (shared.DOCUMENT, nodes.EMAIL):
            return self.options["email_subtype"]
        if kind == shared.FOLDER and own in (nodes.COMPOUND, nodes.EMAIL_FOLDER):
            return own
        return _SUBTYPES.get(kind, nodes.FOLDER)

    def _fill(self, draft: Draft, kind: str, change: Change, given: Given) -> None:
        item = change.item
        if kind == vocabulary.PHYSICAL:
            draft.physical = physical.described(self.server, given, item.type)
            draft.subtype = draft.physical.subtype
        elif kind == vocabulary.URL:
            draft.origin["url"] = given.one(vocabulary.URL)
        elif kind == vocabulary.SHORTCUT:
            original = shared.referred(change.unshaped or item, vocabulary.ORIGINAL)
            if original not in change.links:
                raise ItemError(f"It is a shortcut to {original}, which has not arrived.")
            draft.origin["original_id"] = split_id(change.links[original or ""])[0]
        elif kind == vocabulary.COMPOUND:
            if item.version_of:
                raise ItemError("A compound document has no versions. Leave out the earlier ones.")
            draft.master = self._version(draft, item, given)
            children = (to for k, to in item.references if k.casefold() == vocabulary.CHILDREN)
            draft.children = [
                split_id(change.links[to])[0] for to in children if to in change.links
            ]
        elif kind != shared.FOLDER:
            draft.version = self._version(draft, item, given)
            if not draft.version:
                raise ItemError(
                    "It has no content. Give `mc_content_location` a rule, or give the item the "
                    f"type {vocabulary.AS_FOLDER}."
                )
            if kind == vocabulary.EMAIL:
                self._open_email(draft, draft.version, given)
        own = given["subtype"] if self.from_opentext else draft.subtype
        if own not in (None, draft.subtype):
            draft.altered.append(f"It was of subtype {own}, and is of subtype {draft.subtype}.")

    def _version(self, draft: Draft, item: Item, given: Given) -> Version | None:
        content = shared.content_of(item)
        name = given.one("ContentName") or given.one(shared.FILE_NAME)
        mime_type = given.one(shared.MIME_TYPE)
        if location := given.one("mc_content_location"):
            content = self._local(location, "mc_content_location")
            name, mime_type = given.one("ContentName") or content.name, ""
        if content is None:
            return None
        if given.one("ContentName"):
            mime_type = mimetypes.guess_type(f"/{name}")[0] or mime_type
        version = Version(_file(content, name or draft.name, mime_type))
        version.origin = origin(self.server, item.created, item.modified, item.modifier)
        version.label, version.checksum = given.one(shared.VERSION_LABEL), given.one("ContentHash")
        version.comment = given.one(shared.VERSION_COMMENT)
        if len(version.comment) > LONGEST_COMMENT:
            raise ItemError(f"version_comment: It is longer than {LONGEST_COMMENT} characters.")
        # A document has one description, so this is the only place for an earlier one.
        description = given.one(shared.DESCRIPTION)
        if not (version.comment or self.from_opentext) and len(description) <= LONGEST_COMMENT:
            version.comment = description
        elif (
            item.version_of and description not in ("", version.comment) and not self.from_opentext
        ):
            draft.notes.append("The next version's description replaces its own.")
        is_major = given[shared.VERSION_MAJOR]
        version.is_major = None if is_major is None else str(is_major).lower() in ("true", "1")
        if kind := control(given):
            version.is_major = None if kind == vocabulary.LINEAR else kind == vocabulary.MAJOR
            version.insists = True
        version.renditions = self._renditions(draft, item, given)
        return version

    def _renditions(self, draft: Draft, item: Item, given: Given) -> dict[str, File]:
        held = {each.name: each for each in shared.renditions_of(item)}
        found: dict[str, File] = {}
        pairs = zip_longest(
            given.many("RenditionTypes"), given.many("RenditionPaths"), fillvalue=""
        )
        for kind, location in pairs:
            if location and (not kind or kind in found):
                draft.notes.append(f"The rendition {location} has no type of its own, and stays.")
            elif location:
                attachment = self._local(location, "RenditionPaths")
                found[kind] = _file(attachment, attachment.name)
            elif kind and kind not in (*found, *held):
                draft.altered.append(f"It lacks the rendition {kind}: REST cannot have one made.")
        return {name: _file(each, f"{draft.name}.{name}") for name, each in held.items()} | found

    def _local(self, location: str, attribute: str) -> Attachment:
        return local_files.attachment_at(
            self.server.settings["content_folder"], location, attribute
        )

    def _open_email(self, draft: Draft, version: Version, given: Given) -> None:
        options = self.options
        if not (options["extract_email_metadata"] or options["extract_email_attachments"]):
            return
        email = emails.parse(version.file.attachment)
        if options["extract_email_metadata"]:
            facts, sent = email.facts, email.facts["SentDate"]
            people = {"Originator": facts["From"], "Addressee": facts["To"], "SentTo": facts["Cc"]}
            given.suggest(facts | people | {shared.DESCRIPTION: facts["Subject"]})
            for part in (draft, version):
                part.origin |= origin(self.server, sent, sent, None)
        if options["extract_email_attachments"]:
            draft.attachments = email.files
        draft.altered += email.faults

    def _categorise(self, draft: Draft, item: Item, given: Given) -> None:
        server = self.server
        for label in item.categories or ():
            if label == vocabulary.RECORD:
                names = ((n, _named(given, label, n)) for n in vocabulary.RECORD_DETAILS)
                draft.record = records.details_from(server, {n: given[at] for n, at in names if at})
                continue
            category = server.categories.named(label)
            values = draft.categories.setdefault(category.id, {})
            for field in category.fields:
                if name := _named(given, label, field.attribute.name):
                    values |= server.categories.keyed(category, field, given[name])
        paths = [path for path in given.many("Classifications") if path]
        if paths or ("Classifications" in given and server.classifications.root):
            draft.classifications = [records.classification_at(server, path) for path in paths]


def origin(
    server: Server, created: datetime | None, modified: datetime | None, author: str | None
) -> Json:
    moments = {nodes.CREATED: created, nodes.MODIFIED: modified}
    found = {name: times.sent(moment, server.zone) for name, moment in moments.items() if moment}
    if author:
        found |= {"external_identity": author, "external_identity_type": "generic_userid"}
    return found


def _letters(name: str) -> str:
    """What is left of a name whatever a rule does to its case and punctuation."""
    return "".join(filter(str.isalnum, name)).casefold()


def _named(given: Given, label: str, name: str) -> str | None:
    """The attribute that holds a category's value."""
    plain = [name] * (name.casefold() not in vocabulary.RESERVED)
    return next((each for each in (f"{label}#{name}", *plain) if each in given), None)


def _file(attachment: Attachment, name: str, mime_type: str = "") -> File:
    guessed = mimetypes.guess_type(f"/{name}")[0] or "application/octet-stream"
    return File(attachment, name, mime_type or guessed)
