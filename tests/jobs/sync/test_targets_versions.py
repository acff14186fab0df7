from collections import defaultdict
from dataclasses import replace

import pytest

from tests.jobs.conftest import Crash
from tests.jobs.memory import MemoryAdapter


@pytest.mark.parametrize("moment", ["commit", "committed"])
def test_a_change_adds_exactly_one_version_even_across_a_crash(engine, sync, monkeypatch, moment):
    engine.target.capabilities = replace(engine.target.capabilities, versions=True)
    engine.target.assigns_ids = True
    versions, write = defaultdict(list), MemoryAdapter.commit

    def commit(self):
        staged = self.staged
        try:
            return write(self)
        finally:
            for id, item in staged.items() if not self.staged else ():
                versions[id].append(item.attributes["value"])

    monkeypatch.setattr(MemoryAdapter, "commit", commit)
    engine.source.put("A", "one")
    sync()
    engine.source.put("A", "two")
    engine.target.faults[moment] = [Crash()]
    with pytest.raises(Crash):
        sync()
    sync()
    sync()
    assert versions == {"100": ["one", "two"]}
