import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.adapters.wagtail.prose.converting import convert
from connectors.adapters.wagtail.prose.parts import Losses, Rich
from connectors.adapters.wagtail.shapes import HEADING, HTML, ID, RICH, STREAM, STRUCT, Shape
from connectors.item import Item

CAT = Item("image:7", "image", "Cat", "", addresses={"/media/cat.png": "file"})
SONG = Item("document:8", "document", "Song", "", addresses={"/documents/8/song.mp3": "file"})
ABOUT = Item("page:9", "home.BlogPage", "About", "", addresses={"/about/": "page"})
KNOWN = {"/cat.png": CAT, "1": CAT, "/song.mp3": SONG, "2": SONG, "/?p=3": ABOUT, "3": ABOUT}
EMBED = '<embed alt="{}" embedtype="image" format="{}" id="7"/>'


class Places:
    def item(self, kind, value):
        return KNOWN.get(value)

    def url(self, url):
        return next(iter(KNOWN[url].addresses)) if url in KNOWN else url

    def link(self, url):
        return None if KNOWN.get(url) is CAT else KNOWN.get(url)

    def copy(self, item):
        return [Rich("<p>Reused</p>")]


def converted(text, shape=None, format="wordpress"):
    losses = Losses()
    return convert(text, format, shape or Shape(RICH), Places(), losses), losses


def stream(**blocks):
    return Shape(STREAM, {"text": Shape(RICH)} | blocks)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "One\r\ntwo<br>\nthree\n\n<em>Four</em>\n",
            "<p>One<br/>two<br/>three</p><p><i>Four</i></p>",
        ),
        ("<!-- wp:paragraph -->\n<p>a\nb</p>\n<!-- /wp:paragraph -->", "<p>a b</p>"),
        ("<h1>Top</h1>\n<h6>Low</h6>", "<h2>Top</h2><h4>Low</h4>"),
        ("1 < 2 &amp; <b>open\n\nstill", "<p>1 &lt; 2 &amp; <b>open</b></p><p><b>still</b></p>"),
        (
            "<ul>\n<li><p>a</p><p>b</p>\n<ol><li>c</ol></li><li>d</ul>e",
            "<ul><li>a<br/>b<ol><li>c</li></ol></li><li>d</li></ul><p>e</p>",
        ),
        (
            '<a href="/?p=3">a</a> <a href="/song.mp3">b</a> <a href="/cat.png">c</a>',
            '<p><a id="9" linktype="page">a</a> <a id="8" linktype="document">b</a> '
            '<a href="/media/cat.png">c</a></p>',
        ),
        (
            '[caption align="alignleft"]<a href="/cat.png"><img src="/cat.png" alt=\'"C"\'></a> '
            "A cat[/caption]",
            EMBED.format("&quot;C&quot;", "left") + "<p><i>A cat</i></p>",
        ),
        (
            '<a href="/?p=3"><img class="wp-image-1" src="/cdn.png" alt="More"></a>',
            EMBED.format("More", "fullwidth") + '<p><a id="9" linktype="page">More</a></p>',
        ),
        (
            '[gallery ids="1,2"] [[gallery]]',
            EMBED.format("", "fullwidth")
            + '<p><a href="/documents/8/song.mp3">Song</a></p><p>[gallery]</p>',
        ),
        (
            '<ul><li><figure><img src="/cat.png"><figcaption>A</figcaption></figure></li></ul>',
            EMBED.format("", "fullwidth") + "<p><i>A</i></p>",
        ),
        ('<!-- wp:block {"ref":3} /-->', "<p>Reused</p>"),
        ("https://youtu.be/x", '<embed embedtype="media" url="https://youtu.be/x"/>'),
    ],
)
def test_content_becomes_rich_text(content, expected):
    text, losses = converted(content)

    assert (text, losses.meaning) == (expected, set())


@pytest.mark.parametrize(
    ("content", "expected", "lost"),
    [
        (
            "<table><tr>\n<th>a</th>\n<td>b<tr><td>c</table>",
            "<p><b>a</b> | b</p><p>c</p>",
            "<table>",
        ),
        ("<pre>a\n  b</pre>", "<p>a<br/>\xa0\xa0b</p>", "<pre>"),
        ('<iframe src="/x" title="Map"></iframe>', '<p><a href="/x">Map</a></p>', "<iframe>"),
        ('[audio mp3="/song.mp3"]', '<p><a id="8" linktype="document">', "<audio>"),
        ('<img src="/far.png" alt="Far">', '<p><a href="/far.png">Far</a></p>', "an image"),
        ("a<script>b()</script>", "<p>a</p>", "<script>"),
        ("<del>not</del> free", "<p>not free</p>", "<del>"),
        ('<a href="javascript:b()">a</a>', "<p>a</p>", "javascript:"),
        ('<a linktype="page" id="3">a</a>', "<p>a</p>", "another site's id"),
        ('[form id="1"]', '<p>[form id="1"]</p>', "[form]"),
        ("a[gallery]", "<p>a</p>", "[gallery]"),
        ("<!-- wp:latest-posts /--><p>a</p>", "<p>a</p>", "latest-posts"),
    ],
)
def test_what_rich_text_cannot_hold_is_reported(content, expected, lost):
    text, losses = converted(content)

    assert text.startswith(expected)
    assert lost in " ".join(losses.meaning)


def test_a_stream_gets_the_blocks_that_fit():
    figure = {"image": Shape(ID, to="image"), "alt_text": Shape("text"), "decorative": Shape("any")}
    shape = stream(raw=Shape(HTML), title=Shape(HEADING), figure=Shape(STRUCT, figure))
    content = (
        '<h1>Top</h1>a\n\nb<img src="/cat.png" alt="Cat">'
        '<blockquote>\nc\nd <a href="/?p=3">e</a><!-- x --></div>\n</blockquote>'
        '<a href="/?p=3">m<sup>2</sup></a><table><td>f'
    )

    blocks, losses = converted(content, shape)

    assert [tuple(block.values()) for block in blocks] == [
        ("title", "Top"),
        ("text", "<p>a</p><p>b</p>"),
        ("figure", {"image": 7, "alt_text": "Cat", "decorative": False}),
        ("raw", '<blockquote>c<br>d <a href="/about/">e</a></blockquote>'),
        ("raw", '<p><a href="/about/">m<sup>2</sup></a></p>'),
        ("raw", "<table><td>f</td></table>"),
    ]
    assert not losses.meaning


def test_text_of_no_declared_format_never_becomes_raw_html():
    shape = stream(raw=Shape(HTML))

    assert converted("<b> & a", shape, "")[0][0]["value"] == "<p>&lt;b&gt; &amp; a</p>"
    assert converted("a<script>b()</script>", shape, "")[0] == [
        {"type": "text", "value": "<p>a</p>"}
    ]


def test_only_the_features_of_the_field_are_used():
    text, losses = converted("<h2><i>a</i></h2><ul><li>b</ul>", Shape(RICH, features=frozenset()))

    assert (text, losses.looks) == ("<p>a</p><p>• b</p>", {"<h2> (now <p>)", "italic", "lists"})


TAGS = ["p", "div", "ul", "li", "b", "h1", "table", "td", "pre", "a href=/x", "body", "figure", "q"]
PIECES = [*(f"<{tag}>" for tag in TAGS), *(f"</{tag.split()[0]}>" for tag in TAGS), "\n", "\n\n"]
PIECES += ["[caption]", "[/caption]", '<img src="/cat.png">', "<!-- c -->", "<![if x]>", "<br>"]


@given(st.lists(st.sampled_from(PIECES), max_size=25), st.booleans())
def test_no_word_is_lost_however_the_tags_nest(pieces, has_raw):
    content = "".join(f"{piece} w{number} " for number, piece in enumerate(pieces))

    blocks, _ = converted(content, stream(**{"raw": Shape(HTML)} if has_raw else {}))

    text = unescape("".join(block["value"] for block in blocks))
    assert re.findall(r"w\d+", text) == [f"w{number}" for number in range(len(pieces))]
