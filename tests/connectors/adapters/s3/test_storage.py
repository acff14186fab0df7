from contextlib import nullcontext

import pytest

from connectors.adapters.s3 import S3Adapter
from connectors.conformance import CHECKS, Status, Subject, file_samples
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
    pass


def test_with_markers_a_folder_that_holds_something_is_orphaned(bucket):
    [check] = [each for each in CHECKS if str(each) == "an_item_that_others_need_is_orphaned"]
    settings = bucket.settings | {"folder_markers": True}
    result = check.run(Subject(S3Adapter, lambda: nullcontext(settings), file_samples([])))
    assert result.status == Status.PASSED, result.message
