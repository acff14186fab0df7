import pytest

from audit.errors import Refused
from connectors.models import Connector
from jobs.authoring.loading import load_described
from jobs.authoring.types import csv_lines, read_csv
from jobs.models import ObjectType

ATTRIBUTES = [
    {"name": "name", "max_length": 20, "required": True, "pattern": "[0-9]{3,5}"},
    {"name": "day", "type": "datetime", "repeating": True},
]


@pytest.mark.parametrize(
    "text",
    [
        "name,2,0,20,0,1,[0-9]{3,5}\nday,4,0,0,1,0",
        'name,2,0,20,0,1,"[0-9]{3,5}"\r\nday,4,0,0,1,0,\r\n',
        "name,type,remarks,max,required,repeating,pattern\nname,2.0,x,20.0,1.0,0,[0-9]{3,5}\nday,4,,,,1",
        "name;Text;;20;no;yes;[0-9]{3,5}\nday;Date and Time;;;TRUE\n",
        "Reports\n\nData Type\tAttribute\tMax\tMandatory\tRepeating\tRegex\n"
        "2\tname\t20\t1\t0\t[0-9]{3,5}\n4\tday\t\t\t1\n",
    ],
)
def test_a_type_reads_the_same_however_it_was_saved(text):
    assert read_csv(text.encode(), "type.csv") == ATTRIBUTES


@pytest.mark.parametrize("pattern", [r'^[^,"]+$', r"^[^\~\"\#\{\|\}]+$", 'a,"b";c|d', "a, b"])
def test_a_pattern_needs_no_quotes(pattern):
    assert read_csv(f"a,2,0,0,0,0,{pattern}\n".encode(), "t.csv")[0]["pattern"] == pattern


@pytest.mark.parametrize("allowed", [[], ["007", "b c"], ["a|b", " c"], ['["a"]'], ["=1"]])
@pytest.mark.parametrize("pattern", [r"-?\d{1,2},", "'=a", '"a"', "a"])
def test_an_export_reads_back_and_holds_no_formula(pattern, allowed):
    attributes = [*ATTRIBUTES, {"name": "=x", "pattern": pattern}]
    attributes += [{"name": "y", "allowed": allowed}] if allowed else []
    text = "".join(csv_lines(ObjectType(attributes=attributes)))
    assert read_csv(text.encode(), "type.csv") == attributes
    assert "\n'=x" in text
    assert text.startswith("name,type" if allowed else "name,2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Feld,Art\na,2", "row 1: Unknown data type 'Art'.*header"),
        ("a,2\na,1", "row 2: Attribute 'a' is given twice"),
        ("a,2,0,many", "row 1: max_length is 'many'"),
        ("a,2,0,0,0,maybe", "required is 'maybe'"),
        ("a,2,0,0,0,0,,x|y", "add the header row"),
        ("a,2,0,0,0,0,(", "row 1: "),
        ("name,type,requierd\na,2,1", "Unknown column 'requierd'"),
    ],
)
def test_a_faulty_row_is_named(text, message):
    with pytest.raises(Refused, match=message):
        read_csv(text.encode(), "type.csv")


def test_types_are_read_from_a_database_and_replace_others_only_when_asked(sources):
    shop = Connector.objects.get(name="shop")
    ObjectType.objects.create(name="Office")
    assert load_described(shop) == {"Customer": "created", "Office": "kept"}
    first_name = ObjectType.objects.get(name="Customer").attributes[1]
    assert first_name == {"name": "First Name", "max_length": 20, "required": True}
    assert load_described(shop, replace=True) == {"Customer": "unchanged", "Office": "revised"}


@pytest.mark.parametrize("text", ["Größe,2,0,0,0,0", "name;type\nGröße;text"])
def test_the_user_is_told_of_an_encoding_that_had_to_be_guessed(text):
    assert "read as Windows-1252" in read_csv(text.encode("cp1252"), "type.csv").note


def test_a_name_is_spelt_as_a_rule_would_be_typed():
    [attribute] = read_csv("Gro\u0308ße\xa0A,2,0,0,0,0".encode(), "type.csv")
    assert attribute["name"] == "Größe A"
    with pytest.raises(Refused, match=r"row 1: The name .* cannot be seen"):
        read_csv("title\u200b,2,0,0,0,0".encode(), "type.csv")


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize("separator", [",", ";"])
def test_a_title_above_a_type_without_a_header_costs_no_attribute(header, separator):
    text = "Reports\nname,2,0,20,0,1,PATTERN\nday,4,0,0,1,0".replace(",", separator)
    found = read_csv(text.replace("PATTERN", "[0-9]{3,5}").encode(), "t.csv", header=header)
    assert (found, "(Reports) is taken for a title" in found.note) == (ATTRIBUTES, True)
