import pytest

from audit.errors import Refused
from connectors.models import Connector
from jobs import rulebooks
from jobs.authoring import operations
from jobs.authoring.checking import findings, require_sound
from jobs.models import Job, MappingList, RuleSet
from jobs.rules.definitions import Rulebook

TYPES = "object_types: {report: {attributes: {title: {required: true}, path: {required: true}}}}"


@pytest.mark.parametrize(
    ("route", "message"),
    [
        ("attributes: {a: extention}", r"routes\[1\].attributes.a: .*'extension'.*'share'"),
        ("attributes: {a: Shout(name)}", "attributes.a: .*Shout"),
        ("attributes: {a: \"MapValue(name, 'none')\"}", "attributes.a: .*none"),
        ("attributes: {a: [name, step5]}", "attributes.a.*step5"),
        ("attributes: {a: [name, 'Concatenate(step1, nope)']}", r"attributes.a\[2\]: .*nope"),
        ("attributes: {a: \"GetDataFromSql('shp', 'SELECT 1')\"}", "connector 'shp'.*'shop'"),
        ("attributes: {a: \"GetDataFromSql('share', 'SELECT 1')\"}", "runs no SQL"),
        ("type_rule: nope", "type_rule: .*nope"),
        ("when: name =", "when: .*not valid SQL"),
        ("when: nope = 1", "when: .*Unknown column 'nope'"),
    ],
)
def test_an_error_refuses_the_rule_set(rule_set, route, message):
    with pytest.raises(Refused, match=message):
        rule_set(f"- {route}")
    assert not RuleSet.objects.exists()


@pytest.mark.parametrize(
    ("routes", "message"),
    [
        ("- attributes: {a: [name, extension]}", "step"),
        ("- name: all\n- name: never", "can never match, since route 'all'"),
        ("- {type: report, attributes: {title: name, titel: name}}", "lacks this attribute"),
        ("- {type: report}", "'title' is required and has no rule"),
        ("- {type: report, unmapped: copy}", "'title' is required and has no rule"),
        ("- {type: reprot}", "No object type 'reprot'"),
        ("- {enabled: no, attributes: {a: nope}}", "nope"),
    ],
)
def test_a_warning_does_not(rule_set, routes, message):
    [found] = findings(rule_set(routes, more=TYPES))
    assert found.level == "warning"
    assert message in found.message


def test_apply_tells_a_warning_with_its_line(apply):
    lines = apply("rule_sets:\n  r:\n    routes:\n      - type: report")
    assert "line 4: rule_sets.r.routes[1].type: No object type" in lines[-1]


@pytest.mark.parametrize("rule", ["attributes: {path: ToLowerCase(Email)}", "type_rule: Email"])
def test_a_sensitive_attribute_cannot_reach_what_motion_stores(rule_set, rule):
    with pytest.raises(Refused, match="'email' is sensitive"):
        rule_set(f"- {rule}", "shop")


def test_it_can_be_hashed_or_copied_and_its_namesake_in_another_type_is_free(rule_set):
    routes = """
        - {when: objecttypename = 'Office', attributes: {name: Email}}
        - attributes: {name: Hash(Email), mail: Email}
    """
    assert findings(rule_set(routes, "shop")) == []


def test_a_file_is_judged_by_the_state_that_it_leaves(sources, apply):
    project = "rule_sets: {r: {routes: [{attributes: {a: %s}}]}}\n"
    job = "jobs: {j: {source: %s, target: library, rules: r}}"
    apply(project % "extension" + job % "share")
    for half in (project % "Email", job % "shop"):
        with pytest.raises(Refused, match="The source is"):
            apply(half)
    apply(project % "Email" + job % "shop")
    assert Job.objects.get().source.name == "shop"


def test_a_source_that_is_out_of_reach_is_left_to_the_run(sources, rule_set):
    gone = "connectors: {gone: {adapter: filesystem, path: nowhere}}"
    book = Rulebook.from_record(rulebooks.freeze(rule_set("- attributes: {a: nope}", "gone", gone)))
    share = Connector.objects.get(name="share")
    description = share.catalogs.get().description
    with pytest.raises(Refused, match=r"Route 'route 1', attribute 'a': .*nope"):
        require_sound(book, description, share.sensitive_in(description))


def test_what_is_in_use_cannot_be_deleted(rule_set, apply):
    used = rule_set("- attributes: {a: \"MapValue(name, 'm')\"}", more="mapping_lists: {m: {}}")
    apply("jobs: {j: {source: share, target: library, rules: r}}")
    with pytest.raises(Refused, match="used by rule sets: r"):
        operations.delete(MappingList.objects.get())
    with pytest.raises(Refused, match="used by jobs: j"):
        operations.delete(used)
    RuleSet.objects.update(mapping_lists={"m": {}})
    operations.delete(MappingList.objects.get())


def test_a_faulty_route_can_be_moved_and_switched_off_but_not_on(rule_set):
    rules = rule_set("- {name: a}\n- {name: b, enabled: no, attributes: {x: nope}}")
    operations.move_route(rules, 1, -1)
    operations.move_route(rules, 0, -1)
    operations.switch_route(rules, 1, False)
    with pytest.raises(Refused, match="Route 'b', attribute 'x'"):
        operations.switch_route(rules, 0, True)
    stored = RuleSet.objects.get().routes
    assert [(route["name"], route["enabled"]) for route in stored] == [("b", False), ("a", False)]
