"""Debian's Ceph with its S3 gateway, on loopback. Objects are held in memory.

with Ceph() as ceph:
    ceph.client.put_object(Bucket=ceph.bucket(), Key="a", Body=b"")
"""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from tests.servers.certificates import certificates
from tests.servers.processes import free_port, running

CONFIGURATION = """
[global]
fsid = {id}
mon host = [v2:{monitor}]
public addr = 127.0.0.1
cluster addr = 127.0.0.1
ms bind msgr1 = false
ms mon client mode = crc
ms async op threads = 1
ms crc data = false
auth cluster required = none
auth service required = none
auth client required = none
run dir = {folder}
admin socket = ""
crash dir = {folder}/crash
keyring = /dev/null
log file = ""
log to stderr = true
mon cluster log to file = false
debug ms = 0/0
debug osd = 0/0
debug rgw = 0/0
debug objclass = 0/0
erasure code plugins = ""
osd erasure code plugins = ""

mon data = {folder}/mon
mon data avail crit = 1
# The gateway makes its pools one by one, and each would wait a second for the monitor.
paxos propose interval = 0.001
paxos min wait = 0.001

osd data = {folder}/osd
osd objectstore = memstore
memstore device bytes = 17179869184
osd op num shards = 1
osd op num threads per shard = 2
osd enable op tracker = false
osd crush chooseleaf type = 0
osd pool default size = 1
osd pool default min size = 1
osd pool default pg num = 1
osd pool default pgp num = 1
osd pool default pg autoscale mode = off

rgw data = {folder}
rgw frontends = beast endpoint=127.0.0.1:{port} tcp_nodelay=1 ssl_endpoint=127.0.0.1:{tls_port} \
    ssl_certificate={tls.certificate} ssl_private_key={tls.key}
rgw thread pool size = 8
rgw num control oids = 1
rgw gc max objs = 1
rgw lc max objs = 1
rgw reshard num logs = 1
rgw data log num shards = 1
rgw override bucket index max shards = 1
rgw dynamic resharding = false
rgw enable gc threads = false
rgw enable lc threads = false
rgw enable quota threads = false
rgw run sync thread = false
rgw enable apis = s3
"""


class Ceph(ExitStack):
    """`stop` kills the gateway alone, and `start` brings it back with the same port and data."""

    access_key, secret_key = "motion", "s3cret/of+motion"

    def __enter__(self):
        if not shutil.which("radosgw"):
            raise RuntimeError("Ceph is not installed. Run tests/servers/install.")
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ceph-")))
            self.port, self.tls_port, self._numbers = free_port(), free_port(), itertools.count()
            self.url = f"http://127.0.0.1:{self.port}"
            self.tls_url = f"https://127.0.0.1:{self.tls_port}"
            self.tls = certificates(self.folder / "tls")
            self._environment = os.environ | {"CEPH_CONF": str(self.folder / "ceph.conf")}
            self._start_cluster(stack)
            self._gateway = stack.enter_context(ExitStack())
            keys = [f"--access-key={self.access_key}", f"--secret-key={self.secret_key}"]
            self._run("radosgw-admin", "user", "create", "--uid=u", "--display-name=u", *keys)
            self.start()
            self.push(stack.pop_all())
        return self

    @property
    def settings(self):
        return {"endpoint": self.url, "access_key": self.access_key, "secret_key": self.secret_key}

    @cached_property
    def client(self):
        """botocore's own, for a view of the store that owes nothing to Motion."""
        import botocore.config
        import botocore.session

        config = botocore.config.Config(request_checksum_calculation="when_required", proxies={})
        keys = {"aws_access_key_id": self.access_key, "aws_secret_access_key": self.secret_key}
        return botocore.session.Session().create_client(
            "s3", "us-east-1", endpoint_url=self.url, config=config, **keys
        )

    def bucket(self):
        """The name of a new bucket."""
        name = f"bucket-{next(self._numbers)}"
        self.client.create_bucket(Bucket=name)
        return name

    def objects(self, bucket):
        """The bytes of every object, by key."""
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket)
        keys = [each["Key"] for page in pages for each in page.get("Contents", ())]

        def content(key):
            return self.client.get_object(Bucket=bucket, Key=key)["Body"].read()

        with ThreadPoolExecutor(8) as pool:
            return dict(zip(keys, pool.map(content, keys), strict=True))

    def uploads(self, bucket):
        """The keys of unfinished multipart uploads."""
        listed = self.client.list_multipart_uploads(Bucket=bucket)
        return [each["Key"] for each in listed.get("Uploads", ())]

    def start(self):
        command = ["radosgw", "-f", "-n", "client.admin"]
        self.gateway = self._serve(self._gateway, command, lambda: _listens(self.port))

    def stop(self):
        self._gateway.close()
        # Or the next gateway would wait half a minute for this one to hear of each new bucket.
        self._run("rados", "--pool=default.rgw.control", "rm", "notify.0")

    def _start_cluster(self, stack):
        id, port, disk = uuid.uuid4(), free_port(), uuid.uuid4()
        monitor = f"127.0.0.1:{port}"
        (self.folder / "ceph.conf").write_text(
            CONFIGURATION.format(id=id, monitor=monitor, **vars(self))
        )
        (self.folder / "osd").mkdir()
        map = self.folder / "monmap"
        self._run("monmaptool", "--create", f"--fsid={id}", "--addv", "a", f"[v2:{monitor}]", map)
        self._run("ceph-mon", "--mkfs", "-i", "a", "--monmap", map)
        command = ["ceph-mon", "-f", "-i", "a", "--public-addr", f"v2:{monitor}"]
        self._serve(stack, command, lambda: _listens(port))
        self._run("/usr/bin/python3", "/usr/bin/ceph", "osd", "new", str(disk))
        self._run("ceph-osd", "-i", "0", "--mkfs", f"--osd-uuid={disk}")
        self._serve(stack, ["ceph-osd", "-f", "-i", "0"], lambda: True)

    def _serve(self, stack, command, ready):
        log = self.folder / f"{command[0]}.log"
        return stack.enter_context(running(command, log, ready, env=self._environment))

    def _run(self, *command):
        result = subprocess.run(command, env=self._environment, capture_output=True, timeout=120)
        if result.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{result.stderr.decode()}")


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
