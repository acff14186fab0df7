from contextlib import nullcontext
from dataclasses import replace

import pytest

from connectors.adapters.s3 import S3Adapter
from connectors.conformance import CHECKS, Status, Subject
from tests.connectors.adapters.storage.suite import Site, StorageSuite


@pytest.fixture
def site(ceph, bucket):
    def new_root():
        prefix = f"a root/{len(roots)}"
        roots.append(prefix)
        bucket.put(f"{prefix}/")
        return bucket.settings | {"url": f"s3://{bucket.name}/{prefix}"}

    roots = []
    yield Site("s3", new_root, ceph)
    assert bucket.uploads() == []


class TestS3(StorageSuite):
    def samples(self, adapter):
        """Each check pays for each item, so the awkward names get only the test below."""
        samples = adapter.samples()
        return replace(samples, items=samples.items[:4])


@pytest.mark.parametrize(
    "name", ["items_come_back_as_written", "an_item_that_others_need_is_orphaned"]
)
def test_it_conforms_with_every_name_and_with_folder_markers(bucket, name):
    [check] = [each for each in CHECKS if str(each) == name]
    with bucket.open(folder_markers=True) as adapter:
        samples = adapter.samples()
    settings = bucket.settings | {"folder_markers": True}
    result = check.run(Subject(S3Adapter, lambda: nullcontext(settings), samples))
    assert result.status == Status.PASSED, result.message
