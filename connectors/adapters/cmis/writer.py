"""Write one item. Each step looks at what is there first, so all of it can be repeated."""

from contextlib import suppress

from connectors.adapters.cmis import forms, items, placing, values, versioning
from connectors.adapters.cmis.browser import ALFRESCO, Fault
from connectors.adapters.cmis.drafts import HISTORY, Draft
from connectors.adapters.cmis.guard import Guard, TooOpen
from connectors.adapters.cmis.relating import Ties
from connectors.adapters.cmis.schema import NAME, TYPE
from connectors.adapters.cmis.tree import LABEL, LENGTH, Node, Tree, id_of
from connectors.documents import narrowing, vocabulary
from connectors.documents.vocabulary import VERSION_COMMENT, VERSION_LABEL, VERSION_MAJOR
from connectors.errors import ItemError, Retry, Unsure
from connectors.item import Attachment
from connectors.writing import Change, Transfer, Written

_NO_CONTENT = Attachment(vocabulary.CONTENT, list, 0)


class Write:
    def __init__(self, change: Change, tree: Tree, transfer: Transfer | None) -> None:
        """Without a `transfer`, the item is an original. Raises ItemError."""
        self.change, self.item, self.tree, self.post = change, change.item, tree, tree.browser.post
        self.is_original = transfer is None
        *self.above, self.name = placing.names_of(change)
        if self.is_original:
            self.name = self.item.name
        self.draft = Draft(change, tree.schema, transfer)
        self.guard = Guard(change, tree, transfer)
        self.ties = Ties(change, tree, transfer)
        self.content = None if self.draft.is_folder else vocabulary.content_of(self.item)
        self.made: list[str] = []
        self.altered: list[str] = []
        # Once set, a fault is not to be taken for a creation that did not happen.
        self.has_arrived = False

    # Looking

    def differences(self, node: Node, ordinal: int | None) -> list[str]:
        if node.is_folder != self.draft.is_folder:
            return ["type"]
        found = ["content"] * (not self._holds(node, ordinal))
        if ordinal:
            return found
        folder = self.tree.folder_at(self.above)
        is_moved = not folder or node.name != self.name or any(self.ties.refiling(node, folder.id))
        found += ["path"] * is_moved + ["references"] * any(self.ties.rerelating(node))
        return found + self.draft.differences(node.properties) + ["acl"] * self.guard.differs(node)

    def _holds(self, node: Node, ordinal: int | None = None) -> bool:
        """No content is the same as empty content: a check-in cannot take content away."""
        ours, theirs = self.content or _NO_CONTENT, items.content_of(node, ordinal) or _NO_CONTENT
        if None not in (ours.size, theirs.size) and ours.size != theirs.size:
            return False
        return ours.checksum() == theirs.checksum()

    # Writing

    def carry_out(self, node: Node | None, ordinal: int | None) -> Written:
        """`node` and `ordinal` stand for `change.existing`."""
        try:
            if node and ordinal:
                if not self._holds(node, ordinal):
                    raise ItemError("Its content has changed, and CMIS cannot replace a version's.")
                return self._written(node, ordinal)
            if node:
                # Its previous version is the newest there, so it is another even if it is the same.
                node = self._update(node, is_next=self._follows_newest(node))
            elif self._is_from_the_middle():
                raise ItemError("CMIS cannot put a version back among its document's others.")
            elif node := placing.document_of(self.tree, self.change):
                node = self._update(node, is_next=True)
            else:
                node = self._create()
            return self._written(node, len(node.history) if self.item.version_of else None)
        except ItemError as fault:
            if self.has_arrived and not self.change.existing:
                raise Unsure(str(fault)) from None
            for id in () if isinstance(fault, Unsure) else reversed(self.made):
                with suppress(ItemError):
                    self.post("delete", id)
            self.tree.forget()
            raise
        finally:
            if self.draft.is_folder:
                self.tree.forget()

    def _follows_newest(self, node: Node) -> bool:
        return [placing.previous_of(self.change)] == node.version_ids[-1:]

    def _is_from_the_middle(self) -> bool:
        """Whether it is the original of a version that was deleted alone."""
        node = self.is_original and self.item.version_of and self.tree.fetch(self.item.version_of)
        return bool(node and not self._follows_newest(node))

    def _folder(self, node: Node | None = None) -> Node:
        """The one that its path names, made if need be. Raises unless the item may go there."""
        folder, missing = placing.nearest_folder(self.tree, self.above)
        stays = node and not missing and folder.id in node.parent_ids
        if not stays:
            self.guard.admit(folder, node)
        if not (missing or (node and stays and node.name == self.name)):
            holder = self.tree.child(folder, self.name)
            if holder and not (node and holder.id == node.id):
                raise ItemError(f"The name {self.name!r} is taken in its folder, by {holder.id}.")
        # In Alfresco, a document inherits from its first folder alone.
        for id in self.ties.further_folders if self.tree.browser.product != ALFRESCO else ():
            self.guard.admit(self.tree.require(id))
        for name in missing:
            folder = placing.make_folder(self.tree, folder, name)
            self.made.append(folder.id)
        return folder

    def _create(self) -> Node:
        draft, is_versionable = (
            self.draft,
            self.tree.schema.types[self.draft.type].get("versionable"),
        )
        if self.item.version_of and not is_versionable:
            raise ItemError(f"The type {draft.type} has no versions. Give the route another.")
        folder = self._folder()
        fields = draft.for_creation(self.name) | forms.aces("add", self.guard.grants)
        if draft.is_folder:
            reply = self.post("createFolder", folder.id, fields)
        else:
            state = ("major" if self._is_major else "minor") if is_versionable else "none"
            fields["versioningState"] = state
            reply = self.post("createDocument", folder.id, fields, self._upload())
        self.has_arrived = True
        node = self.tree.require(id_of(reply["succinctProperties"]))
        # A repository may add entries of its own, or pass over those that it was given.
        self.guard.narrow(node)
        try:
            self.guard.check_created(node)
        except TooOpen:
            self.post("delete", node.id)
            self.has_arrived = False
            raise
        node.parent_ids = [folder.id]
        if self.ties.file(node, folder.id):
            node = self.tree.require(node.id)
        return self._finish(node)

    def _update(self, node: Node, *, is_next: bool) -> Node:
        if node.is_folder != self.draft.is_folder:
            raise ItemError("A folder cannot become a document, nor a document a folder.")
        self._require_open_versions(node)
        self.guard.narrow(node)
        node = versioning.release(node)
        if self.is_original and self.change.existing and not node.is_folder:
            node, is_next = self._take_back(node), False
        node = self._move(node)
        self.guard.check_inherited(node)
        if not node.is_folder and (is_next or not self._holds(node)):
            node = self._add_version(node)
        if fields := self.draft.for_update(node.properties):
            node = self._change("update", node, fields)
        return self._finish(node)

    def _require_open_versions(self, node: Node) -> None:
        """A document's list goes for all its versions."""
        if node.is_folder or not (node.is_versionable and self.change.open_versions):
            return
        if self.guard.adds_readers(node):
            fit = self.change.open_versions()
            narrowing.require_none_closed(
                [
                    str(version.get(LABEL) or ordinal)
                    for ordinal, version in enumerate(node.history, 1)
                    if items.item_of(node, ordinal).id not in fit and not self._holds(node, ordinal)
                ]
            )

    def _take_back(self, node: Node) -> Node:
        # A document that was written anew has other ids.
        saved = self.item.attributes[HISTORY]
        count = node.ordinal_of(saved[-1]) or len(saved)
        try:
            return versioning.trim(node, count)
        except Fault as fault:
            self.altered.append(f"The versions after the first {count} are left. {fault}")
            self.altered += [narrowing.KEPT_CLOSED] * self.guard.stay_within(node)
            return versioning.release(self.tree.require(node.id))

    def _move(self, node: Node) -> Node:
        folder, renaming = self._folder(node), forms.properties({NAME: self.name})
        # On its way, it must not meet another of either name.
        if node.name != self.name and self.tree.child(folder, node.name):
            node = self._change("update", node, renaming)
        if self.ties.file(node, folder.id):
            node = self.tree.require(node.id)
        return self._change("update", node, renaming) if node.name != self.name else node

    def _add_version(self, node: Node) -> Node:
        upload = self._upload(replacing=bool(node.properties.get(LENGTH)))
        if not node.is_versionable:
            if not self.change.existing:
                raise ItemError(f"The type {node.properties[TYPE]} has no versions.")
            return self._change("setContent", node, {"overwriteFlag": "true"}, upload)
        fields = self.draft.for_update(node.properties, checking_in=True)
        fields["major"] = str(self._is_major).lower()
        if comment := self.item.attributes.get(VERSION_COMMENT):
            fields["checkinComment"] = str(comment)
        versioning.check_in(node, fields, upload)
        self.has_arrived = True
        return self.tree.require(node.id)

    def _change(
        self, action: str, node: Node, fields: forms.Fields, upload: forms.Upload | None = None
    ) -> Node:
        token = node.properties.get("cmis:changeToken")
        self.post(
            action, node.object_id, fields | ({"changeToken": token} if token else {}), upload
        )
        return self.tree.require(node.id)

    def _finish(self, node: Node) -> Node:
        self.altered += self.guard.widen(node)
        if self.content and (node.properties.get(LENGTH) or 0) != self.content.size:
            raise Retry(f"The repository has kept {node.properties.get(LENGTH)} bytes of it.")
        return self.tree.require(node.id) if self.ties.relate(node) else node

    @property
    def _is_major(self) -> bool:
        given = self.item.attributes.get(VERSION_MAJOR)
        try:
            return given in (None, "") or values.boolean(given)
        except KeyError:
            raise ItemError(f"{VERSION_MAJOR} must be true or false.") from None

    def _upload(self, *, replacing: bool = False) -> forms.Upload | None:
        if not (content := self.content or (_NO_CONTENT if replacing else None)):
            return None
        name = str(self.item.attributes.get(vocabulary.FILE_NAME) or self.name)
        return forms.Upload(content, vocabulary.mime_type_of(self.item), name)

    def _written(self, node: Node, ordinal: int | None) -> Written:
        if self.draft.is_folder:
            self.tree.forget()
        held, draft = items.item_of(node, ordinal), self.draft
        has_content = items.content_of(node, ordinal) is not None
        checksum = (self.content or _NO_CONTENT).checksum() if has_content else None
        written = Written(held.id, items.digest_of(node, ordinal, checksum), held.stamp)
        if ordinal and self.change.existing:
            return written
        if unkept := draft.differences(node.properties) + draft.finer_than_kept(node.properties):
            self.altered.append(f"The repository did not keep as given: {', '.join(unkept)}.")
        if self.is_original:
            self.altered += [f"What its {kind} led to is gone." for kind, _ in self.ties.unresolved]
        else:
            written.unresolved, written.note = self.ties.unresolved, self._note(node)
        written.altered, written.also_created = self.altered, self.made
        return written

    def _note(self, node: Node) -> str:
        given, newest = self.item.attributes, node.history[-1] if node.history else {}
        left_out = [*self.draft.left_out, *sorted(self.ties.left_out)]
        left_out += [f"the rendition {each.name}" for each in vocabulary.renditions_of(self.item)]
        if given.get(VERSION_COMMENT) and not newest.get("cmis:checkinComment"):
            left_out.append(VERSION_COMMENT)
        notes = [f"The repository has no place for: {', '.join(left_out)}."] * bool(left_out)
        if given.get(VERSION_LABEL) and str(given[VERSION_LABEL]) != newest.get(LABEL):
            notes.append(
                f"Its version is labelled {newest.get(LABEL)}, not {given[VERSION_LABEL]}."
            )
        if rounded := self.guard.rounded:
            notes.append(
                f"CMIS has no such set of rights, so these got fewer: {', '.join(rounded)}."
            )
        return " ".join(notes)
