"""Each limit is in the manual, lets through an input of just that size, and refuses the next."""

import json
import re
from io import BytesIO
from pathlib import Path

import pytest
from rest_framework.exceptions import APIException

from audit import limits
from audit.api.parsers import BoundedJSONParser
from audit.errors import Refused
from audit.yaml_documents import Document
from connectors.adapters.alfresco_bulk import sidecars
from connectors.clauses import Clause
from connectors.errors import ItemError
from connectors.item import Attachment, Item
from connectors.tables.reading import open_table
from jobs.authoring.serializers import MappingListSerializer, RuleSetSerializer
from jobs.rules.rule import RuleError
from jobs.scripts.checking import check
from jobs.scripts.program import Program
from tests.jobs.rules.sample import value

MANUAL = (Path(__file__).parents[2] / "docs/limits.md").read_text()


def spelt(name):
    number = getattr(limits, name)
    return limits.megabytes(number) if name.endswith("_BYTES") else f"{number:,}"


def test_the_manual_states_each_limit_as_the_code_has_it():
    stated = {name: size for size, name in re.findall(r"\| ([^|]+) \| `(\w+)` \|$", MANUAL, re.M)}
    assert stated == {name: spelt(name) for name in vars(limits).keys() - {"MB"} if name.isupper()}


def document(text):
    return Document(text.encode(), "project.yml")


def table(name, text):
    with open_table(text.encode(), name) as opened:
        return list(opened)


def valid(serializer, **data):
    serializer(data={"name": "a"} | data).is_valid(raise_exception=True)


def numbered(count):
    return {f"a{number}": "name" for number in range(count)}


def sidecar(size):
    content = b"<properties>" + b"<comment/>".ljust(9999) * 99 + b"</properties>"
    files = [Attachment("content", lambda: [content.ljust(size)])]
    sidecars.load(Item("a", "file", "a", "", size=size, attachments=files))


READERS = {
    "REQUEST_DEPTH": lambda n: BoundedJSONParser().parse(BytesIO(b"[" * n + b"]" * n)),
    "FILE_BYTES": lambda n: document("#" * n),
    "YAML_VALUES": lambda n: document(f"[{'a,' * (n - 1)}]"),
    "YAML_CHARACTERS": lambda n: document(
        f"[&a {'a' * 20_000}{', *a' * (n // 20_000 - 1)}, '{'a' * (n % 20_000)}']"
    ),
    "YAML_DEPTH": lambda n: document("[" * n + "a" + "]" * n),
    "CLAUSE_CHARACTERS": lambda n: Clause(f"name = '{'a' * (n - 9)}'"),
    "CLAUSE_VALUES": lambda n: Clause(f"name IN ({'1,' * (n - 1)}1)"),
    "CLAUSE_CONDITIONS": lambda n: Clause(" OR ".join(["a < 1"] * n)),
    "CLAUSE_DEPTH": lambda n: Clause("(" * n + "a" + ")" * n),
    "LIKE_CHARACTERS": lambda n: Clause(f"name LIKE '{'a' * n}'"),
    "RULE_STEPS": lambda n: value(["name"] * n),
    "STEP_CHARACTERS": lambda n: value(f"'{'a' * (n - 2)}'"),
    "RULE_DEPTH": lambda n: value("Trim(" * (n - 1) + "name" + ")" * (n - 1)),
    "REGEX_CHARACTERS": lambda n: value(f"Matches(name, '{'a' * n}')"),
    "MASK_CHARACTERS": lambda n: value(f"FormatDate(Sysdate(), '{'YYYY'.ljust(n, '-')}')"),
    "RESULT_CHARACTERS": lambda n: value("Concatenate(a, 'b')", a="a" * (n - 1)),
    "RESULT_VALUES": lambda n: value("Values(a, 'b')", a=["a"] * (n - 1)),
    "ROUTES": lambda n: valid(RuleSetSerializer, routes=[{"type": "a"}] * n),
    "ATTRIBUTES": lambda n: valid(
        RuleSetSerializer, routes=[{"type": "a", "attributes": numbered(n)}]
    ),
    "LIST_ENTRIES": lambda n: valid(MappingListSerializer, entries=numbered(n)),
    "SCRIPT_CHARACTERS": lambda n: check(Program("a", "migration", "#" * n)),
    "SIDECAR_BYTES": sidecar,
    "CELL_CHARACTERS": lambda n: table("t.csv", "a,b\n1," + "x" * (n - 2)),
    "TABLE_COLUMNS": lambda n: table("t.jsonl", json.dumps(numbered(n))),
    "JSON_LINE_DEPTH": lambda n: table("t.jsonl", '{"a":' * n + "1" + "}" * n),
}
# At their full size these take seconds each.
LOWERED = {
    "FILE_BYTES": limits.MB,
    "YAML_VALUES": 2000,
    "CLAUSE_VALUES": 5000,
    "SIDECAR_BYTES": limits.MB,
}


@pytest.mark.parametrize("name", READERS)
def test_an_input_at_its_limit_is_read_and_the_next_is_refused_by_that_figure(
    db, monkeypatch, name
):
    monkeypatch.setattr(limits, name, LOWERED.get(name, getattr(limits, name)))
    READERS[name](getattr(limits, name))
    with pytest.raises((Refused, ItemError, RuleError, APIException), match=spelt(name)):
        READERS[name](getattr(limits, name) + 1)


@pytest.mark.parametrize("name", [name for name in READERS if name.endswith("_DEPTH")])
def test_an_input_far_deeper_than_pythons_stack_is_refused_alike(name):
    with pytest.raises((Refused, APIException), match=spelt(name)):
        READERS[name](15_000)


@pytest.mark.parametrize(
    "rule", ["not " * 9000 + "a", "a" + "[0]" * 9000, "[" * 999 + "]" * 999], ids=len
)
def test_a_rule_is_refused_however_it_nests(rule):
    with pytest.raises(Refused, match=spelt("RULE_DEPTH")):
        value(rule)


def test_a_rule_can_list_thousands_of_ids():
    ids = ", ".join(f"'id-{number}'" for number in range(5000))
    assert value(f"a in ({ids})", a="id-4999") is True


def test_a_few_aliases_cannot_stand_for_billions_of_values(monkeypatch):
    monkeypatch.setattr(limits, "YAML_VALUES", 2000)
    lines = [f"- &a{n + 1} [{f'*a{n}, ' * 10}]" for n in range(12)]
    with pytest.raises(Refused, match="2,000 keys and values"):
        document("\n".join(["- &a0 a", *lines]))


def test_an_alias_cannot_hold_itself():
    with pytest.raises(Refused, match="nested 20 deep"):
        document("&a [*a]")
