from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from connectors.item import Reference
from jobs.scripts.host import ScriptError
from tests.jobs.scripts.conftest import example, thing


def test_an_idle_script_gives_an_equal_new_item(scripts):
    item = thing("<a/>", files={"content": b"x"}, price=Decimal("1.50"))
    result = scripts.migrate("pass", item)
    assert result == item
    assert result is not item
    assert result.attachments[0] is item.attachments[0]


def test_the_item_has_the_manuals_properties(scripts):
    item = replace(thing(files={"content": b""}), references=[Reference("parent", "a")])
    scripts.migrate(
        "print(item.system_id, item.tag_name, item.name, item.type_name, item.system_item)\n"
        "print(item.path, item.last_modification_time, *item.attachment_names)\n"
        "print(item.references[0].to)",
        item,
    )
    assert scripts.lines == [
        "a/1 live One thing False",
        "/a/1 2020-01-02 00:00:00+00:00 content",
        "a",
    ]


def test_attributes_name_and_times_can_be_changed(scripts):
    item = thing("<a>Title</a>", tags=["a"], old=1, flag=1, odd="\0\udce9")
    result = scripts.migrate(
        "from datetime import *\n"
        "item.attributes['tags'].append('b')\n"
        "del item.attributes['old']\n"
        "item.attributes |= {'flag': True, 'day': date(2021, 2, 3), 'x': data.xpath('text()')}\n"
        "item.name = data.xpath('string()')\n"
        "item.last_modification_time = datetime(2022, 1, 1, tzinfo=UTC)",
        item,
    )
    assert repr(result.attributes) == repr(
        {
            "tags": ["a", "b"],
            "flag": True,
            "odd": "\0\udce9",
            "day": date(2021, 2, 3),
            "x": ["Title"],
        }
    )
    assert (result.name, result.modified) == ("Title", datetime(2022, 1, 1, tzinfo=UTC))
    assert item.attributes["tags"] == ["a"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("item.system_id = 'b'", "Rules set those."),
        ("item.type_name = 'b'", "Rules set those."),
        ("item.path = '/b'", "Rules set those."),
        ("item.nmae = 'b'", "no property 'nmae'. Did you mean 'name'?"),
        ("item.typeName", "Did you mean 'type_name'?"),
        ("item.name = 7", "takes text, not int"),
        ("item.tag_name = 'b'", "cannot be assigned"),
        ("del item.name", "cannot be deleted"),
        ("import datetime as d; item.creation_time = d.datetime.now()", "with a zone"),
        ("item.attributes['x'] = {1, 2}", "item.attributes['x']: A value of type set"),
        ("item.attributes[7] = 1", "must be text"),
        ("atachments", "Did you mean 'attachments'?"),
    ],
)
def test_misuse_names_its_cause(scripts, code, message):
    assert message in scripts.fault(code)


def test_variables_do_not_last_into_the_next_item(scripts):
    host = scripts.host("print('seen' in globals()); seen = True")
    host.migrate(thing(), "live")
    host.migrate(thing(), "live")
    assert scripts.lines == ["False", "False"]


def test_a_trace_script_picks_items(scripts):
    host = scripts.host(example("Trace sites and failures"))
    assert host.traces(thing(type="Site"), "live", "imported") is True
    assert host.traces(thing(), "live", "failed") is True
    assert host.traces(thing(), "live", "imported") is False


@pytest.mark.parametrize("code", ["item.name = 'x'", "item.attributes['x'] = 1"])
def test_a_trace_script_cannot_change_its_item(scripts, code):
    with pytest.raises(ScriptError, match="kind of script"):
        scripts.host(code).traces(thing(), "live", "imported")


def test_the_comparison_of_channels_ignores_order_and_the_rest(scripts):
    def page(title, *ids):
        channels = "".join(
            f"<channelAssociation><referenceId>{id}</referenceId></channelAssociation>"
            for id in ids
        )
        return thing(f"<page><title>{title}</title>{channels}</page>")

    host = scripts.host(example("Compare channels"))
    source = page("Old", "a", "b")
    assert host.compare(source, page("New", "b", "a"), "x", "y") == ("equal", "")
    assert host.compare(source, None, "x", "y") == ("missing", "")
    assert host.compare(source, page("Old", "a"), "x", "y") == (
        "different",
        "Channels: ['a', 'b'] and ['a']",
    )


def test_a_comparison_reads_each_sides_attachments(scripts):
    host = scripts.host("print(source_attachments['f'].read(), target_attachments['f'].read())")
    host.compare(thing(files={"f": b"1"}), thing(files={"f": b"2"}), "x", "y")
    assert scripts.lines == ["b'1' b'2'"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("status_info.status = Status.FAILED_RETRYABLE", "is one of: Status.EQUAL"),
        ("status_info.errorMessage = 'x'", "Did you mean 'error_message'"),
    ],
)
def test_a_comparisons_verdict_is_checked(scripts, code, message):
    with pytest.raises(ScriptError, match=message):
        scripts.host(code).compare(thing(), thing(), "x", "y")
