"""The attributes of WordPress's own shortcodes."""

import re

from connectors.mentions.formats import urls
from connectors.mentions.formats.edits import Edit
from connectors.mentions.formats.escapes import Entities, percent_encode
from connectors.mentions.formats.search import ID, Scan, Search

SHORTCODE = (
    r"\[(?P<shortcode>gallery|playlist|caption|wp_caption|audio|video|embed)(?![\w-])"
    r"(?P<arguments>[^\[\]]*+)\]"
)
ATTACHMENT = re.compile(rf"(?<![\w-])(?:attachment_|caption-attachment-)({ID})(?![\w-])")
_ARGUMENT = re.compile(r"""(?:([\w-]++)\s*+=\s*+)?(?:"([^"]*+)"|'([^']*+)'|(\S+?(?=\s|/?\Z)))""")
# WordPress strips backslashes from a value, and ends the shortcode at any bracket.
_UNSAFE = {
    group: re.compile(rf"[\[\]<>\\{more}]") for group, more in {2: '"', 3: "'", 4: "\\s\"'"}.items()
}
_ENTITIES = Entities(surely_html=False)
_ENCLOSING = {"caption", "wp_caption", "audio", "video", "embed"}
_SOURCES = {
    *("", "src", "poster", "mp3", "m4a", "ogg", "wav", "wma", "flac"),
    *("mp4", "m4v", "webm", "ogv", "wmv", "flv"),
}


def edits(found: re.Match[str], search: Search, markup: Scan) -> list[Edit]:
    text, shortcode = found.string, found["shortcode"]
    # Doubled brackets show a shortcode and do not run it.
    shown = text.endswith("[", 0, found.start()) and (
        shortcode in _ENCLOSING or text.startswith("]", found.end())
    )
    edits = []
    for each in _ARGUMENT.finditer(text, *found.span("arguments")):
        group, name = each.lastindex or 0, (each[1] or "").lower()
        value = _ENTITIES.unescape(each[group])
        if shown:
            inner = urls.bare(value, search)
        elif (known := _argument(shortcode, name, value, search)) is not None:
            inner = known
        else:
            # A caption may hold markup, which has its own entities.
            inner = markup(each[group], search.inside())
            edits += [_safe(edit, group, each.start(group)) for edit in inner]
            continue
        inner = [_safe(edit, group) for edit in inner]
        edits += _ENTITIES.escape(inner, each[group], each.start(group))
    return edits


def _safe(edit: Edit, group: int, offset: int = 0) -> Edit:
    return Edit(edit.start + offset, edit.end + offset, percent_encode(_UNSAFE[group], edit.text))


def _argument(shortcode: str, name: str, value: str, search: Search) -> list[Edit] | None:
    if shortcode in ("gallery", "playlist") and name in ("ids", "include", "exclude", "id"):
        return search.ids(value, "post", name in ("ids", "include"))
    if shortcode.endswith("caption") and name in ("id", "caption_id"):
        return search.ids(value, "post", True, ATTACHMENT)
    if shortcode in ("audio", "video", "embed") and name in _SOURCES:
        is_url = name or (urls.WHOLE.fullmatch(value) and value != "/")
        return urls.single(value, search, True) if is_url else None
    return None
