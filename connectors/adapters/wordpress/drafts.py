"""What the site should hold for a change, and what of the item it cannot."""

import re
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from connectors.adapters.wordpress import fitting
from connectors.adapters.wordpress.names import LOWEST, Names, number_in
from connectors.adapters.wordpress.site import Kind, Site
from connectors.adapters.wordpress.vocabulary import COMMENT, MEDIUM, MENU, MENU_ITEM, META, USER
from connectors.documents import access
from connectors.errors import ItemError, Unsupported
from connectors.item import Item, Reference
from connectors.values import Value
from connectors.writing import Change, Transfer

# WordPress's own bookkeeping, and what it derives from a post's other fields or its file.
INTERNAL_META = re.compile(
    r"meta\.(_edit_(last|lock)|_(ping|enclose|trackback)me|_thumbnail_id|_attachment_original_parent_id"
    r"|_(wp|wpas|oembed|menu_item|publicize)_.*)"
)
# What follows from something else, or is never given to an item.
_DERIVED = ("protected", "mime_type", "roles")
# WordPress fills these in where they are empty.
_NEVER_EMPTY = {
    *("slug", "date", "status", "name", "nickname", "email", "filename", "format", "type"),
    *("comment_status", "ping_status", "author_ip", "author_user_agent"),
}
# Nothing is lost with these values where a type has no such field.
_UNSET = ("standard", "open", "closed")
_BINNED = ("trash", "post-trashed", "auto-draft", "spam")


@dataclass(slots=True)
class Draft:
    change: Change
    kind: Kind
    # What the write updates: the change's `existing`, or an item in the trash.
    held: Item | None
    # Only what the write decides: attributes, and by reference type the numbers on the site.
    values: dict[str, Value] = field(default_factory=dict)
    numbers: dict[str, list[int]] = field(default_factory=dict)
    # Terms that the item gives by name, and that the site lacks: their type and name.
    new_terms: list[tuple[str, str]] = field(default_factory=list)
    unresolved: list[Reference] = field(default_factory=list)
    altered: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> set[str]:
        return {*self.values, *self.numbers}


def numbers_of(item: Item, reference: str) -> list[int]:
    return sorted(number_in(to) for type, to in item.references if type == reference)


class Drafter:
    def __init__(self, site: Site, names: Names, transfer: Transfer) -> None:
        self._site, self._names = site, names
        self._transfer, self._guarded = transfer, transfer.keep_permissions
        self._from_wordpress = transfer.source.metadata.get("system") == "wordpress"
        self._described = {kind.name for kind in transfer.source.reference_types}

    def draft(self, change: Change) -> Draft:
        """For a full item of the source. Raises ItemError."""
        draft = Draft(change, fitting.require_kind(self._site, change.item.type), change.existing)
        item, kind = change.item, draft.kind
        given = dict.fromkeys(change.retired) | self._kept_anyway(change) | item.attributes
        if "protected" in given:
            given.setdefault("password", None)
        self._take_references(draft, self._described)
        self._take_values(draft, given)
        if kind.family in ("term", "user"):
            draft.notes += self._names.rename(kind, item, draft.values, change.existing)
        if change.existing is None:
            self._fill_in(draft)
        if kind.type == MEDIUM:
            self._medium(draft)
        elif kind.type == MENU_ITEM:
            self._menu_item(draft)
        elif kind.family == "post":
            self._post(draft)
        elif kind.type == COMMENT and not draft.numbers.get("post"):
            raise ItemError("A comment needs a reference `post` to a post that is on the site.")
        elif kind.type == MENU and draft.values.pop("auto_add", False):
            draft.altered.append(
                "It does not add new pages by itself, or each page that arrives would be in it "
                "twice. Turn that on in WordPress once the site has moved."
            )
        if kind.family == "post" and access.is_closed_by_list(change, self._transfer):
            _keep_closed(draft)
        if item.body:
            draft.altered.append("Its body is not kept. Give `content` a rule.")
        if extra := item.attachments[kind.type == MEDIUM :]:
            names = ", ".join(attachment.name for attachment in extra)
            draft.altered.append(f"Only a medium has a file, and just one. Not kept: {names}.")
        return draft

    def original(self, change: Change, held: Item | None) -> Draft:
        """For an item as the site once had it, and now has as `held`."""
        draft = Draft(change, fitting.require_kind(self._site, change.item.type), held)
        self._take_references(draft, set(fitting.reference_fields(draft.kind)))
        emptied = dict.fromkeys(held.attributes if held else ())
        self._take_values(draft, emptied | change.item.attributes)
        if draft.kind.type == USER and not held and change.item.attributes["roles"] != [LOWEST]:
            draft.altered.append(f"It has come back as a {LOWEST}.")
        return draft

    def _kept_anyway(self, change: Change) -> dict[str, Value]:
        """A rule that does not mention a password does not lift it."""
        if not (change.unshaped and self._from_wordpress and self._guarded):
            return {}
        held = change.unshaped.attributes
        return {name: held[name] for name in ("status", "password", "protected") if name in held}

    def _take_values(self, draft: Draft, given: Mapping[str, Value]) -> None:
        kind, known = draft.kind, fitting.attributes_of(draft.kind)
        unregistered = []
        for spelt, value in given.items():
            name = spelt if spelt.startswith(META) else spelt.lower()
            if name.startswith(META):
                if (schema := kind.meta.get(name.removeprefix(META))) is not None:
                    draft.values[name] = fitting.fit_meta(name, schema, value)
                elif value not in (None, "", []) and not INTERNAL_META.fullmatch(name):
                    unregistered.append(name.removeprefix(META))
            elif name in known and name not in _DERIVED:
                self._take_value(draft, name, fitting.fit(known[name], value))
            elif kind.family == "post":
                self._take_names(draft, name, value)
        if unregistered:
            draft.altered.append(
                "These custom fields are not kept, since the site does not register them with "
                f"`show_in_rest`: {', '.join(unregistered)}."
            )

    def _take_value(self, draft: Draft, name: str, value: Value) -> None:
        if (name, value) == ("template", "default"):
            value = ""
        if not fitting.has_field(draft.kind, name):
            if value and value not in _UNSET:
                draft.altered.append(f"Its {name} is not kept: a {draft.kind.type} has none here.")
        elif value or name not in _NEVER_EMPTY:
            draft.values[name] = value

    def _take_names(self, draft: Draft, name: str, value: Value) -> None:
        """A table gives terms by their names, and an author by a login."""
        kind = draft.kind
        if not (reference := fitting.named_reference(kind, name)):
            return
        other = self._site.kinds[USER if reference == "author" else reference]
        draft.numbers[reference] = []
        for each in filter(None, (fitting.text(name, v).strip() for v in fitting.listed(value))):
            if number := self._names.number(other, each):
                draft.numbers[reference].append(number)
            elif other.type == USER:
                draft.altered.append(f"The site has no user {each!r} to be its author.")
            else:
                draft.new_terms.append((other.type, each))
        if reference == "author" and not draft.numbers[reference]:
            del draft.numbers[reference]

    def _take_references(self, draft: Draft, described: set[str]) -> None:
        change, kind = draft.change, draft.kind
        fields = fitting.reference_fields(kind)
        draft.numbers = {name: [] for name in fields if {name, fields[name]} & described}
        lost = set()
        for reference in change.item.references:
            name, id = (
                fitting.reference_called(kind, reference.type),
                change.links.get(reference.to),
            )
            other = self._site.kinds.get(id.partition(":")[0]) if id else None
            if not name:
                lost.add(reference.type)
            elif id is None:
                draft.unresolved.append(reference)
            elif other and fitting.leads_to(kind, name, other):
                draft.numbers.setdefault(name, []).append(number_in(id))
            else:
                draft.altered.append(f"Its {name} cannot be {id}, and is left out.")
        for name in {fitting.reference_called(kind, type) for type, _ in draft.unresolved}:
            # The term that has not arrived may be one that the post has, under another id.
            if draft.held and name in (taxonomy.type for taxonomy in kind.taxonomies.values()):
                draft.numbers.setdefault(name, []).extend(numbers_of(draft.held, name))
        # `review` names the references of other systems.
        if lost and self._from_wordpress:
            names = ", ".join(sorted(lost))
            draft.altered.append(f"Its {names} is not kept: a {kind.type} has none here.")
        if kind.family == "post" and draft.numbers.get("author") == []:
            del draft.numbers["author"]
            waits = any(type == "author" for type, _ in draft.unresolved)
            if self._from_wordpress and not waits:
                owner = change.existing and change.existing.creator
                owner = owner or self._site.account["username"]
                draft.altered.append(f"It has no author, and so belongs to {owner}.")

    def _fill_in(self, draft: Draft) -> None:
        """In place of WordPress's defaults, which would publish or classify it."""
        item, kind = draft.change.item, draft.kind
        defaults: dict[str, Value] = {"comment_status": "closed", "ping_status": "closed"}
        if item.created:
            defaults["date"] = fitting.instant(item.created)
        if kind.type == COMMENT:
            defaults |= {"status": "hold", "author_name": "", "author_email": ""}
        elif kind.family == "term":
            defaults["name"] = item.name
        for name, value in defaults.items():
            if name in fitting.attributes_of(kind) and fitting.has_field(kind, name):
                draft.values.setdefault(name, value)

    def _post(self, draft: Draft) -> None:
        values = draft.values
        for name, instead in (("status", "draft"), ("format", "standard")):
            choices = fitting.allowed(draft.kind, name)
            if name in values and choices and values[name] not in choices:
                draft.altered.append(
                    f"The site has no {name} {values[name]!r}, so it is {instead}."
                )
                values[name] = instead
        if values.get("password") and values.get("sticky"):
            values["sticky"] = False
            draft.altered.append("It is not sticky: WordPress refuses that beside a password.")

    def _menu_item(self, draft: Draft) -> None:
        values = draft.values
        if values.get("menu_order") == 0:
            values["menu_order"] = 1
        if numbers := draft.numbers.get("object"):
            to = next(to for type, to in draft.change.item.references if type == "object")
            other = self._site.kinds[draft.change.links[to].partition(":")[0]]
            values["type"] = "post_type" if other.family == "post" else "taxonomy"
            values["object"] = other.name
            values.pop("url", None)
        if not numbers and values.get("type") in ("post_type", "taxonomy"):
            raise ItemError(f"The {values.get('object')} that it leads to is not on the site.")

    def _medium(self, draft: Draft) -> None:
        change, values = draft.change, draft.values
        item, existing = change.item, change.existing
        if not item.attachments:
            raise ItemError("A medium needs a file, and it has none.")
        name = values.setdefault("filename", fitting.text("name", item.name))
        if existing is None and not values.get("title") and not self._from_wordpress:
            values["title"] = PurePosixPath(name).stem
        if "status" in values:
            values["status"] = (
                "inherit" if values["status"] in ("inherit", "publish") else "private"
            )
        elif self._guarded and _is_closed_file(change.unshaped or item):
            values["status"] = "private"
            draft.notes.append("It is private, since not everybody may read its file.")
        if any(type == "attached_to" for type, _ in draft.unresolved):
            self._without_its_post(draft)
        elif self._guarded and (change.unshaped or item).approval_status == "trash":
            values["status"] = "private"
            draft.notes.append("It is private, since its post is in the source's trash.")

    def _without_its_post(self, draft: Draft) -> None:
        item, existing, values = draft.change.item, draft.change.existing, draft.values
        if existing and numbers_of(existing, "attached_to"):
            del draft.numbers["attached_to"]
            return
        # Unattached, it would take its slug away from a page.
        if "slug" in values:
            values["slug"] = f"{values['slug']}-unattached"
            draft.notes.append("Its slug ends in -unattached until its post arrives.")
        if (
            self._guarded
            and values.get("status") != "private"
            and item.approval_status != "publish"
        ):
            values["status"] = "private"
            draft.altered.append(
                "It is private until its post arrives, since that may not be public. Select the "
                "post too, or give the job `permissions: target`."
            )


def require_content(item: Item) -> None:
    if (status := item.attributes.get("status")) in _BINNED:
        raise Unsupported(f"Its status is {status}, and such an item is not moved.")


def statuses_of(change: Change) -> tuple[Value, Value]:
    """After the rules, and before them."""
    given, own = (
        next((value for name, value in item.attributes.items() if name.lower() == "status"), None)
        for item in (change.item, change.unshaped or change.item)
    )
    return given, own


def _keep_closed(draft: Draft) -> None:
    """For an item whose `acl` does not let everyone read it. A rule for `status` overrules that."""
    change = draft.change
    given, own = statuses_of(change)
    if given not in (None, own):
        return
    if draft.kind.type == MEDIUM:
        raise ItemError(
            "Not everyone may read it at the source, and WordPress serves a file to whoever has "
            "its address. Give `status` a rule, or give the job `permissions: target`."
        )
    held = change.existing and change.existing.approval_status
    if draft.values.get("status", held) in ("publish", "future"):
        draft.values["status"] = "private"
        draft.notes.append("It is private, since not everyone may read it at the source.")


def _is_closed_file(item: Item) -> bool:
    mode, folders = item.attributes.get("mode"), item.attributes.get("folder_access")
    if not (isinstance(mode, int) and isinstance(folders, int)):
        return False
    return not (mode & stat.S_IROTH and folders & stat.S_IXOTH)
