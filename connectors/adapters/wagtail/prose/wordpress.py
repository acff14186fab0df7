"""Expand WordPress's own shortcodes and block comments, as far as a body tells how."""

import json
import re
from contextlib import suppress
from html import escape, unescape

from connectors.adapters.wagtail.prose.parts import Losses

# Elements of Motion's own, which name a WordPress post by its number.
MEDIUM, REUSED = "wp-medium", "wp-reused"

_SHORTCODE = re.compile(
    r"(?P<escaped>\[)?\[(?P<name>caption|wp_caption|gallery|playlist|embed|audio|video)(?![\w-])"
    r"(?P<attributes>[^\[\]]*)\]"
    r"(?:(?P<inner>(?:(?!\[(?P=name)[\s\]]).)*?)\[/(?P=name)\])?(?(escaped)\])",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_FOREIGN = re.compile(r"(?<!\[)\[(?:/([a-z][\w-]*)|([a-z][\w-]*) [\w-]+=[^\[\]]*)\]")
_VOID_BLOCK = re.compile(r"<!--\s+wp:(?P<name>[\w/-]+)\s+(?P<json>\{(?:(?!-->).)*\}\s+)?/-->", re.S)
_CAPTIONED = re.compile(r"\s*((?:<a\b[^>]*>\s*)?<img\b[^>]*>(?:\s*</a>)?)(.*)", re.DOTALL)
_PLAYABLE = ("src", "mp3", "m4a", "ogg", "wav", "flac", "mp4", "m4v", "webm", "ogv", "mov", "wmv")


def has_blocks(content: str) -> bool:
    """WordPress then makes no paragraphs out of blank lines."""
    return "<!-- wp:" in content


def expand(content: str, losses: Losses) -> str:
    drawn: set[str] = set()
    content = _VOID_BLOCK.sub(lambda found: _block(found, drawn), content)
    if drawn:
        losses.meaning.add(f"blocks that WordPress draws (left out: {', '.join(sorted(drawn))})")
    for found in _FOREIGN.finditer(_SHORTCODE.sub("", content)):
        losses.meaning.add(f"the shortcode [{found[1] or found[2]}] (it shows as text)")
    return _SHORTCODE.sub(lambda found: _shortcode(found, losses), content)


def _block(found: re.Match[str], drawn: set[str]) -> str:
    """A block without HTML is drawn by WordPress each time."""
    name = found["name"].removeprefix("core/")
    with suppress(ValueError, KeyError, TypeError):
        if name == "block":
            return f'<{REUSED} id="{int(json.loads(found["json"])["ref"])}"/>'
    drawn.add(name)
    return "<!-- wp: -->"


def _shortcode(found: re.Match[str], losses: Losses) -> str:
    if found["escaped"]:
        return found[0][1:-1]
    name, inner = found["name"], found["inner"] or ""
    pairs = _ATTRIBUTE.findall(found["attributes"])
    attributes = {key.lower(): "".join(value) for key, *value in pairs}
    if bare := re.match(r"\s+(https?://\S+)", found["attributes"]):
        attributes["src"] = bare[1]
    if name.endswith("caption"):
        parts = _CAPTIONED.match(inner)
        shown, words = parts.groups() if parts else (inner, "")
        caption = f"<figcaption>{attributes.get('caption', '')} {words}</figcaption>"
        return f'<figure class="{escape(attributes.get("align", ""))}">{shown}{caption}</figure>'
    if name == "embed":
        return f"<p>{inner or attributes.get('src', '')}</p>"
    if ids := re.findall(r"\d+", attributes.get("ids") or attributes.get("include", "")):
        return "".join(f'<{MEDIUM} id="{id}"/>' for id in ids) + inner
    if urls := [escape(unescape(attributes[key])) for key in _PLAYABLE if attributes.get(key)]:
        sources = "".join(f'<source src="{url}">' for url in urls)
        return f"<{name} controls>{sources}</{name}>{inner}"
    losses.meaning.add(f"[{name}] without ids or a file (left out)")
    return inner
