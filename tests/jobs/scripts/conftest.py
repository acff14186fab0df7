import re
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import pytest

from connectors.item import Attachment, Body, Item
from jobs.scripts.host import Host, ScriptError
from jobs.scripts.program import Program

MANUAL = (Path(__file__).parents[3] / "docs/scripts.md").read_text()
SITE = """<?xml version="1.0" encoding="UTF-8"?>
<site>
  <name><![CDATA[Fish & Chips]]></name>
  <appInstanceName><![CDATA[PreviewAppInstance]]></appInstanceName>
  <stageAssociation><stageName>Internet</stageName></stageAssociation>
  <stageAssociation><stageName>Intranet</stageName></stageAssociation>
</site>
"""


def example(title):
    """The code in the manual that starts with this comment."""
    return re.search(rf"```python\n(# {title}\n.*?)```", MANUAL, re.S)[1]


def thing(body=None, *, type="thing", files=None, **attributes):
    modified = datetime(2020, 1, 2, tzinfo=UTC)
    item = Item("a/1", type, "One", "stamp", "/a/1", modified, attributes=attributes)
    item.body = body and Body("xml" if "<" in body[:2] else "json", body)
    for name, data in (files or {}).items():
        item.attachments.append(Attachment(name, lambda data=data: [data], len(data)))
        item.size += len(data)
    return item


def files_of(item):
    return {each.name: b"".join(each.chunks()) for each in item.attachments}


class Scripts:
    def __init__(self, stack):
        self.stack, self.log = stack, []

    def host(self, code, **limits):
        host = Host(Program("test", "migration", code, **limits), lambda *a: self.log.append(a))
        return self.stack.enter_context(host)

    def migrate(self, code, item=None):
        return self.host(code).migrate(item or thing(), "live")

    def fault(self, code, item=None):
        with pytest.raises(ScriptError) as raised:
            self.migrate(code, item)
        return str(raised.value).removeprefix("Script 'test'").lstrip(",: ")

    @property
    def lines(self):
        return [text for _, text in self.log]


@pytest.fixture
def scripts():
    with ExitStack() as stack:
        yield Scripts(stack)
