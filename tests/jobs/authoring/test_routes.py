import pytest

from audit.errors import Refused
from jobs.authoring import exchange
from jobs.authoring.generating import associate, one_to_one
from jobs.authoring.trying import catalog_of, try_route
from jobs.models import MappingList, ObjectType, RuleSet


def test_generated_rules_are_for_the_matching_items_and_leave_others_alone(rule_set):
    rules = rule_set("- {when: objecttypename = 'Customer', attributes: {email: Id}}", "shop")
    assert dict(one_to_one(rules.routes[0], catalog_of(rules))["attributes"]) == {
        "email": "Id",
        "Id": "Id",
        "First Name": "attr('First Name')",
        "Name": "attr('Name')",
    }


def test_no_rule_is_generated_for_what_a_file_keeps_of_itself(rule_set):
    rules = rule_set("- name: all")
    assert set(dict(one_to_one({}, catalog_of(rules))["attributes"])) == {"extension", "size"}


def test_associating_ignores_case_spaces_and_underscores(rule_set):
    types = "object_types: {person: {attributes: {first_name: , system_id: , phone: }}}"
    rules = rule_set("- type: person", "shop", types)
    assert associate(rules.routes[0], catalog_of(rules))["attributes"] == [
        ["first_name", "attr('First Name')"],
        ["system_id", "systemid"],
    ]


def test_samples_are_items_that_would_take_the_route(rule_set):
    rules = rule_set("""
        - when: name = 'a.pdf'
        - {when: name = 'b.pdf', enabled: no}
        - when: extension = 'pdf'
          attributes: {a: [ToUpperCase(name), "Concatenate(step1, '!')"]}
    """)
    [sample] = try_route(rules, rules.routes[2])
    assert [step.value for step in sample.attributes["a"].steps] == ["B.PDF", "B.PDF!"]


def test_a_try_tells_each_attributes_fault_and_goes_on(rule_set):
    types = "object_types: {report: {attributes: {short: {max_length: 2}, title: {required: yes}}}}"
    rules = rule_set("- name: a", more=types)
    route = {"type": "report", "attributes": {"short": "name", "broken": "Nope(", "n": "size"}}
    [sample] = try_route(rules, route, ["a.pdf"])
    assert "the most is 2" in sample.attributes["short"].fault
    assert "required" in sample.attributes["title"].fault
    assert sample.attributes["broken"].fault
    assert sample.attributes["n"][1:] == (5, "")


def test_a_try_uses_sensitive_values_and_shows_none(rule_set):
    types = "object_types: {Customer: {attributes: {a: int}}}"
    routes = "- {unmapped: copy, attributes: {a: ToUpperCase(Email), b: Hash(Email)}}"
    rules = rule_set(routes, "shop", types)
    [sample] = try_route(rules, rules.routes[0], ["Customer:1"])
    assert "secret" not in repr(sample).lower()
    assert sample.attributes["a"].fault
    other = {"attributes": {"b": "Hash('secret@example.org')"}}
    [same] = try_route(rules, other, ["Customer:1"])
    assert sample.attributes["b"].value == same.attributes["b"].value


@pytest.fixture
def exported(rule_set):
    more = "mapping_lists: {m: {entries: {a: b}}, other: {}}\nobject_types: {report: {}, memo: {}}"
    rules = rule_set("- {type: report, attributes: {name: \"MapValue(name, 'm')\"}}", more=more)
    return exchange.export(rules).encode()


def test_an_export_brings_just_what_the_rule_set_needs(exported):
    routes = RuleSet.objects.get().routes
    for model in (RuleSet, MappingList, ObjectType):
        model.objects.all().delete()
    assert exchange.import_(exported).routes == routes
    assert (MappingList.objects.get().name, ObjectType.objects.get().name) == ("m", "report")


def test_an_import_replaces_nothing(exported):
    with pytest.raises(Refused, match="exists already"):
        exchange.import_(exported)
    assert exchange.import_(exported, "second").name == "second"
    MappingList.objects.update(entries=[["a", "c"]])
    with pytest.raises(Refused, match="A different mapping list"):
        exchange.import_(exported, "third")


def test_an_import_reads_no_file_of_the_server(db, tmp_path):
    (tmp_path / "list.csv").write_text("a,b")
    with pytest.raises(Refused, match="Only a project file"):
        exchange.import_(
            f"rule_sets: {{r: {{mapping_lists: {{m: {{file: {tmp_path}/list.csv}}}}}}}}".encode()
        )
