"""What a record refers to, among entries whose numbers may be repeated or missing."""

from collections.abc import Callable, Iterator

from connectors.adapters.wordpress.audience import UNKNOWN
from connectors.adapters.wordpress.vocabulary import COMMENT, MEDIUM, MENU, MENU_ITEM, item_id
from connectors.adapters.wxr.entries import Entry, number_of
from connectors.adapters.wxr.index import Index
from connectors.adapters.wxr.records import FORMAT, Named, Record
from connectors.findings import Findings
from connectors.item import Item, Reference

BLOCK = "wp_block"
_DROPPED = "References dropped, since their items are in the trash or not in the export"
_MISSING = "References to posts that the export lacks. If it is split, set `path` to its folder"


class Referring:
    def __init__(self, index: Index, findings: Findings) -> None:
        self._entries, self._outline, self._findings = index.entries, index.outline, findings

    def author_of(self, entry: Entry, post: Record) -> Entry | None:
        """WordPress records who made a menu item or a reusable block, but gives it no author."""
        return None if entry.kind in (MENU_ITEM, BLOCK) else self._entries.user(post["dc:creator"])

    def of_post(self, entry: Entry, post: Record) -> Iterator[Reference]:
        if author := self.author_of(entry, post):
            yield Reference("author", author.id)
        for named in post.terms:
            if named.taxonomy != FORMAT and (term := self._entries.term(named)):
                type = self._outline.type_of("term", term.kind)
                yield Reference("menu" if type == MENU else type, term.id)
        yield from self._to_post(entry, "featured_media", post.custom("_thumbnail_id"), MEDIUM)
        if entry.kind == MENU_ITEM:
            yield from self._of_menu_item(entry, post)
        elif entry.kind == MEDIUM:
            yield from self._to_post(entry, "attached_to", post["wp:post_parent"], "")
        else:
            yield from self._to_post(entry, "parent", post["wp:post_parent"], entry.kind)

    def status_of_holder(self, medium: Item, record: Record) -> str | None:
        """That of the post which a medium is attached to. None if it is attached to none."""
        held_by = (self._entries.get(to) for type, to in medium.references if type == "attached_to")
        if post := next(held_by, None):
            return post.status or "draft"
        if not (number := number_of(record["wp:post_parent"])):
            return None
        return "trash" if self._entries.is_left_out(number) else UNKNOWN

    def of_comment(self, entry: Entry, comment: Record, post: Entry) -> Iterator[Reference]:
        yield Reference("post", post.id)
        for user in self._entries.numbered("user", number_of(comment["wp:comment_user_id"]))[:1]:
            yield Reference("author", user.id)
        if number := number_of(comment["wp:comment_parent"]):
            others = self._entries.numbered(COMMENT, number)
            if parent := next((c for c in others if c.place == entry.place and c != entry), None):
                yield Reference("parent", parent.id)
            else:
                self._findings.add(_DROPPED, f"parent of {entry.id}")

    def parent_of(self, term: Entry, record: Record) -> Entry | None:
        """Version 1.0 gives the parent's name, and later ones its slug."""
        if not (said := record["wp:term_parent"]):
            return None
        ways = [Named(term.kind, said, ""), Named(term.kind, "", said)]
        found = map(self._entries.term, ways[::-1] if self._outline.version == "1.0" else ways)
        return next((parent for parent in found if parent and parent != term), None)

    def of_term(self, entry: Entry, record: Record) -> Iterator[Reference]:
        if parent := self.parent_of(entry, record):
            yield Reference("parent", parent.id)
        elif record["wp:term_parent"]:
            self._findings.add(_DROPPED, f"parent of {entry.id}")

    def _of_menu_item(self, entry: Entry, post: Record) -> Iterator[Reference]:
        parent = post.custom("_menu_item_menu_item_parent")
        yield from self._to_post(entry, "parent", parent, MENU_ITEM, lambda e: e.menu == entry.menu)
        kind, number = post.custom("_menu_item_object"), post.custom("_menu_item_object_id")
        if post.custom("_menu_item_type") == "post_type":
            yield from self._to_post(entry, "object", number, kind)
        elif post.custom("_menu_item_type") == "taxonomy":
            terms = [t for t in self._entries.numbered("term", number_of(number)) if t.kind == kind]
            absent = item_id(self._outline.type_of("term", kind), number)
            yield Reference("object", terms[0].id if terms else absent)

    def _to_post(
        self,
        entry: Entry,
        type: str,
        number: str,
        kind: str,
        is_near: Callable[[Entry], bool] = lambda entry: True,
    ) -> Iterator[Reference]:
        """`kind` is the post type that it should lead to, if that is known."""
        if not (number := number_of(number)):
            return
        found = [
            post
            for post in self._entries.numbered("post", number)
            if post != entry and (post.kind == kind or kind not in (MEDIUM, MENU_ITEM))
        ]
        is_left_out = self._entries.is_left_out(number)
        if not (found or is_left_out):
            self._findings.add(_MISSING, f"{type} of {entry.id}")
        if found:
            best = max(found, key=lambda e: (e.kind == kind, e.kind != MEDIUM, is_near(e)))
            yield Reference(type, best.id)
        elif type == "object" or (kind and not is_left_out):
            # Another export may bring it. Until then the item that lacks it says so.
            yield Reference(type, item_id(self._outline.type_of("post", kind), number))
        elif is_left_out:
            self._findings.add(_DROPPED, f"{type} of {entry.id}")
