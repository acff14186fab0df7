from contextlib import contextmanager
from dataclasses import replace

import pytest

from connectors.adapters.cmis.target import CmisAdapter
from connectors.conformance import CHECKS, Status, Subject
from tests.connectors.adapters.cmis.conftest import IS_THOROUGH, PRODUCTS
from tests.doubles.cmis import Cmis
from tests.doubles.cmis.repository import Repository

CASES = [
    (product, check)
    for at, check in enumerate(CHECKS)
    for product in (PRODUCTS if IS_THOROUGH else [PRODUCTS[at % 3]])
]


@pytest.fixture(scope="module")
def servers():
    with Cmis("alfresco", 100) as one, Cmis("nuxeo", 100) as two, Cmis("standard", 100) as three:
        yield {each.product: each for each in (one, two, three)}


@pytest.mark.parametrize(("product", "check"), CASES, ids=str)
def test_conformance(servers, product, check):
    server = servers[product]
    server.repository = Repository(product)
    with CmisAdapter(CmisAdapter.Settings.read(server.settings)) as adapter:

        @contextmanager
        def scratch():
            yield server.settings | adapter.make_scratch("scratch")
            adapter.remove_scratch("scratch")

        samples = adapter.samples()
        if not (IS_THOROUGH or check.name == "items_come_back_as_written"):
            few = [
                item for item in samples.items if item.id in ("a", "a/b.txt", "a/with space.txt")
            ]
            samples = replace(samples, items=few)
        result = check.run(Subject(CmisAdapter, scratch, samples))
    if result.error:
        raise result.error
    assert result.status == Status.PASSED or "declare" in result.message or "late" in result.message
    assert len(server.repository.nodes) == 1
