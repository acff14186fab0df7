import pytest
import yaml

from audit.errors import Refused
from jobs.models import Job, MappingList, ObjectType, RuleSet
from motion.projects.dumping import dump

PROJECT = r"""
mapping_lists:
  codes: {entries: {z: 007, NO: 1.50, "<<": "", " a\N": "two\nlines "}}
object_types:
  report:
    attributes:
      title: {type: Text, required: yes, allowed: [007, NO]}
      pages: int
      day: 4
      note:
rule_sets:
  tidy:
    mapping_lists:
      own: {entries: {a: b}, exact: no}
    routes:
      - when: name = 'a'
        type: report
        attributes:
          title: {value: 007}
          note:
            - MapValue(name, 'codes')
            - MapValue(step1, 'own')
      - {name: route 1, enabled: no, type_rule: name, categories: report}
"""


def test_mappings_are_stored_in_order_and_scalars_stay_text(apply):
    apply(PROJECT)
    assert MappingList.objects.get().entries[:3] == [["z", "007"], ["NO", "1.50"], ["<<", ""]]
    assert ObjectType.objects.get().attributes == [
        {"name": "title", "required": True, "allowed": ["007", "NO"]},
        {"name": "pages", "type": "integer"},
        {"name": "day", "type": "datetime"},
        {"name": "note"},
    ]
    first, second = RuleSet.objects.get().routes
    assert first["attributes"][0] == ["title", {"value": "007"}]
    assert (first["name"], second["categories"]) == ("route 2", ["report"])


def test_a_dump_gives_mappings_and_applying_it_changes_nothing(apply):
    apply(PROJECT)
    assert list(yaml.safe_load(dump())["mapping_lists"]["codes"]["entries"])[:2] == ["z", "NO"]
    assert [line.split(": ")[1] for line in apply(dump())] == ["unchanged"] * 3


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("type: report", "typ: report", r"line 17: rule_sets.tidy.routes\[1\].typ: .* 'type'"),
        ("required: yes", "requierd: yes", "line 7: .*attributes.title.requierd: Unknown key"),
        ("exact: no", "exakt: no", "line 14: .*mapping_lists.own.exakt: Unknown key"),
        ("pages: int", "day: int", "line 9: .*day: This key is given twice"),
        ("pages: int", "pages: huge", "line 8: .*Unknown data type 'huge'"),
        ("pages: int", "pages: {pattern: '('}", "line 8: .*pages.pattern: "),
        ("pages: int", "pages: {min_length: 5, max_length: 2}", "above max_length"),
        ("- when:", "- name: route 1\n        when:", r"routes\[2\].name: Another route"),
        ("type_rule: name", "type_rule: name, type: a", "type or type_rule"),
        ("{value: 007}", "", "line 19: .*title: The rule is missing"),
        ("{value: 007}", "name\n          Title: name", "'title' has a rule already"),
        ("MapValue(step1, 'own')", "If(a == 'b: c', 1, 2)", r"line 22: .*note\[2\]: .*quotes"),
        ("z: 007", "no: 007", "'no' and 'NO' differ only in case"),
        ("{entries: {a: b},", "{entries: {a: b}, file: x.csv,", "entries or file, not both"),
        ("{entries: {a: b},", "{file: x.csv,", "line 14: .*own.file: Cannot read"),
    ],
)
def test_a_fault_names_its_place_and_nothing_is_saved(apply, right, wrong, message):
    with pytest.raises(Refused, match=message):
        apply(PROJECT.replace(right, wrong))
    assert not MappingList.objects.exists()


def test_files_are_read_from_beside_the_project_file_and_what_was_read_is_told(apply, tmp_path):
    (tmp_path / "list.csv").write_text("from;to\npdf;Reports\n")
    (tmp_path / "type.csv").write_text("title,2,0,9,0,1\n")
    lines = apply("""
        mapping_lists: {all: {file: list.csv, header: false}}
        object_types: {report: {file: type.csv}}
        rule_sets: {r: {mapping_lists: {own: {file: list.csv}}}}
    """)
    assert MappingList.objects.get().entries == [["from", "to"], ["pdf", "Reports"]]
    assert RuleSet.objects.get().mapping_lists == {"own": {"entries": [["pdf", "Reports"]]}}
    assert ObjectType.objects.get().attributes[0]["max_length"] == 9
    assert "  Read 1 entry from list.csv. Row 1 (from, to) is the header." in lines


SCRIPTED = """
scripts:
  edit: {code: pass}
  pick: {kind: trace, code: pass}
jobs:
  j: {source: share, target: library, %s}
"""


def test_a_job_names_its_scripts(sources, apply):
    apply(SCRIPTED % "script: edit, trace_script: pick, audit: trace")
    assert Job.objects.get().trace_script.name == "pick"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("error_script: edit", "error_script: .* kind error_handling"),
        ("trace_script: pick", "audit: trace"),
        ("script: edti", "Unknown script 'edti'. Did you mean 'edit'"),
        ("rules: none", "Unknown rule set 'none'"),
    ],
)
def test_a_job_takes_only_a_script_of_the_right_kind(sources, apply, keys, message):
    scripts, job = (SCRIPTED % keys).split("jobs:")
    apply(scripts)
    with pytest.raises(Refused, match=message):
        apply(f"jobs:{job}")
