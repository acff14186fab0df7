import pytest

from audit.errors import Refused
from audit.yaml_documents import Document, to_yaml


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: {password: ab,secret}", "a comma ends"),
        ("a: {rate_limit: 1,5, b: c}", "a comma ends"),
        ("password: !secret", "starts with !"),
        ("exclude: [!secret notes]", "starts with !"),
        ("password: &secret", "starts with &"),
        ("exclude: “*.secret”", "curly"),
        ("items: “SELECT “secret” FROM t”", "curly"),
        ("a: {path:secret}", "a space after the colon"),
    ],
)
def test_what_yaml_would_read_as_something_else_is_refused(text, cause):
    with pytest.raises(Refused, match=f"line 2: .*{cause}") as refusal:
        Document(f"first: é\n{text}".encode(), "project.yml")
    assert "secret" not in str(refusal.value)


def test_empty_values_anchors_and_quoted_ones_are_read():
    text = "a: &none ''\nb: {é: , d: *none,e: {}, f: !!str 7}\ng: ['“h”', '!i']"
    data = {"a": "", "b": {"é": "", "d": "", "e": {}, "f": "7"}, "g": ["“h”", "!i"]}
    assert Document(text.encode(), "project.yml").data == data
    assert Document(to_yaml(data).encode(), "project.yml").data == data


@pytest.mark.parametrize("text", ["“Yes” or “No”", "„Ja“, „Nein“", "“A” list", "The “A”"])
def test_a_text_may_have_quotations_at_its_ends(text):
    assert Document(f"a: {text}".encode(), "project.yml").data == {"a": text}
