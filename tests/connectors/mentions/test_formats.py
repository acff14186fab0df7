"""In these texts, «…» marks a link and ⟦…⟧ something embedded. An id has its kind: ⟦post:14⟧."""

import re
from copy import deepcopy
from xml.etree import ElementTree

import pytest

from connectors.mentions.formats import FORMATS
from connectors.mentions.mention import URL, Mention

MARKED = re.compile("([«⟦])(?:(post|term|user|page|image|document):)?(.*?)[»⟧]")
IDS = {"image": "image", "cta.page": "page"}


def move(mention):
    if mention.kind != URL:
        return "9" + mention.value
    return mention.value.replace("//old.test/", "//new.example/").replace("old/", "newer/")


def rewrite(format, value, respell=move, ids=IDS):
    return FORMATS[format](ids).rewrite(value, respell)


def find(format, value, ids=IDS):
    return FORMATS[format](ids).find(value)


HTML = [
    """<A  HREF = '«http://old.test/a»' class=x>«http://old.test/a»</A>""",
    '<a href=«/old/a»>a</a> <a href=" «../old/b#c» ">/old/c</a><img/src="⟦//old.test/a⟧"/>',
    '<img alt="a > b" src="⟦old/a.jpg⟧" srcset="⟦old/a,b.jpg⟧ 300w,⟦old/c⟧, ⟦old/d⟧ 2x">',
    '<video poster="⟦old/a⟧"><object data="⟦old/b⟧"><q cite="«old/c»"><form action="«old/d»">',
    '<img longdesc="«old/a»" data-full="⟦http://old.test/a.png⟧" data-link="«/old/a»" data-n=a/b>',
    '<p data-set="{&quot;a&quot;:[&quot;«http://old.test/a»&quot;]}" data-sep="/">',
    """<p style="background:URL( '⟦old/a (1).png⟧' ),url(&quot;⟦old/b⟧&quot;),url(data:a/b)">""",
    '<style>@import "⟦old/a⟧"; p>a{background:url(⟦old/b⟧)}</style>',
    """<script>if (a<b) go('«http://old.test/a»', "<a href=x>")</script><a href="«old/b»">""",
    "See «http://old.test/a», («http://old.test/b_(c)») or &quot;«http://old.test/d»&quot;.",
    "“«http://old.test/a»” «http://old.test/b»&nbsp;«http://old.test/c»,«http://old.test/d»。",
    "Watch:\n⟦http://old.test/a⟧\n<p>⟦http://old.test/b⟧</p>«http://old.test/c» too",
    '<!-- «http://old.test/a»--><param value="«http://old.test/b»">',
    '<a href="#a"><a href="mailto:a@old.test"><a href="tel:1"><a href="JavaScript://old/">',
    '<img src="data:image/png;base64,AA//"><a href=""><svg xmlns="http://www.w3.org/2000/svg">',
    "If x <y then see «http://old.test/a» now",
    "«http://old.test/a»",
    "«/old/a»",
    "old/a",
]
WORDPRESS = [
    '<!-- wp:image {"id":⟦post:14⟧,"width":14} --><img class="a wp-image-⟦post:14⟧">',
    '<!-- wp:image {"id":⟦post:14⟧,"className":"size-full wp-image-⟦post:14⟧"} -->',
    '<!-- wp:cover {"url":"⟦http://old.test/a.jpg⟧", "id": ⟦post:14⟧, "minHeight":1.50} -->',
    '<!-- wp:gallery {"ids":[⟦post:1⟧,"⟦post:2⟧",null,0],"columns":3} -->',
    '<!-- wp:media-text {"mediaId":⟦post:1⟧,"mediaLink":"«http://old.test/a»"} -->',
    '<!-- wp:block {"ref":⟦post:1⟧} /--><!-- wp:core/navigation {"ref":⟦post:2⟧} /-->',
    '<!-- wp:navigation-link {"id":«post:1»,"kind":"post-type","url":"«/»"} /-->',
    '<!-- wp:navigation-submenu {"id":«term:1»,"type":"genre","kind":"taxonomy"} -->',
    '<!-- wp:navigation-link {"id":«term:1»,"type":"tag"} /-->',
    '<!-- wp:navigation-link {"id":1,"kind":"custom"} /-->',
    '<!-- wp:latest-posts {"categories":[{"id":«term:1»,"n":2}],"selectedAuthor":«user:3»} /-->',
    '<!-- wp:query {"queryId":1,"query":{"perPage":3,"author":"«user:1»,«user:2»",'
    '"exclude":[«post:3»],"parents":[«post:4»],"taxQuery":{"genre":[«term:5»]}}} -->',
    '<!-- wp:page-list {"parentPageID":«post:1»} /-->',
    '<!-- wp:core-embed/wordpress {"url":"⟦http://old.test/a⟧"} -->',
    '<!-- wp:shop/image {"id":1,"image":{"id":2},"a":[{"b":"«http://old.test/a»"}]} /-->',
    '<!-- wp:image {"metadata":{"id":1},"id":0} --><img class="wp-image-0 my-wp-image-1">',
    '<!-- wp:image {"id":1,"url":"«http://old.test/a»" -->',
    """[gallery columns=2 ids="⟦post:1⟧, ⟦post:2⟧" exclude='«post:3»' ID=«post:4»]""",
    "[playlist include=⟦post:1⟧,⟦post:2⟧/] [gallery ids=”⟦post:3⟧”]",
    '[[gallery ids="1"]] [gallery-pro ids="1"] [[caption id="attachment_1"]a[/caption]]',
    """[caption id="attachment_⟦post:1⟧" width="1" caption="<a href='«old/a»'>"]a[/caption]""",
    '[audio ⟦http://old.test/a⟧] [video mp4="⟦/old/a⟧" poster=⟦old/b⟧ width="1"][audio loop]',
    'A [embed width="1"]⟦http://old.test/a⟧[/embed] [button to="«http://old.test/b»"]',
    '<a rel="attachment wp-att-«post:1»"><img data-id="⟦post:2⟧" data-attachment-id=⟦post:3⟧>',
    '<figure id="attachment_⟦post:1⟧" aria-describedby="caption-attachment-⟦post:1⟧" data-id="1">',
    '<a data-type="page" data-id="«post:1»"><a data-type="URL" data-id="«http://old.test/a»">',
    "If x <y then [gallery ids=⟦post:1⟧]",
]
WAGTAIL = [
    '<a id="«page:3»" linktype="page"><a linktype="document" id="«document:3»"><a id="3">',
    '<embed alt="3" embedtype="image" id="⟦image:3⟧"/><embed embedtype="media" url="⟦old/a⟧"/>',
]
JSON = [
    '\ufeff{ "n" : 1.50e0,\n"a":{"b":[{"image":⟦image:3⟧}]}, "image":"⟦image:4⟧", "images":3}',
    '{"image":[⟦image:1⟧,"⟦image:2⟧, ⟦image:3⟧",0,1.0,-1,true,"a 1",{"width":1},[],{}]}',
    '{"page":1,"cta":[{"page":«page:2»}],"image":⟦image:1⟧,"image":⟦image:2⟧}',
    '[{"value":[{"type":"item","value":⟦image:1⟧,"id":"2"}],"type":"image"}]',
    '[{"type":"cta","value":{"page":«page:1»}},{"type":"number","value":1}]',
    r'{"a":"\u00e9\ud83d\ude00 <a linktype=\"page\" id=\"«page:1»\">[gallery ids=⟦post:2⟧]"}',
    r'{"a":"{\"image\":⟦image:1⟧,\"b\":\"«/old/a»\"}","separator":"/"}',
    '{"cut off":"«http://old.test/a»',
    "Just «http://old.test/a» and [gallery ids=⟦post:1⟧]",
    "14",
]


@pytest.mark.parametrize(
    ("format", "marked"),
    [
        *((format, text) for format in ("html", "wordpress", "wagtail") for text in HTML),
        *(("wordpress", text) for text in WORDPRESS),
        *(("wagtail", text) for text in WAGTAIL),
        *(("json", text) for text in JSON),
    ],
)
def test_the_marked_mentions_are_found_and_nothing_else_changes(format, marked):
    def mention(mark):
        return Mention(mark[2] or URL, mark[3], mark[1] == "⟦")

    text = MARKED.sub(r"\3", marked)
    assert find(format, text) == [mention(mark) for mark in MARKED.finditer(marked)]
    assert rewrite(format, text) == MARKED.sub(lambda mark: move(mention(mark)), marked)


def test_a_format_leaves_the_ids_of_another():
    assert find("html", '[gallery ids="1"]<img class="wp-image-1"><a linktype="page" id="1">') == []


@pytest.mark.parametrize(
    ("format", "text", "url"),
    [
        ("html", '<a href="http://old.test/?a&#038;b">', "http://old.test/?a&b"),
        ("html", '<a href="http://old.test/?a&copy=1">', "http://old.test/?a&copy=1"),
        ("html", "<p>&eacute; http://old.test/?a&amp;b</p>", "http://old.test/?a&b"),
        ("html", '<a href="http:&#x2F;&#x2F;old.test&#x2F;">', "http://old.test/"),
        ("html", r'<script>["http:\/\/old.test\/\u00e9"]</script>', "http://old.test/é"),
        ("html", r'<script>"[\"http:\\\/\\\/old.test\\\/a\"]"</script>', "http://old.test/a"),
        ("html", r"<style>a{b:url(http://old.test/\(a\))}</style>", "http://old.test/(a)"),
        ("json", r'["http:\/\/old.test\/\u00E9"]', "http://old.test/é"),
        ("json", '["http://old.test/é"]', "http://old.test/é"),
        ("wordpress", r'{"version":2,"a":"http:\/\/old.test\/"}', "http://old.test/"),
        (
            "wordpress",
            r'<!-- wp:file {"href":"http://old.test/a-b\u002d\u002dc?d\u0026e"} -->',
            "http://old.test/a-b--c?d&e",
        ),
    ],
)
def test_a_mention_is_unescaped_and_its_escape_style_stays(format, text, url):
    assert [mention.value for mention in find(format, text)] == [url]
    assert rewrite(format, text) == text.replace("old.test", "new.example")


def test_one_url_changes_in_every_place_and_a_look_alike_stays():
    text = (
        '<a href="{0}"><img src="{0}" srcset="{0} 2x, http://old.test.evil.test/a.jpg 3x"></a>'
        '<script>"{1}"</script> http://not-old.test/a.jpg'
    )
    old, new = "http://old.test/a.jpg", "https://new.example/b.jpg"
    before, after = (text.format(url, url.replace("/", r"\/")) for url in (old, new))
    assert rewrite("wordpress", before, lambda m: new if m.value == old else None) == after


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<a href="/a">', """<a href="/&quot;'&gt; ]--&amp;)">"""),
        ("<a href=/a>", "<a href=/&quot;&#39;&gt;&#32;]--&amp;)>"),
        ('<img srcset="/a 2x">', """<img srcset="/&quot;'&gt;%20]--&amp;) 2x">"""),
        ("<style>url(/a)</style>", "<style>url(/%22%27%3E%20]--&%29)</style>"),
        ("<script>'http://a'</script>", "<script>'/%22%27%3E%20%5D--&%29'</script>"),
        ("<p>http://a</p>", "<p>/%22%27%3E%20%5D--&amp;%29</p>"),
        ('[audio src="/a"]', """[audio src="/%22'%3E %5D--&)"]"""),
        ("[gallery ids=1,0]", "[gallery ids=%2F%22%27%3E%20%5D--%26%29,0]"),
        (
            '<!-- wp:image {"id":1} -->',
            r"""<!-- wp:image {"id":"/\u0022'\u003e ]\u002d\u002d\u0026)"} -->""",
        ),
    ],
)
def test_a_new_value_cannot_break_out_of_its_place(text, expected):
    assert rewrite("wordpress", text, lambda _: "/\"'> ]--&)") == expected


def test_a_plain_url_gets_no_entities():
    assert rewrite("html", "/a", lambda _: "/?a=1&b=2") == "/?a=1&b=2"


@pytest.mark.parametrize("format", ["json", "php", "wagtail"])
def test_a_decoded_value_is_copied_and_its_ids_keep_their_types(format):
    def value(n, url):
        cards = [{"type": "item", "value": {"image": n, "width": 1, "url": url}}]
        return [{"type": "cards", "value": cards}, {"image": [str(n), f"{n},{n}", True, None, 1.0]}]

    old = value(1, "/old/a")
    kept = deepcopy(old)
    assert repr(rewrite(format, old)) == repr(value(91, "/newer/a"))
    assert old == kept


def test_the_empty_key_is_the_value_itself():
    values = [1, "2", "3,4", "[5]", "a:1:{i:0;i:6;}", {"a": 7}, b"8"]
    expected = [91, "92", "93,94", "[95]", "a:1:{i:0;i:96;}", {"a": 7}, b"98"]
    assert rewrite("json", values, ids={"": "post"}) == expected


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.pitfall("Length-prefixed values")
def test_every_format_takes_several_values_and_corrects_serialized_lengths(format):
    values = [None, "/old/a", 'a:1:{i:0;s:8:"/old/é\udcff";}']
    assert rewrite(format, values) == [None, "/newer/a", 'a:1:{i:0;s:10:"/newer/é\udcff";}']


def test_serialized_objects_references_and_custom_forms_survive():
    text = (
        'O:1:"A":6:{s:8:"\0A\0image";i:%s;s:1:"b";R:2;s:1:"c";C:1:"C":6:{/old/"}'
        's:1:"d";d:0.50;s:1:"e";E:3:"E:a";s:1:"f";s:%s:"s:%s:"%s";";}'
    )
    assert rewrite("php", text % (1, 13, 6, "/old/a")) == text % (91, 15, 8, "/newer/a")


@pytest.mark.parametrize(
    "text",
    [
        'a:2:{i:0;s:17:"http://old.test/a";i:1;s:9:"b";}',
        'a:2:{i:0;s:17:"http://old.test/a";}',
        'a:1:{i:0;s:17:"http://old.test/a";',
        r"a:1:{i:0;s:17:\"http://old.test/a\";}",
        's:18:"http://old.test/aé";',
    ],
)
def test_a_damaged_serialization_is_left_alone(text):
    assert rewrite("php", text) == text


@pytest.mark.parametrize(
    "piece",
    [
        *("<", "<a ", '<a b="', "<a ='<a '", "<!--", '<!-- wp:image {"', "<script>", "<style>url("),
        *("[", '{"a":', "[gallery ", "[gallery a='", "\\", "&", "http:", "(", "a:1:{i:0;", " "),
    ],
)
def test_a_long_run_of_anything_unclosed_is_survived(piece):
    # Long enough that reading it again from each piece would stall the suite.
    run = piece * (100_000 // len(piece))
    assert rewrite("json", f"{run} http://old.test/a ").startswith(run)


def test_nesting_has_no_limit():
    deep, value = 3000, "/old/a"
    for opener, leaf, closer in [('[{"a":', '"/old/a"', "}]"), ("a:1:{i:0;", 's:6:"/old/a";', "}")]:
        assert len(find("json", opener * deep + leaf + closer * deep)) == 1
    for _ in range(deep):
        value = {"a": [value]}
    assert len(find("json", value)) == 1


def test_strings_within_strings_end_without_an_error():
    text = "/old/a"
    for _ in range(1000):
        text = f's:{len(text)}:"{text}";'
    assert rewrite("php", text) == text


def test_no_old_host_remains_in_the_theme_unit_test_data(public_data):
    def there(mention):
        return mention.value.replace("wpthemetestdata", "elsewhere.test") + "7" * (
            mention.kind != URL
        )

    def back(mention):
        url = mention.value.replace("elsewhere.test", "wpthemetestdata")
        return url if mention.kind == URL else url[:-1]

    export = ElementTree.parse(public_data / "wxr/theme-unit-test-data.xml")
    changed = 0
    for format, tag in [
        ("wordpress", "encoded"),
        ("wordpress", "comment_content"),
        ("json", "meta_value"),
    ]:
        for old in (each.text or "" for each in export.iterfind(f".//{{*}}{tag}")):
            new = rewrite(format, old, there, {})
            assert "wpthemetestdata" not in new
            assert rewrite(format, new, back, {}) == old
            ids = re.findall(r'(?:wp-image-|attachment_|"id":|"mediaId":|data-id=")(\d+)', new)
            assert all(each.endswith("7") for each in ids)
            changed += new != old
    assert changed > 20
