"""URLs on their own, in running text, in `srcset` and in CSS."""

import re
from functools import partial

from connectors.mentions.formats.edits import Edit, moved
from connectors.mentions.formats.escapes import CssEscapes, JsonEscapes, percent_encode
from connectors.mentions.formats.search import Search
from connectors.mentions.mention import URL, Mention

# A value that is nothing but a URL.
WHOLE = re.compile(
    r"""\s*+(?:(?i:https?:)?//[^\s<>"/]|/(?![/*]))(?:[^\s<>",;|]++|[,;|](?!https?:))*+\s*+"""
)
_NO_ADDRESS = re.compile(r"#|(?i:javascript:|[a-z][a-z0-9+.-]*+:(?!//))")
_MEDIA = re.compile(
    r"\.(?i:jpe?g|png|gif|webp|avif|svg|ico|bmp|mp[34]|m4[av]|og[agv]|wav|flac|webm|mov)(?:$|[?#])"
)

# What ends a URL in running text, with typographic quotes and the punctuation of East Asia.
_STOPS = (
    r"""\s\x00-\x1f<>"'`\\(){}\[\]|\xab\xbb\u2018-\u201f\u2026"""
    r"\u3001\u3002\u300c-\u300f\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"
)
_RUNNING = (
    rf"(?:[^{_STOPS},;]++|[,;](?!https?:)|\([^{_STOPS}]*+\)|\[\w*+\](?=[=\[])"
    r"|(?<=//)\[[0-9a-fA-F:]++\]|%s)++"
)
_ESCAPED = r"\\++/|\\u(?!00(?:[01].|2[027]|3[ceCE]|5[cC]|[aA]0)|20[12])[0-9a-fA-F]{4}"
_BARE = re.compile(r"[hH](?i:ttps?):(?:\\*+/){2}" + _RUNNING % _ESCAPED)
_FITS = re.compile(_RUNNING % "(?!)")
_STOP = re.compile(rf"[{_STOPS}]|[,;](?=https?:)")
_ENDS_COMMENT = re.compile(r"\*(?=/)|-(?=-\Z)")
_LINE_END = re.compile(r"[ \t]*+(?:[\r\n]|\Z|</p>)|\s*+\[/embed\]")
_LINE_START = re.compile(r"(?:[\r\n]|\A|<p>|\])[ \t]*\Z")
_SCRIPT = JsonEscapes(only_ascii=False)

_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|[^,]*+)")
_ENDS_CANDIDATE = re.compile(r"\s|\A,|,\Z")
_CSS = re.compile(
    r"""(?i:url\(\s*+|@import\s*+(?=["']))"""
    r"""(?:"((?:[^"\\\n]|\\.)*+)"|'((?:[^'\\\n]|\\.)*+)'|((?:[^\s"'()\\]|\\[^(]|\\\()++))"""
)
_CSS_ESCAPES = {1: CssEscapes('"'), 2: CssEscapes("'"), 3: CssEscapes(r"""\s"'()""")}


def is_media(url: str) -> bool:
    """Where nothing else tells, a picture, sound or film is taken to be shown."""
    return bool(_MEDIA.search(url))


def single(
    text: str, search: Search, embedded: bool, unsafe: re.Pattern[str] | None = None
) -> list[Edit]:
    """Of a text in a place for one URL, which may be relative."""
    url = text.strip()
    if not url or _NO_ADDRESS.match(url):
        return []
    escape = partial(percent_encode, unsafe) if unsafe else str
    return search.mention(Mention(URL, url, embedded), text.index(url[0]), escape)


def may_hold(text: str) -> bool:
    return "://" in text or "\\/" in text


def bare(text: str, search: Search, *, embeds: bool = False) -> list[Edit]:
    """Of absolute URLs in prose or code. With `embeds`, one on a line of its own is shown."""
    edits: list[Edit] = []
    if not may_hold(text):
        return edits
    for found in _BARE.finditer(text):
        raw, start = found[0].rstrip(".,;:!?*"), found.start()
        if "\\" in raw:
            edits += moved(_escaped(raw, search), start)
        elif not raw.endswith("://"):
            embedded = embeds and _stands_alone(text, start, start + len(raw))
            edits += search.mention(Mention(URL, raw, embedded), start, _for_running_text)
    return edits


def _stands_alone(text: str, start: int, end: int) -> bool:
    return bool(_LINE_END.match(text, end) and _LINE_START.search(text, max(0, start - 40), start))


def _escaped(raw: str, search: Search) -> list[Edit]:
    # JSON within JSON has more than one backslash before each slash.
    first, *parts = re.split(r"(?<!\\)(\\*+/)", raw)
    slash, once = parts[0], "/".join([first, *parts[1::2]])
    edits = search.mention(Mention(URL, _SCRIPT.unescape(once)), 0, _for_running_text)
    return [Edit(0, len(raw), _SCRIPT.write(new, once).replace("/", slash)) for *_, new in edits]


def _for_running_text(url: str) -> str:
    return percent_encode(
        _ENDS_COMMENT, url if _FITS.fullmatch(url) else percent_encode(_STOP, url)
    )


def srcset(text: str, search: Search) -> list[Edit]:
    edits = []
    for found in _CANDIDATE.finditer(text):
        edits += moved(single(found[1].rstrip(","), search, True, _ENDS_CANDIDATE), found.start())
    return edits


def css(text: str, search: Search) -> list[Edit]:
    edits, done = [], 0
    for found in _CSS.finditer(text):
        edits += moved(bare(text[done : found.start()], search), done)
        group, done = found.lastindex or 0, found.end()
        scan = partial(single, search=search, embedded=True)
        edits += _CSS_ESCAPES[group].through(found[group], scan, found.start(group))
    return edits + moved(bare(text[done:], search), done)
