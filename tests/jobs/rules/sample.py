"""The item and environment of the reference's examples."""

import json
from datetime import UTC, datetime

from connectors.item import Body, Item, Reference
from jobs.rules.casting import json_of
from jobs.rules.context import Environment, Subject
from jobs.rules.definitions import Mappings
from jobs.rules.rule import Rule

NOW = datetime(2024, 5, 17, 9, 30, tzinfo=UTC)


def environment(**settings):
    usual = {
        "lists": {"folders": Mappings([("pdf", "Documents")])},
        "key": b"example",
        "now": NOW,
        "query": lambda connector, sql, parameters: ["Finance"] if parameters == {"id": 7} else [],
    }
    return Environment(**usual | settings)


def subject(**attributes):
    item = Item("2020/report.pdf", "file", "report.pdf", "", path="/2020/report.pdf")
    item.attributes = {"keywords": ["tax", "draft", "2020"]} | attributes
    item.references = [Reference("parent", "2020")]
    item.body = Body("xml", "<report><title>Taxes</title></report>")
    return Subject(item)


def as_json(rule, at=None, **attributes):
    return json_of(Rule(rule).compile(at or environment())(subject(**attributes)))


def value(rule, at=None, **attributes):
    return json.loads(as_json(rule, at, **attributes))
