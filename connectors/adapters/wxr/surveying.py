"""One pass through an export, to check it and to give each of its items an entry."""

import re

from connectors.adapters.wordpress.vocabulary import COMMENT, MEDIUM, MENU, USER, Family
from connectors.adapters.wxr import meta
from connectors.adapters.wxr.entries import Entries, Entry, fold, number_of, slug_of
from connectors.adapters.wxr.export import ExportFile, Place
from connectors.adapters.wxr.extent import Extent
from connectors.adapters.wxr.ids import give_ids
from connectors.adapters.wxr.outline import Outline, name_of_site
from connectors.adapters.wxr.records import AUTHOR, FORMAT, POST, TERM, Named, Record
from connectors.adapters.wxr.split import Export
from connectors.adapters.wxr.upload import root_of
from connectors.errors import Stop
from connectors.findings import Findings
from connectors.values import fingerprint

VERSIONS = ("1.0", "1.1", "1.2")
# By status, what a live site does not list either.
_POSTS_LEFT_OUT = {"trash": "posts in the trash", "auto-draft": "drafts that nobody saved"}
_COMMENTS_LEFT_OUT = {"spam": "spam comments", "trash": "comments in the trash"}
_MOST_MEDIA_ROOTS = 5
_ONE_EXPORT = "Let `path` name the files of one export only."


class Survey:
    def __init__(self, export: Export, entries: Entries) -> None:
        self._export, self._entries = export, entries
        self._outline, self._extent, self._findings = Outline(), Extent(), Findings()
        self._header: dict[str, str] = {}
        self._keys: dict[tuple[Family, str], set[str]] = {}
        self._media_roots: set[str] = set()

    def run(self) -> Outline:
        for file in self._export.files:
            self._read(file)
        outline = self._outline
        for (family, kind), keys in self._keys.items():
            outline.kinds.setdefault(family, {})[kind] = sorted(keys)
        give_ids(self._entries, outline, self._findings)
        outline.counts, outline.scope = self._entries.counts(), self._extent.scope()
        outline.is_partial = self._extent.is_partial()
        outline.openings = [file.opening for file in self._export.files]
        self._read_header()
        outline.remarks += self._findings.lines()
        return outline

    def _read(self, file: ExportFile) -> None:
        take = {POST: self._post, TERM: self._term, AUTHOR: self._author}
        header: dict[str, str] = {}
        is_wxr = False
        self._extent.add_file()
        for place, record in self._export.records(file):
            is_wxr = is_wxr or any(name.startswith("wp:") for name in record.fields)
            if record.kind in take:
                take[record.kind](place, record)
            else:
                header.setdefault(record.kind, record[record.kind])
                self._require_same_site(file, header)
        if not is_wxr:
            raise Stop(
                f"{file.path} is a plain RSS feed, without ids, drafts or pages, and not "
                "an export. In WordPress, choose Tools, then Export."
            )
        self._header = header | self._header

    def _require_same_site(self, file: ExportFile, header: dict[str, str]) -> None:
        for field in header.keys() & self._header.keys() & {"wp:base_blog_url", "link"}:
            own, other = (name_of_site(each[field].rstrip("/")) for each in (header, self._header))
            if own != other:
                raise Stop(f"{file.path} is of {own}, and another file of {other}. {_ONE_EXPORT}")

    def _read_header(self) -> None:
        header, outline = self._header, self._outline
        # In a network, `base_site_url` is the main site's, which is another.
        own = [header.get("wp:base_blog_url"), header.get("link")]
        roots = filter(None, own if any(own) else [header.get("wp:base_site_url")])
        outline.sites = list(dict.fromkeys(root.rstrip("/") for root in roots))
        below = tuple(f"{site}/" for site in outline.sites)
        outline.media_roots = sorted(r for r in self._media_roots if not r.startswith(below))
        version = header.get("wp:wxr_version")
        if version in VERSIONS:
            outline.version = version
        else:
            said = f"the unknown version {version!r}" if version else "no version"
            outline.remarks.append(f"The export gives {said}. It is read as 1.0 to 1.2 are.")

    def _post(self, place: Place, post: Record) -> None:
        kind, number = post["wp:post_type"] or "post", number_of(post["wp:post_id"])
        self._extent.add_post(kind, post)
        if reason := _POSTS_LEFT_OUT.get(post["wp:status"]):
            self._findings.add(f"Left out: {reason}", f"{kind}:{number}")
            for comment in post.comments:
                example = f"{COMMENT}:{comment['wp:comment_id']}"
                self._findings.add(f"Left out: comments on {reason}", example)
            self._entries.leave_out(number)
            return
        if kind == MEDIUM:
            if len(self._media_roots) < _MOST_MEDIA_ROOTS and (root := root_of(post)):
                self._media_roots.add(root)
        elif re.search(r"//[^/?]+/[^?]+$", post["link"]):
            self._outline.pretty = True
        menu = next((fold(term.slug) for term in post.terms if term.taxonomy == MENU), "")
        slug, date = post["wp:post_name"], post["wp:post_date"]
        mark = fingerprint([post["guid"] or [slug or post["title"], date], menu])[:8]
        entry = Entry("post", kind, number, fold(slug), "", mark, date, menu, *place)
        if self._is_in_earlier_file(entry, post):
            return
        entry = self._add(entry._replace(status=post["wp:status"]), post)
        self._named_by(place, post)
        for part, comment in enumerate(post.comments):
            self._comment(entry, part, comment)

    def _is_in_earlier_file(self, entry: Entry, post: Record) -> bool:
        """As a medium is in both an export of posts and one of media."""
        export, file = self._export, self._export.file_at(entry.place)
        for known in self._entries.numbered("post", entry.number) if export.files[1:] else ():
            other = export.file_at(known.place)
            if other is file or (known.kind, known.mark) != (entry.kind, entry.mark):
                continue
            if export.at(known.place) != post:
                raise Stop(
                    f"{other.path} and {file.path} have different versions of "
                    f"{entry.kind}:{entry.number}. {_ONE_EXPORT}"
                )
            return True
        return False

    def _named_by(self, place: Place, post: Record) -> None:
        """Terms and authors that no element of their own declares."""
        if (login := post["dc:creator"]) and not self._entries.user(login):
            self._add(Entry("user", USER, "", fold(login), "", fold(login), "", "", *place, 0))
        for part, term in enumerate(post.terms):
            if term.taxonomy != FORMAT and not self._entries.term(term):
                self._add(_term_entry(term, "", place)._replace(part=part))

    def _comment(self, post: Entry, part: int, comment: Record) -> None:
        number, date = number_of(comment["wp:comment_id"]), comment["wp:comment_date"]
        if reason := _COMMENTS_LEFT_OUT.get(comment["wp:comment_approved"]):
            self._findings.add(f"Left out: {reason}", f"{COMMENT}:{number}")
            return
        mark = fingerprint([post.number, post.mark, date, comment["wp:comment_author"]])[:8]
        entry = Entry("comment", COMMENT, number, "", "", mark, date, "", *post.place, part)
        self._add(entry._replace(holder=post.row), comment)

    def _term(self, place: Place, record: Record) -> None:
        self._extent.add_term()
        taxonomy = record["wp:term_taxonomy"] or "category"
        term = Named(taxonomy, record["wp:term_slug"], record["wp:term_name"])
        if taxonomy != FORMAT:
            self._declare(_term_entry(term, number_of(record["wp:term_id"]), place), record)

    def _author(self, place: Place, record: Record) -> None:
        number, key = number_of(record["wp:author_id"]), fold(record["wp:author_login"])
        self._declare(Entry("user", USER, number, key, "", key, "", "", *place), record)

    def _declare(self, entry: Entry, record: Record) -> None:
        known = self._entries.keyed(entry.family, entry.kind, entry.key)
        if known and known.part is None and self._repeats_header(known, entry, record):
            return
        if known and known.part is not None:
            self._entries.remove(known)
        elif known and entry.number in ("", known.number):
            self._findings.add("Declared twice, and taken as one", f"{entry.kind} {entry.key}")
            self._entries.add_repeat(known, entry.place)
            self._note_keys(entry, record)
            return
        self._add(entry, record)

    def _repeats_header(self, known: Entry, entry: Entry, record: Record) -> bool:
        """Each piece of a split export declares all terms and authors."""
        export = self._export
        is_earlier = export.file_at(known.place) is not export.file_at(entry.place)
        return is_earlier and export.at(known.place) == record

    def _add(self, entry: Entry, record: Record | None = None) -> Entry:
        self._note_keys(entry, record)
        return self._entries.add(entry)

    def _note_keys(self, entry: Entry, record: Record | None) -> None:
        keys = self._keys.setdefault((entry.family, entry.kind), set())
        for key in record.meta if record else ():
            if meta.is_housekeeping(key):
                example = re.sub(r"[0-9a-f]{32}$", "*", key)
                self._findings.add("Left out: WordPress's own caches and editing marks", example)
            elif meta.is_field(entry.kind, key):
                keys.add(key)


def _term_entry(term: Named, number: str, place: Place) -> Entry:
    key = fold(slug_of(term))
    return Entry("term", term.taxonomy, number, key, fold(term.name), key, "", "", *place)
