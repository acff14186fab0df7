"""URLs in HTML."""

import re
from collections.abc import Mapping
from functools import partial

from connectors.mentions.formats import urls
from connectors.mentions.formats.edits import Edit, moved
from connectors.mentions.formats.escapes import Entities
from connectors.mentions.formats.search import Search
from connectors.mentions.formats.spliced import Spliced

# Once begun, neither can fail, so nothing is read twice. Tags without attributes pass as text.
_COMMENT = r"!(?=--)(?!-- /?wp:[\w/-]++ /?-->)(?P<comment>(?s:.*?))(?:-->|\Z)"
_TAG = (
    r"(?P<tag>(?i:script|style)(?=[\s/>])|[A-Za-z][^\s/<>]*+(?=\s|/[^/>]))"
    r"""(?P<attributes>(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))*+)(?P<closed>>)?"""
)
MARKUP = f"<(?:{_COMMENT}|{_TAG})"
_ATTRIBUTE = re.compile(r"""([^\s/=]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""")
# By the group that holds an attribute's value.
_ENTITIES = {2: Entities('"'), 3: Entities("'"), 4: Entities("\"'` \t\n\r\f")}
_TEXT, _MAYBE_PLAIN = Entities(), Entities(surely_html=False)
_ENDS_VALUE = re.compile(r'[\s<>"]')
_CODE_END = {name: re.compile(rf"</(?i:{name})[\s/>]|\Z") for name in ("script", "style")}

_SHOWN = {"src", "poster", "data", "background", "data-src"}
_LINKED = {"href", "xlink:href", "cite", "action", "formaction", "longdesc"}
_SHOW_THEIR_HREF = {"link", "image", "use"}


class Html(Spliced):
    token = re.compile(MARKUP)

    def edits(self, text: str, search: Search) -> list[Edit]:
        if urls.WHOLE.fullmatch(text):
            shown = urls.is_media(text)
            scan = partial(urls.single, search=search, embedded=shown, unsafe=_ENDS_VALUE)
            return _MAYBE_PLAIN.through(text, scan)
        # Plugins keep data where a body belongs. A quotation is not taken for a JSON string.
        edits = None if text.lstrip().startswith('"') else self.data(text, search)
        return self.markup(text, search) if edits is None else edits

    def markup(self, text: str, search: Search) -> list[Edit]:
        edits: list[Edit] = []
        has_tags, has_urls = "<" in text, urls.may_hold(text)
        has_tokens, done = has_tags or "[" in text, 0
        while has_tokens and (found := self.token.search(text, done)):
            if has_urls:
                edits += self._prose(text, done, found.start(), search, has_tags)
            edits += self.token_edits(found, search)
            done = found.end()
            if found["tag"] and (end := _CODE_END.get(name := found["tag"].lower())):
                code = text[done : next(end.finditer(text, done)).start()]
                edits += moved((urls.css if name == "style" else urls.bare)(code, search), done)
                done += len(code)
        return edits + self._prose(text, done, len(text), search, has_tags) if has_urls else edits

    def _prose(self, text: str, start: int, end: int, search: Search, has_tags: bool) -> list[Edit]:
        prose = text[start:end]
        if not urls.may_hold(prose):
            return []
        # Marks in place of the tags around it keep a link's text from seeming to stand alone.
        before = "" if not start else "]" if text[start - 1] == "]" else ">"
        prose = before + prose + ("<" if end < len(text) else "")
        scan = partial(urls.bare, search=search, embeds=True)
        return (_TEXT if has_tags else _MAYBE_PLAIN).through(prose, scan, start - len(before))

    def token_edits(self, found: re.Match[str], search: Search) -> list[Edit]:
        if not found["tag"]:
            return moved(self.comment(found["comment"], search), found.start("comment"))
        if not found["closed"]:  # as in "x <y", after which links and shortcodes still count
            return moved(self.markup(found[0].replace("<", " "), search), found.start())
        tag, edits = found["tag"].lower(), []
        attributes = [
            (each[1].lower(), each[group], group, each)
            for each in _ATTRIBUTE.finditer(found.string, *found.span("attributes"))
            if (group := each.lastindex or 0) > 1
        ]
        values = {name: raw for name, raw, _, _ in attributes}
        for name, raw, group, each in attributes:
            entities = _ENTITIES[group]
            if inner := self.attribute(tag, values, name, entities.unescape(raw), search):
                edits += entities.escape(inner, raw, each.start(group))
        return edits

    def comment(self, text: str, search: Search) -> list[Edit]:
        return urls.bare(text, search)

    def attribute(
        self, tag: str, others: Mapping[str, str], name: str, value: str, search: Search
    ) -> list[Edit]:
        if name in _LINKED:
            return urls.single(value, search, tag in _SHOW_THEIR_HREF)
        if name in _SHOWN:
            return urls.single(value, search, True)
        if name.endswith("srcset"):
            return urls.srcset(value, search)
        if name == "style":
            return urls.css(value, search)
        if name.startswith("data-"):
            return self.nested(value, search.inside())
        return urls.bare(value, search) if "/" in value and not name.startswith("xmlns") else []
