"""An export's entries as the items that the live site would give."""

import mimetypes
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from connectors.adapters.wordpress import vocabulary
from connectors.adapters.wordpress.vocabulary import MEDIUM, MENU_ITEM, plain
from connectors.adapters.wxr import meta
from connectors.adapters.wxr.addressing import Addressing
from connectors.adapters.wxr.entries import Entry, slug_of
from connectors.adapters.wxr.index import Index
from connectors.adapters.wxr.media import Media
from connectors.adapters.wxr.records import AUTHOR, FORMAT, TERM, Named, Record
from connectors.adapters.wxr.referring import BLOCK, Referring
from connectors.adapters.wxr.upload import Upload
from connectors.errors import ItemError
from connectors.findings import Findings
from connectors.item import Item, Reference
from connectors.values import Value

# Python's own table, and not the machine's, so that all runners agree.
_MIME_TYPES = mimetypes.MimeTypes()
_MIME_TYPES.add_type("image/webp", ".webp")
_ZONELESS = "Local times read as UTC, since `timezone` is not set"


class Items:
    def __init__(self, index: Index, media: Media, settings: Mapping[str, Any]) -> None:
        self._index, self._media, self._zone = index, media, settings["timezone"]
        self.findings = Findings()
        self._referring, self._addressing = Referring(index, self.findings), Addressing(index)
        self._logins: dict[str, str] = {}

    def make(self, entry: Entry) -> tuple[Item, ItemError | None]:
        """The item in full, and why its file is missing if it is."""
        if entry.family == "post" and entry.kind == MEDIUM:
            return self._medium(entry)
        makers = {"post": self._post, "term": self._term, "user": self._user}
        item = makers.get(entry.family, self._comment)(entry)
        is_only_named = entry.family in ("term", "user") and entry.part is not None
        item.sketch = is_only_named and self._index.outline.is_partial
        return item, None

    def _post(self, entry: Entry) -> Item:
        post = self._index.export.at(entry.place)
        if entry.kind == MENU_ITEM:
            return self._build_post(entry, post, _menu_item(post))
        format = next((term.slug for term in post.terms if term.taxonomy == FORMAT), "")
        is_post, order = entry.kind == "post", _integer(post["wp:menu_order"])
        attributes = self._common(entry, post) | {
            "content": post.body("content:encoded"),
            "excerpt": post.body("excerpt:encoded"),
            "password": post["wp:post_password"],
            "sticky": post["wp:is_sticky"] == "1" if is_post else None,
            "format": format.removeprefix("post-format-") or ("standard" if is_post else None),
            "menu_order": order if order or entry.kind == "page" else None,
        }
        if entry.kind == BLOCK:
            excerpt = attributes["excerpt"] or None
            attributes |= {"comment_status": None, "ping_status": None, "excerpt": excerpt}
        return self._build_post(entry, post, attributes)

    def _medium(self, entry: Entry) -> tuple[Item, ItemError | None]:
        post = self._index.export.at(entry.place)
        upload = Upload.of(post)
        attributes = self._common(entry, post) | {
            "caption": post.body("excerpt:encoded"),
            "description": post.body("content:encoded"),
            "alt_text": post.custom("_wp_attachment_image_alt"),
            "mime_type": _MIME_TYPES.guess_type(f"/{upload.filename}")[0],
            "filename": upload.filename,
        }
        attachments, version, fault = [], None, None
        try:
            attachment, version = self._media.find(upload)
            attachments.append(attachment)
        except ItemError as error:
            fault = error
        item = self._build_post(entry, post, attributes, upload.addresses, version)
        item.attachments = attachments
        item.size += sum(each.size or 0 for each in attachments)
        if item.approval_status == "inherit":
            item.approval_status = self._referring.status_of_holder(item, post) or "inherit"
        return item, fault

    def _common(self, entry: Entry, post: Record) -> dict[str, Value]:
        template = post.custom("_wp_page_template")
        return {
            "title": post["title"],
            "slug": post["wp:post_name"],
            # What does not say that it is public is not.
            "status": post["wp:status"] or ("inherit" if entry.kind == MEDIUM else "draft"),
            "date": self._time(entry, post, "wp:post_date") or _published(post),
            "template": "" if template == "default" else template,
            "comment_status": post["wp:comment_status"] or None,
            "ping_status": post["wp:ping_status"] or None,
        }

    def _build_post(
        self,
        entry: Entry,
        post: Record,
        attributes: dict[str, Value],
        files: dict[str, str] | None = None,
        version: Value = None,
    ) -> Item:
        author, files = self._referring.author_of(entry, post), files or {}
        pages = self._addressing.of_post(entry, post)
        return self._build(
            entry,
            attributes | meta.fields(entry.kind, post),
            self._referring.of_post(entry, post),
            {url: role for url, role in pages.items() if url not in files} | files,
            link=None if entry.kind == MENU_ITEM else post["link"],
            modified=self._time(entry, post, "wp:post_modified"),
            creator=author and self._login(author),
            floating=post["wp:post_date_gmt"].startswith("0000")
            and post["wp:status"] in ("draft", "pending"),
            file=version,
        )

    def _comment(self, entry: Entry) -> Item:
        assert entry.part is not None
        post = self._index.export.at(entry.place)
        comment = post.comments[entry.part]
        attributes = {
            "content": comment.body("wp:comment_content"),
            "status": "approved" if comment["wp:comment_approved"] == "1" else "hold",
            "type": comment["wp:comment_type"] or "comment",
            "date": self._time(entry, comment, "wp:comment_date"),
            "author_name": plain(comment["wp:comment_author"]),
            "author_email": comment["wp:comment_author_email"],
            "author_url": comment["wp:comment_author_url"],
            "author_ip": comment["wp:comment_author_IP"],
        }
        return self._build(
            entry,
            attributes | meta.fields(entry.kind, comment),
            self._referring.of_comment(entry, comment, self._index.entries.holder_of(entry)),
            vocabulary.comment_addresses(entry.number, post["link"]) if entry.number else {},
            creator=attributes["author_name"],
        )

    def _term(self, entry: Entry) -> Item:
        record = self._declaration(entry)
        attributes = {
            "name": plain(record["wp:term_name"]),
            "slug": _slug(record),
            "description": record.body("wp:term_description"),
        }
        links = self._addressing.term_links(entry, self._slugs_down_to(entry, record))
        return self._build(
            entry,
            attributes | meta.fields(entry.kind, record),
            self._referring.of_term(entry, record),
            self._addressing.of_term(entry, links),
            link=next(iter(links), None),
        )

    def _slugs_down_to(self, term: Entry, record: Record) -> list[str]:
        slugs = {term.id: _slug(record)}
        while (parent := self._referring.parent_of(term, record)) and parent.id not in slugs:
            term, record = parent, self._declaration(parent)
            slugs[term.id] = _slug(record)
        return list(slugs.values())[::-1]

    def _user(self, entry: Entry) -> Item:
        record = self._declaration(entry)
        login = record["wp:author_login"]
        attributes = {
            "login": login,
            "email": record["wp:author_email"] or None,
            "name": plain(record["wp:author_display_name"]) or login,
            "first_name": plain(record["wp:author_first_name"]),
            "last_name": plain(record["wp:author_last_name"]),
        }
        link = self._addressing.user_link(re.sub(r"[ .]+", "-", login.lower().replace("@", "")))
        return self._build(entry, attributes, (), self._addressing.of_user(entry, link), link=link)

    def _login(self, user: Entry) -> str:
        if user.id not in self._logins:
            self._logins[user.id] = self._declaration(user)["wp:author_login"]
        return self._logins[user.id]

    def _declaration(self, entry: Entry) -> Record:
        """All that the export says of a term or an author."""
        export = self._index.export
        record = export.at(entry.place)
        if entry.part is not None and entry.family == "user":
            return Record(AUTHOR, {"wp:author_login": record["dc:creator"]})
        if entry.part is not None:
            term = record.terms[entry.part]
            return Record(TERM, {"wp:term_slug": term.slug, "wp:term_name": term.name})
        for repeat in map(export.at, self._index.entries.repeats(entry)):
            fields = repeat.fields | {name: text for name, text in record.fields.items() if text}
            record = Record(record.kind, fields, repeat.meta | record.meta)
        return record

    def _build(
        self,
        entry: Entry,
        attributes: dict[str, Value],
        references: Iterable[Reference],
        addresses: dict[str, str],
        **columns: Any,
    ) -> Item:
        type = self._index.outline.type_of(entry.family, entry.kind)
        number = entry.id.removeprefix(f"{type}:")
        return vocabulary.build(type, number, attributes, references, addresses, **columns)

    def _time(self, entry: Entry, record: Record, name: str) -> datetime | None:
        """A draft has only the site's local time, and zeros for GMT."""
        spelt = [(record[f"{name}_gmt"], UTC), (record[name], self._zone)]
        given = [(text, zone) for text, zone in spelt if text and not text.startswith("0000")]
        for text, zone in given:
            with suppress(ValueError, OverflowError):
                time = datetime.fromisoformat(text)
                if not (time.tzinfo or zone) and name != "wp:post_modified":
                    self.findings.add(_ZONELESS, entry.id)
                return time.replace(tzinfo=time.tzinfo or zone or UTC).astimezone(UTC)
        if given:
            self.findings.add("Dates that cannot be read, and are left out", entry.id)
        return None


def _menu_item(post: Record) -> dict[str, Value]:
    type = post.custom("_menu_item_type") or "custom"
    classes = meta.array(post, "_menu_item_classes").values()
    return {
        "title": post["title"],
        "status": post["wp:status"] or "draft",
        "type": type,
        "object": post.custom("_menu_item_object"),
        "url": post.custom("_menu_item_url") if type == "custom" else None,
        "description": post["content:encoded"],
        "attr_title": post["excerpt:encoded"],
        "target": post.custom("_menu_item_target"),
        "classes": [str(name) for name in classes if name],
        "xfn": post.custom("_menu_item_xfn").split(),
        "menu_order": _integer(post["wp:menu_order"]),
    }


def _slug(term: Record) -> str:
    return slug_of(Named("", term["wp:term_slug"], term["wp:term_name"]))


def _integer(text: str) -> int:
    return int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else 0


def _published(post: Record) -> datetime | None:
    """RSS's own date, for a file that has none of WordPress's."""
    with suppress(ValueError, OverflowError):
        if not post["wp:post_date"] and (time := parsedate_to_datetime(post["pubDate"])).tzinfo:
            return time.astimezone(UTC)
    return None
