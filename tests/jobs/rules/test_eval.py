import json
import sqlite3
from contextlib import closing
from hashlib import sha256
from io import StringIO

import pytest
from django.core.management import call_command

from connectors.errors import Refused
from motion.projects import applying

PROJECT = """
connectors:
  share: {adapter: filesystem, path: share}
  shop: {adapter: database, url: "sqlite:///shop.db", sensitive: [Email]}
mapping_lists:
  folders: {entries: {pdf: Reports}}
rule_sets:
  own:
    date_order: dmy
    mapping_lists: {folders: {entries: {pdf: Papers}}}
    routes: [{name: all}]
"""
FILE = ("--connector", "share", "--item", "a.pdf")
ROW = ("--connector", "shop", "--item", "Customer:1")


@pytest.fixture
def stores(tmp_path):
    (tmp_path / "share").mkdir()
    (tmp_path / "share" / "a.pdf").write_text("content")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript("""
            CREATE TABLE Customer (
                Id INTEGER PRIMARY KEY, Email TEXT, filename TEXT, comma_separated TEXT
            );
            INSERT INTO Customer VALUES (1, 'secret@example.org', 'a.pdf', 'a,b,c');
            CREATE TABLE Team (Id INTEGER PRIMARY KEY, Code TEXT, Title TEXT);
            INSERT INTO Team VALUES (1, 'a', 'Sales'), (2, 'b', 'Tax'), (3, 'b', 'Law');
        """)


@pytest.fixture
def project(db, stores, tmp_path):
    (tmp_path / "project.yml").write_text(PROJECT)
    applying.apply(tmp_path / "project.yml")


def evaluate(*arguments):
    output = StringIO()
    call_command("eval", *arguments, stdout=output)
    return json.loads(output.getvalue())


KEYWORDS = "['value1', 'value2', 'value3']"
MANUAL = [
    ("CalculateNewDate('01.01.2001 12:32:05', 1,2,3)", "04.03.2002 12:32:05"),
    ("CalculateNewNumber(10, 5.2)", 15.2),
    ("CalculateNewNumber(1000, -100)", 900),
    ("Concatenate('AAA',' and ','BBB')", "AAA and BBB"),
    ('ConcatenateEach(["A", "B", "C"], ["X", "Y"])', ["AX", "AY", "BX", "BY", "CX", "CY"]),
    ("ConvertDateTimezones('01.01.2001 12:00:00','UTC','US/Eastern')", "2001-01-01T07:00:00-05:00"),
    ("Count Values(null)", 0),
    (
        "GetDateFromString('filename 2007-Dec 14. 16:11','YYYY- MON DD. HH24:MI')",
        "2007-12-14T16:11:00",
    ),
    ("GetPathLevel('/this/is/the/folder/structure','/','2','4')", "is/the/folder"),
    ("GetValue('user')", "user"),
    ("GetValuesAt('a,b,c', 2)", "b"),
    ("GetValuesAt('a,b,c', 4)", None),
    # The manual's examples contradict its description, which holds: T is exact.
    ("GetValueIndex('abc,def,ghi', 'de', 'F')", 2),
    ("GetValueIndex('abc,def,ghi', 'de', 'T')", 0),
    ("GetValueIndex('abc,def,ghi', 'DE', 'T')", 0),
    ("GetValueIndex('a,b,c,b','b', 'F')", 2),
    ("If(Length('Größe') == 5, 'yes', 'no')", "yes"),
    ("Ltrim('babcde','ab')", "cde"),
    ("Ltrim('  a ','')", "a "),
    ("MultiValue_ReplaceNulls(['a', null][all],'default')", ["a", "default"]),
    ("MultiValue_ReplaceNulls(['a', null][all],'')", ["a"]),
    ("Multivalue_RemoveDuplicates('a', 'b', 'b', 'c', 'a')", ["a", "b", "c"]),
    ("RemoveDuplicates('DE|RO|IT|DE|P','|')", "DE|RO|IT|P"),
    # The manual calls these two by the name of their opposite.
    (f"RepeatingToSingleValue({KEYWORDS}[all],'|')", "value1|value2|value3"),
    (f"RepeatingToSingleValue({KEYWORDS}[all],'|', 2, 3)", "value2|value3"),
    (r"ReplaceStringRegex('AAAAA-CX-9234-BBBBB','\w{2}-\d{4}','AB-0000')", "AAAAA-AB-0000-BBBBB"),
    ("Rtrim('cdebab','ab')", "cde"),
    (r"SplitStringRegex('one-(two)-three','(-\()|(\)-)','2')", "two"),
    ("Substring('teststring','3','5')", "ststr"),
    (r"SubstringRegex('0123abc 4567 ',' \d{4} ')", " 4567 "),
    ("Sysdate() > '2024-01-01'", True),
    ("ToLowercase('AB')", "ab"),
    ("ToUpperCase('ab')", "AB"),
]


@pytest.mark.parametrize(("rule", "expected"), MANUAL)
def test_an_example_of_the_manual_holds(db, rule, expected):
    assert evaluate(rule) == expected


def test_a_literal_is_written_as_in_a_project_file(db):
    assert evaluate("{value: 007}", "Concatenate(step1, '!')") == "007!"
    with pytest.raises(Refused, match="with no other key"):
        evaluate("{text: Report}")


def test_the_manuals_steps_remove_duplicate_values(db):
    assert evaluate(
        "RepeatingToSingleValue (['DE', 'RO', 'DE'][all], \u2018|\u2019)",
        "RemoveDuplicates(#1, \u2018|\u2019)",
        "SingleToRepeatingValues(#2,\u2019|\u2019)",
    ) == ["DE", "RO"]


def test_the_manuals_examples_on_an_item_hold(project):
    assert evaluate("GetValue(filename[1])", *ROW) == "a.pdf"
    assert evaluate("SingleToRepeatingValues(comma_separated[all],',')", *ROW) == ["a", "b", "c"]
    content_hash = evaluate("GetInternalAttributeValue('CONTENT_HASH')", *FILE)
    assert content_hash == sha256(b"content").hexdigest()


def test_a_querys_parameters_are_bound(project):
    query = "GetDataFromSql('shop', 'SELECT Title FROM Team WHERE Code = :code ORDER BY Id', {})"
    assert evaluate(query.format("'a'")) == "Sales"
    assert evaluate(query.format("'b'")) == ["Tax", "Law"]
    assert evaluate(query.format("\"x' OR 'a' = 'a\"")) is None


def test_a_rule_set_lends_its_lists_and_settings(project):
    assert evaluate("MapValue(extension, 'folders')", *FILE) == "Reports"
    assert evaluate("MapValue('pdf', 'folders')", "--rules", "own") == "Papers"
    assert evaluate("CalculateNewDate('03/04/2020')", "--rules", "own") == "2020-04-03"


def test_a_sensitive_value_is_hidden_unless_hashed(project):
    assert evaluate("ToUpperCase(email)", *ROW) == "(hidden)"
    assert evaluate("Hash(Email)", *ROW) == evaluate("Hash('secret@example.org')")


def test_the_hash_key_can_be_set_apart_from_the_secret_key(db, settings):
    before, settings.MOTION_HASH_KEY = evaluate("Hash('a')"), "example"
    assert evaluate("Hash('a')") != before
    assert evaluate("Hash('jo@example.org', 12)") == "cded1f1c8b1f"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Trim(name)"], "give --connector and --item"),
        (["name", "--item", "a.pdf"], "--connector"),
        (["name", *FILE[:3], "b.pdf"], "no item 'b.pdf'"),
        (["extention", *FILE], "Unknown attribute.*'extension'"),
        (["MapValue('a', 'folder')"], "Unknown mapping list.*'folders'"),
        (["GetDataFromSql('shp', 'SELECT 1')"], "Unknown connector.*'shop'"),
    ],
)
def test_what_cannot_be_evaluated_is_refused(project, arguments, message):
    with pytest.raises(Refused, match=message):
        evaluate(*arguments)


def test_at_a_terminal_the_status_tells_a_value_from_a_fault_and_a_refusal(motion, stores):
    motion.apply(PROJECT)
    assert motion("eval", "'é\x1b\x9b'").stdout == '"é\\u001b\\u009b"\n'
    assert motion("eval", "Hash(Email)", *ROW).stdout == motion("eval", "Hash(Email)", *ROW).stdout
    failed = motion("eval", "CalculateNewNumber(Email, 1)", *ROW, status=1)
    assert (failed.stdout, "secret" in failed.stderr) == ("", False)
    assert "not closed" in motion("eval", "Trim(", status=2).stderr
