import pytest

from connectors.item import Body
from tests.jobs.scripts.conftest import SITE, example, thing


def edited(scripts, code, body, **options):
    return scripts.migrate(code, thing(body, **options)).body.text


def test_content_types_are_approved(scripts):
    code, body = example("Approve content types"), "<type vcmStatus='draft'/>"
    assert edited(scripts, code, body, type="ContentType") == '<type vcmStatus="approved"/>'
    assert edited(scripts, code, body) == body


def test_a_stage_is_removed(scripts):
    line = "  <stageAssociation><stageName>Internet</stageName></stageAssociation>\n"
    code = example("Remove a stage from sites")
    assert edited(scripts, code, SITE, type="Site") == SITE.replace(line, "")


def test_a_preview_instance_is_renamed(scripts):
    expected = SITE.replace("<![CDATA[PreviewAppInstance]]>", "dsmPreviewAppInstance")
    assert edited(scripts, example("Rename a preview instance"), SITE, type="Site") == expected


@pytest.mark.parametrize(
    "body",
    [
        "\ufeff<a  b='1'>&#233;\r\n<c></c></a >",
        '{ "a" :1.10,"a":2,  "b":"\\u00e9/\\/" }',
        '"text"',
        "null",
    ],
)
@pytest.mark.parametrize("code", ["repr(data)", "data = data"])
def test_a_body_that_is_only_read_stays_byte_for_byte(scripts, code, body):
    assert edited(scripts, code, body) == body


@pytest.mark.parametrize(("body", "format"), [("<a>", "well-formed XML"), ("{a}", "valid JSON")])
def test_a_broken_body_matters_only_to_the_line_that_reads_it(scripts, body, format):
    assert edited(scripts, "if item.name == 'Other': data", body) == body
    assert scripts.fault("pass\ndata", thing(body)).startswith(f"line 2: The body is not {format}")


def test_an_edit_keeps_the_rest_of_an_xml_document(scripts):
    body = (
        '<?xml version="1.0" encoding="ISO-8859-1"?>\n'
        '<!DOCTYPE a [\n<!ENTITY own "Own">\n]>\n'
        "<!-- above --><a><![CDATA[<é>]]><!-- within -->&own;<?pi x?></a><!-- below -->\n"
    )
    assert edited(scripts, "data.set('b', '1')", body) == body.replace("<a>", '<a b="1">')


def test_an_external_entity_is_left_unread(scripts, tmp_path):
    (tmp_path / "other.txt").write_text("Other text")
    body = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{tmp_path}/other.txt">]><a>&e;</a>'
    text = edited(scripts, "data.set('seen', data.xpath('string()'))", body)
    assert text.endswith('<a seen="">&e;</a>')


def test_a_new_root_of_the_same_name_keeps_the_doctype(scripts):
    body = '<!DOCTYPE a SYSTEM "a.dtd">\n<a/>'
    code = "data = data.makeelement('a', b='1')"
    assert edited(scripts, code, body) == '<!DOCTYPE a SYSTEM "a.dtd">\n<a b="1"/>'


@pytest.mark.parametrize(
    "body",
    [
        '{"a":1,"n":[1.10,1e400,0.0000001,-0,123456789012345678901234567890],"t":"é","e":{}}',
        '{"a": 1, "t": "\\u00e9\\ud800", "n": ' + "9" * 5000 + "}",
        '{\n    "a": 1,\n    "b": [\n        null,\n        true\n    ]\n}\n',
    ],
)
def test_an_edit_keeps_the_rest_of_a_json_document(scripts, body):
    assert edited(scripts, "data['a'] += 1", body) == body.replace("1", "2", 1)


@pytest.mark.parametrize(
    ("body", "code", "expected"),
    [
        ("<a><b/>tail</a>", "data = data[0]", Body("xml", "<b/>")),
        ("<broken", "data = '<c />'", Body("xml", "<c />")),
        ("<a>1</a>", "data = {'a': data.text}", Body("json", '{"a": "1"}')),
        ("[1]", "data = '[ 2 ]'", Body("json", "[ 2 ]")),
        (None, "data = [1.5]", Body("json", "[1.5]")),
        ("[1]", "def add(): data.append(2)\nadd()", Body("json", "[1, 2]")),
    ],
)
def test_data_can_be_assigned(scripts, body, code, expected):
    assert scripts.migrate(code, thing(body)).body == expected


@pytest.mark.parametrize(
    ("body", "code", "message"),
    [
        ("<a/>", "data = '<a>'", "not well-formed"),
        ("[1]", "data = data.append(2)", "would lose the body"),
        (None, "data = b'bytes'", "use another name"),
        ("[1]", "data.append(float('nan'))", "JSON cannot say"),
        ('{"a": 1, "a": 2}', "data['b'] = 1", "twice"),
    ],
)
def test_what_would_spoil_a_body_fails_the_item(scripts, body, code, message):
    assert message in scripts.fault(code, thing(body))
