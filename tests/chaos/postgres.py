"""A PostgreSQL that may be restarted, and lines to it that may be dropped."""

import os
import secrets
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psycopg

from tests.servers.processes import free_port
from tests.servers.relay import Relay

# PostgreSQL refuses to run as root.
_USER = {} if os.geteuid() else {"user": "postgres", "group": "postgres", "extra_groups": []}


class Postgres:
    def __init__(self, folder):
        found = Path("/usr/lib/postgresql").glob("*/bin")
        self._bin = max(found, key=lambda path: float(path.parent.name))
        self._folder, self._password, self.port = _owned(folder), secrets.token_hex(), free_port()

    def __enter__(self):
        (self._folder / "password").write_text(self._password)
        options = "-D data -U postgres --pwfile password -A md5 -E UTF8 --locale C.UTF-8 --no-sync"
        self._popen("initdb", options).wait()
        self.start()
        return self

    def __exit__(self, *error):
        self.stop(crash=True)

    def start(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} -F -c unix_socket_directories="
        options += " -c shared_buffers=16MB -c max_wal_size=64MB -c autovacuum=off -c jit=off"
        self._process = self._popen("postgres", options)
        while self._process.poll() is None:
            try:
                return self.do("SELECT 1")
            except psycopg.OperationalError:
                time.sleep(0.02)
        raise RuntimeError(f"PostgreSQL did not start:\n{(self._folder / 'log').read_text()}")

    def stop(self, *, crash):
        self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._process.wait()

    def url(self, name, line=None):
        return f"postgresql://postgres:{self._password}@127.0.0.1:{(line or self).port}/{name}"

    def do(self, *statements):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)

    def use_disk(self, disk):
        self.do(f"CREATE TABLESPACE {disk.name} LOCATION '{_owned(disk / 'postgres')}'")

    def renew(self, name, *, disk=None, template="template0"):
        space = disk.name if disk else "pg_default"
        self.do(
            f"DROP DATABASE IF EXISTS {name} WITH (FORCE)",
            f"CREATE DATABASE {name} TEMPLATE {template} TABLESPACE {space} STRATEGY FILE_COPY",
        )

    def dump(self, name, file):
        subprocess.run([self._bin / "pg_dump", "--file", file, self.url(name)], check=False)

    def _popen(self, program, options):
        with (self._folder / "log").open("ab") as log:
            command = [self._bin / program, *options.split()]
            return subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log, **_USER)


def _owned(folder):
    folder.mkdir()
    if _USER:
        shutil.chown(folder, "postgres")
    return folder


class Line(Relay):
    """With `drops_commit`, it passes on the next COMMIT and hangs up before the reply."""

    drops_commit = False

    @property
    def in_use(self):
        return bool(self._ends)

    async def _pass(self, reader, writer, delay):
        read = reader.read

        async def listening(size):
            data = await read(size)
            if self.drops_commit and b"COMMIT\0" in data and b"ROLLBACK" not in data:
                self.drops_commit = False
                self._loop.call_soon(self._abort)
            return data

        if writer.get_extra_info("peername")[1] == self._far_port:
            reader.read = listening
        await super()._pass(reader, writer, delay)
