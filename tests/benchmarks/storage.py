"""Small files to real servers, by Motion and by rclone, with as many transfers at once."""

import json
import os
import sys

from tests.benchmarks.measuring import measure, report
from tests.benchmarks.workloads import MOTION, RCLONE, install_servers, require_same, small_files
from tests.servers.ceph import Ceph
from tests.servers.openssh import USER, OpenSsh

FILES, RUNNERS, TRANSFERS = 5000, 2, 4


def s3(folder, arguments):
    install_servers()
    # rclone 1.60 does not start with one.
    os.environ.pop("AWS_CA_BUNDLE", None)
    with Ceph() as ceph:
        flags = {"provider": "Ceph", "endpoint": ceph.url}
        flags |= {"access-key-id": ceph.access_key, "secret-access-key": ceph.secret_key}

        def new_target():
            bucket = ceph.bucket()

            def check(source):
                files = (path for path in source.rglob("*") if path.is_file())
                expected = {str(path.relative_to(source)): path.read_bytes() for path in files}
                if ceph.objects(bucket) != expected:
                    sys.exit("The bucket does not hold the source's files.")

            return ceph.settings | {"url": f"s3://{bucket}"}, bucket, check

        _compare("s3", "Ceph", flags, new_target, folder, arguments)


def sftp(folder, arguments):
    install_servers()
    with OpenSsh() as server:
        flags = {"host": "127.0.0.1", "port": server.port, "user": USER}
        flags |= {"key-file": server.key_file, "known-hosts-file": server.known_hosts}
        # The server has no shell, in which rclone would look for md5sum.
        flags |= {"disable-hashcheck": "true", "shell-type": "none"}

        def new_target():
            target = server.new_folder()
            return server.settings(target), target, lambda source: require_same(source, target)

        _compare("sftp", "OpenSSH", flags, new_target, folder, arguments)


def write_project(path, source, target, environment, **job):
    """Apply a project whose job `move` goes between two connectors' settings."""
    connectors = {"source": source, "target": target}
    jobs = {"move": {"source": "source", "target": "target", **job}}
    path.write_text(json.dumps({"connectors": connectors, "jobs": jobs}, default=str))
    measure([MOTION, "apply", path], environment)


def _compare(adapter, server, flags, new_target, folder, arguments):
    """`new_target` gives Motion's settings for an empty place, rclone's path, and a check."""
    source, count = folder / "source", round(FILES * arguments.scale)
    small_files(source, count)
    rclone = [*RCLONE, *(f"--{adapter}-{name}={value}" for name, value in flags.items())]
    rclone += [f"--{name}={RUNNERS * TRANSFERS}" for name in ("transfers", "checkers")]
    results = {"motion": [], "rclone": []}
    for number in range(arguments.rounds):
        environment = {"DATABASE_URL": "", "MOTION_HOME": str(folder / f"home{number}")}
        for name in reversed(results) if number % 2 else results:
            settings, path, check = new_target()
            command = [*rclone, "copy", source, f":{adapter}:{path}"]
            if name == "motion":
                files = {"adapter": "filesystem", "path": source}
                target = settings | {"adapter": adapter, "transfers": TRANSFERS}
                write_project(folder / "project.yaml", files, target, environment, runners=RUNNERS)
                command = [MOTION, "run", "move"]
            results[name].append(measure(command, environment))
            check(source)
    report(
        f"{count:,} files of 4 to 16 KB to {server}, {RUNNERS * TRANSFERS} at once", results, 1.25
    )
