from dataclasses import replace

from tests.connectors.adapters.storage.suite import StorageSuite


class TestSmb(StorageSuite):
    def samples(self, adapter):
        """Each check writes them all. Other tests have the awkward names and the large files."""
        samples = adapter.samples()
        assert samples.lists
        few = [item for item in samples.items if item.id in ("a", "a/b.txt")]
        return replace(samples, items=few)
