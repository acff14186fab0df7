from contextlib import contextmanager
from itertools import count

import pytest

from connectors.adapters.opentext.target import OpenTextAdapter
from connectors.conformance import CHECKS, Status, Subject, document_samples
from tests.connectors.adapters.opentext.driving import settings_of
from tests.doubles.opentext import ContentServer


@pytest.fixture(scope="module")
def subject():
    """With the habits that the other tests do without, and an account that is no administrator."""
    habits = {"promotion_copies": True, "reuses_version_numbers": True, "tick": 0, "page_cap": 3}
    with ContentServer(**habits, ticket_uses=50, min_upload=2**21, part_size=2**20) as server:
        settings, numbers = settings_of(server, username="motion"), count()
        with OpenTextAdapter(OpenTextAdapter.Settings.read(settings)) as adapter:

            @contextmanager
            def scratch():
                yield settings | adapter.make_scratch(name := f"scratch {next(numbers)}")
                adapter.remove_scratch(name)
                assert not server.tree()

            # One name with all that is awkward in the usual ones, to save requests.
            names = ["it's %41 & #[x]; a+b=c café 日本語.txt"]
            samples = document_samples(names, adapter.samples().lists)
            yield Subject(OpenTextAdapter, scratch, samples)


@pytest.mark.parametrize("check", CHECKS, ids=str)
def test_conformance(check, subject):
    result = check.run(subject)
    assert result.status != Status.FAILED, result.error or result.message
