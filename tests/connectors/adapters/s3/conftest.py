import os

import pytest

from connectors.adapters.s3 import S3Adapter, uploads
from tests.jobs.conftest import engine, folders, waits  # noqa: F401
from tests.servers.proxy import Proxy, Reply


class Bucket:
    """Both sides of a bucket: Motion's settings for it, and another program's access."""

    def __init__(self, ceph):
        self.ceph, self.name = ceph, ceph.bucket()
        self.settings = ceph.settings | {"url": f"s3://{self.name}"}

    def __call__(self, operation, **parameters):
        return getattr(self.ceph.client, operation)(Bucket=self.name, **parameters)

    def put(self, key, text="", **parameters):
        self("put_object", Key=key, Body=text.encode(), **parameters)

    def texts(self):
        return {key: data.decode() for key, data in self.ceph.objects(self.name).items()}

    def uploads(self):
        return self.ceph.uploads(self.name)

    def open(self, **settings):
        return S3Adapter(S3Adapter.Settings.read(self.settings | settings))


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch, tmp_path):
    """Whatever a test leaves out, neither real keys nor real addresses play a part."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / name))
    with Proxy("http://127.0.0.1", lambda request: Reply(404)) as nobody:
        for name in ("AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT"):
            monkeypatch.setenv(name, nobody.url)
        yield nobody


@pytest.fixture(autouse=True)
def smallest_parts(monkeypatch):
    monkeypatch.setattr(uploads, "PART_SIZE", 5 * 2**20)


@pytest.fixture
def bucket(ceph):
    return Bucket(ceph)


@pytest.fixture
def upward(engine, folders, bucket):  # noqa: F811
    """The job goes from this folder to the bucket."""
    engine.connect("target", "s3", **bucket.settings)
    return folders[0]


@pytest.fixture
def downward(engine, folders, bucket):  # noqa: F811
    """The job goes from the bucket to this folder."""
    engine.connect("source", "s3", **bucket.settings)
    return folders[1]


@pytest.fixture
def proxy(ceph):
    with Proxy(ceph.url) as proxy:
        yield proxy
