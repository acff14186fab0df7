from decimal import Decimal

from jobs.comparing import stored
from jobs.comparing.lines import MOST_LINES, line_diff
from jobs.comparing.serializers import DifferencesField
from jobs.comparing.showing import side_by_side
from jobs.comparing.stored import Difference
from jobs.models import JobItem


def page(*differences):
    return side_by_side(JobItem(differences=stored.dumps(differences)))


def changed(lines):
    return [line[1:] for line in lines if line.changed]


def test_values_keep_their_type_and_any_text():
    difference = Difference("attributes", "price", Decimal("1.50"), "\0\udcff")
    text = stored.dumps([difference])
    assert stored.loads(text).fields == [difference]
    assert DifferencesField().to_representation(text)["fields"][0]["source"] == {"$decimal": "1.50"}
    assert page(difference).fields[0].target.encode()


def test_a_number_and_its_text_do_not_look_the_same():
    [field] = page(Difference("attributes", "code", 7, "7")).fields
    assert (field.source, field.target) == ("7", "'7'")


def test_fields_beyond_the_bound_are_counted():
    found = page(*(Difference("attributes", f"a{n}", 1, 2) for n in range(80)))
    assert (len(found.fields), found.more) == (50, 30)


def test_a_long_value_is_cut_around_its_difference():
    same = "x" * 100_000
    [field] = page(Difference("attributes", "a", f"{same}ONE{same}", f"{same}TWO{same}")).fields
    assert field.cut
    assert "xONEx" in field.source
    assert "xTWOx" in field.target
    assert field.source[0] == field.source[-1] == "…"


def test_huge_differences_take_little_room():
    ours, theirs = ("".join(f"{side} {n} {'x' * 90}\n" for n in range(5000)) for side in "ab")
    text = stored.dumps(Difference("attributes", f"a{n}", ours, theirs) for n in range(20))
    found = stored.loads(text)
    assert len(text) < 50_000
    assert len(found.fields) + found.more == 20
    assert found.fields[0].more_lines == 5000 - MOST_LINES


def test_lines_are_paired_and_numbered_with_gaps_between_changes():
    lines = [f"line {n}\n" for n in range(1, 31)]
    theirs = [*lines[:4], "other\n", *lines[5:24], *lines[25:]]
    found, more = line_diff("".join(lines), "".join(theirs))
    assert changed(found) == [(5, "line 5", 5, "other"), (25, "line 25", None, "")]
    assert [line.source_number for line in found] == [3, 4, 5, 6, 7, None, 23, 24, 25, 26, 27]
    assert not more


def test_a_body_of_one_long_line_is_compared_tag_by_tag():
    body = "<a>" + "<b>text</b>" * 500 + "<c>{}</c></a>"
    found, _ = line_diff(body.format("new"), body.format("old"))
    assert changed(found) == [(1, "new</c>", 1, "old</c>")]


def test_another_line_end_shows():
    assert changed(line_diff("a\r\n", "a\n")[0]) == [(1, "a␍", 1, "a")]
