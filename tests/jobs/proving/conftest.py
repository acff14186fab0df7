from functools import cached_property

import pytest

from connectors.text import unescape
from jobs.models import Job
from jobs.proving.operations import reconcile
from jobs.proving.summary import Summary
from jobs.run import foreground
from tests.trees import make_tree


class Proved:
    def __init__(self, execution):
        assert execution.status.startswith("completed"), execution.error
        self.execution, self.summary = execution, Summary(execution)
        # Whatever a test is about, the exit status follows the exceptions.
        assert execution.needs_attention == bool(self.summary.totals.exceptions)

    @cached_property
    def findings(self):
        return {unescape(f.source_id or f.target_id): f for f in self.execution.findings.all()}

    @property
    def kinds(self):
        return {id: finding.kind for id, finding in self.findings.items()}

    @property
    def unverified(self):
        return {id: kind for id, kind in self.kinds.items() if kind != "verified"}


@pytest.fixture
def prove(engine):
    return lambda name="job": Proved(foreground.run(reconcile(Job.objects.get(name=name))))


@pytest.fixture
def tree(folders):
    make_tree(folders[0], {"a.txt": "aaa", "b.txt": "bbb", "d/c.txt": "ccc"})
    return folders
