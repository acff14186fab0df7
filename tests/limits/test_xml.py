"""Every reader of XML has the same limit on depth, and the same words for it."""

from contextlib import ExitStack
from io import BytesIO

import pytest

from audit.errors import Refused
from audit.limits import XML_DEPTH
from connectors.adapters.alfresco_bulk import sidecars
from connectors.adapters.webdav.multistatus import resources
from connectors.adapters.wem_package.elements import statements
from connectors.bodies import check_syntax
from connectors.errors import ItemError
from connectors.item import Body
from connectors.tables.reading import open_table
from jobs.rules.rule import RuleError
from jobs.scripts.host import ScriptError
from tests.connectors.adapters.wxr import exports
from tests.connectors.tables import books
from tests.jobs.rules.sample import value
from tests.jobs.scripts.conftest import Scripts, thing


def nested(levels):
    return "<a>" * levels + "x" + "</a>" * levels


def script(levels, _):
    with ExitStack() as stack:
        Scripts(stack).migrate("data.text = 'a'", thing(nested(levels)))


def export(levels, path):
    path.write_text(exports.xml(exports.post(1, nested(levels - 3))))
    assert "post:1" in exports.Scanned(path)


def sidecar(levels, _):
    sidecars.parse(
        f"<properties><comment>{nested(levels - 2)}</comment></properties>".encode(), "a"
    )


def workbook(levels, _, part="xl/workbook.xml", end="</workbook>"):
    data = books.saved(books.workbook(["a"], [1]))
    data = books.patched(data, end.encode(), (nested(levels - 1) + end).encode(), part)
    with open_table(data, "a.xlsx") as table:
        assert len(list(table)) == 1


READERS = {
    "body": lambda levels, _: check_syntax(Body("xml", nested(levels))),
    "rule": lambda levels, _: value("XPath(a, '/a')", a=nested(levels)),
    "script": script,
    "wxr": export,
    "wem": lambda levels, _: list(statements([nested(levels).encode()], 10**9)),
    "sidecar": sidecar,
    "webdav": lambda levels, _: list(resources(BytesIO(nested(levels).encode()))),
    "workbook": workbook,
}


@pytest.mark.parametrize("reader", READERS)
def test_xml_is_read_to_the_limit_and_refused_past_it(reader, tmp_path):
    READERS[reader](XML_DEPTH, tmp_path / "a.xml")
    for levels in (XML_DEPTH + 1, 100_000):
        faults = (Refused, ItemError, RuleError, ScriptError, OSError)
        with pytest.raises(faults, match=f"nested {XML_DEPTH} levels deep"):
            READERS[reader](levels, tmp_path / "a.xml")


def test_a_sheet_of_any_depth_needs_no_recursion():
    workbook(100_000, None, "xl/worksheets/sheet1.xml", "</worksheet>")
