import json
import subprocess
from html import escape
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connectors.mentions.formats import FORMATS
from connectors.mentions.mention import URL

IDS = {"image": "image"}
PIECES = [
    *("<a href=", "<img srcset=", " style=", " data-a=", " class=", "wp-image-", "<p>", "url("),
    *("<script>", "</script>", "<style>", "<!--", " wp:image ", "-->", "[gallery ids=", "[audio "),
    *('{"id":', '{"image":', "a:1:{i:0;", 's:4:"/old";', "&amp;", "&quot;", "\\/", "\\u0026"),
    *("http://old/", "/old", "14", "\udcff", *"\"'<>[]{}(),;&\\ \né"),
]
soup = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
awkward = st.text("\"'<>&;\\/-]) é😀a", max_size=8)
# Shapes of data, in which `fill` puts a value for each of these names.
shapes = st.recursive(
    st.sampled_from(["url", "html", "id", None, 14, 'é";}']),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["a", "é"]), inner)
        | st.tuples(st.sampled_from(["json", "php"]), st.lists(inner, max_size=2))
    ),
    max_leaves=6,
)


def serialize(value):
    if isinstance(value, list | dict):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return f"a:{len(value)}:{{{''.join(serialize(k) + serialize(v) for k, v in pairs)}}}"
    if isinstance(value, str):
        return f's:{len(value.encode())}:"{value}";'
    return "N;" if value is None else f"i:{value};"


def fill(shape, url, number):
    if isinstance(shape, tuple):
        write = json.dumps if shape[0] == "json" else serialize
        return write(fill(shape[1], url, number))
    if isinstance(shape, list):
        return [fill(each, url, number) for each in shape]
    if isinstance(shape, dict):
        return {key: fill(each, url, number) for key, each in shape.items()}
    html = f'<a href="{escape(url).replace("&#x27;", chr(39))}">é</a>'
    return {"url": url, "html": html, "id": {"image": number}}.get(shape, shape)


@settings(max_examples=200)
@given(soup)
def test_any_text_keeps_its_bytes_and_is_restored_by_rewriting_back(text):
    def there(mention):
        return mention.value.replace("old", "newer") if mention.kind == URL else "9" + mention.value

    def back(mention):
        return mention.value.replace("newer", "old") if mention.kind == URL else mention.value[1:]

    for name in ("html", "wordpress", "json"):
        format = FORMATS[name](IDS)
        assert format.rewrite(text, lambda mention: mention.value) == text
        new = format.rewrite(text, there)
        # Characters that were out of place in the old URL are escaped in the new one.
        found = format.find(text)
        if all(set(each.value).isdisjoint("\"'<>[]\\&() \n-") for each in found):
            assert format.find(new) == [each._replace(value=there(each)) for each in found]
            assert format.rewrite(new, back) == text


@settings(max_examples=60)
@given(awkward, st.sampled_from(['"', "'", ""]))
def test_another_parser_reads_any_new_url_from_its_attribute(tail, quote):
    url, tags = f"/{tail}a", []
    new = FORMATS["html"]().rewrite(f"<a href={quote}/a?b&c{quote} id=b>", lambda _: url)
    parser = HTMLParser()
    parser.handle_starttag = lambda _, attributes: tags.append(attributes)
    parser.feed(new)
    assert tags == [[("href", url), ("id", "b")]]
    assert [each.value for each in FORMATS["html"]().find(new)] == [url]


@settings(max_examples=100)
@given(shapes, awkward, st.sampled_from(["json", "php"]))
def test_nested_data_is_as_if_written_with_the_new_values(shape, tail, format):
    url = f"http://new/{tail}a"
    old = fill((format, [shape]), "http://old/", 5)
    new = FORMATS[format](IDS).rewrite(old, lambda each: url if each.kind == URL else "123")
    assert new == fill((format, [shape]), url, 123)


@pytest.mark.server
@pytest.mark.pitfall("Length-prefixed values")
def test_php_reads_what_was_rewritten():
    def php(code, given=""):
        make = """
            class A { private $image; protected $b; function __construct($n, $b) {
                $this->image = $n; $this->b = $b; } }
            function make($url, $n) {
                $a = new A($n, "é \\xff <a href='$url'>");
                return [$a, $a, 0.1, true, null, new ArrayObject([1]), "image" => [$n, "$n"],
                    serialize([serialize([$url])]), json_encode(["a" => serialize($url)])];
            }"""
        done = subprocess.run(
            ["php", "-r", make + code],
            input=given,
            capture_output=True,
            check=True,
            encoding="utf-8",
            errors="surrogateescape",
        )
        return done.stdout

    old = php("echo serialize(make('http://old/', 5));")
    url = "https://new.example/é😀"
    new = FORMATS["php"](IDS).rewrite(old, lambda each: url if each.kind == URL else "123")
    check = f"var_export(unserialize(stream_get_contents(STDIN)) == make('{url}', 123));"
    assert php(check, new) == "true"
