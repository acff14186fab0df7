"""A project file is applied, and then dumps to one that changes nothing; or it is refused."""

from contextlib import suppress

import pytest
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st

from audit.entries import defaults
from audit.errors import Refused
from audit.yaml_documents import Document, to_yaml
from motion.projects.applying import SECTIONS, apply_document
from motion.projects.dumping import dump
from tests.fuzzing.mutations import ANY_TEXT, examples, grafted, spliced

# No adapter here has a host, so no mutation can name one.
PROJECT = b"""
connectors:
  old: &files {adapter: filesystem, path: old, exclude: ["*.tmp"]}
  new: {<<: *files, path: new, max_connections: 2, rate_limit: 1.5}
  rows: {adapter: table, path: rows.csv, id: id, timezone: Asia/Tokyo}
navigators:
  recent: {roots: "creationtime > '2020-01-01'"}
mapping_lists:
  codes: {entries: {a: b}, exact: no}
object_types:
  report:
    attributes: {title: {type: text, required: yes, allowed: [a], max_length: 9}, pages: int}
rule_sets:
  tidy:
    mapping_lists: {own: {entries: {a: b}}}
    routes:
      - when: name = 'a'
        type: report
        attributes: {title: ["MapValue(name, 'codes')", "Trim(step1)"], pages: {value: 7}}
scripts:
  mend: {kind: migration, code: "pass", seconds: 5}
jobs:
  move: {source: old, target: new, rules: tidy, roots: "name = 'a'", trigger: {job: keep}}
  keep: {type: sync, source: rows, target: new, schedule: {cron: "0 3 * * *", timezone: UTC}}
"""
SOUND = Document(PROJECT, "project.yml").data
KEYS = ANY_TEXT | st.sampled_from(
    [*sorted({key for each in SECTIONS.values() for key in defaults(each)}), "file", "name", "<<"]
)
LEAVES = ANY_TEXT | st.sampled_from(
    [
        *("", "0", "-1", "1.5", "nan", "inf", "1e999", "9" * 30, "9" * 5000, "yes", "²", "a\0"),
        *("\udcff", "${A}", "${", "~nobody-here", "../a", "old", "move", "sync", "tidy", "mend"),
        *([], {}, [""], [[]], [{}], ["old", "old"], {"": ""}, {"a": []}, {"a": {"b": "c"}}),
    ]
)
SYNTAX = st.binary(max_size=2) | st.sampled_from(
    [
        *(b"*files", b"&files ", b"&a [*a]", b"<<: ", b"? ", b"- ", b": ", b"\n", b"\t", b"---\n"),
        *(b"!!binary ", b"!<%ff> ", b"%YAML 9.9\n", b"|9\n", b'"\\Uffffffff"', b'"\\udcff"', b"{"),
    ]
)
TREES = st.recursive(
    ANY_TEXT | LEAVES, lambda a: st.lists(a) | st.dictionaries(KEYS, a), max_leaves=6
)


@examples(100)
@given(spliced(st.just(PROJECT), SYNTAX) | st.lists(SYNTAX).map(b"".join))
def test_any_bytes_are_read_or_refused(content):
    with suppress(Refused):
        Document(content, "project.yml")


@examples(100)
@given(TREES)
def test_what_is_written_is_read_back(tree):
    assert Document(to_yaml([tree]).encode(), "project.yml").data == [tree]


@pytest.fixture
def outcomes(db, tmp_path):
    def apply(text):
        applied, _ = apply_document(Document(text.encode(), "project.yml"), {"base": tmp_path})
        return {each.outcome for each in applied}

    return apply


def test_the_project_that_is_damaged_below_is_sound(outcomes):
    assert outcomes(PROJECT.decode()) == {"created"}


@examples(20)
@given(project=grafted(SOUND, KEYS, LEAVES))
def test_any_project_is_refused_or_survives_a_dump(outcomes, project):
    with transaction.atomic():
        try:
            outcomes(to_yaml(project))
        except Refused:
            return
        assert outcomes(dump()) <= {"unchanged"}
        transaction.set_rollback(True)
