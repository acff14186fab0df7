"""An OpenSSH server that is thrown away, for SFTP only.

It never runs as root, so it needs no system folder, and modes mean to it what they say. nss_wrapper
gives it the user `motion`, who is really the account that it runs as.
"""

import os
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tests.servers.processes import free_port, running

USER, PASSWORD = "motion", "s3cret pa:ss"
_NOBODY = 65534

CONFIGURATION = """
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
PidFile none
AuthorizedKeysFile {folder}/client.pub
StrictModes no
UsePAM no
KbdInteractiveAuthentication no
DisableForwarding yes
MaxStartups 100
KexAlgorithms curve25519-sha256
Subsystem sftp internal-sftp
ForceCommand internal-sftp -u 022 {options}
"""


class OpenSsh:
    def __init__(self, options=""):
        """`options` are those of sftp-server."""
        self._options = options

    def __enter__(self):
        # Not below pytest's folder, which only its owner may enter.
        self._temporary = tempfile.TemporaryDirectory(prefix="openssh")
        self.folder = folder = Path(self._temporary.name)
        self.port, self._running = free_port(), ExitStack()
        self._owner = (os.getuid(), os.getgid()) if os.getuid() else (_NOBODY, _NOBODY)
        self.home, self.key_file = folder / "home", folder / "client"
        self.home.mkdir()
        for name in ("host", "client"):
            _output("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name)
        self.host_key = (folder / "host.pub").read_text().strip()
        self.known_hosts = folder / "known_hosts"
        hashed = _output("openssl", "passwd", "-1", PASSWORD)
        files = {
            "known_hosts": f"[127.0.0.1]:{self.port} {self.host_key}",
            "config": CONFIGURATION.format(port=self.port, folder=folder, options=self._options),
            "passwd": f"{USER}:{hashed}:{self._owner[0]}:{self._owner[1]}::{self.home}:/bin/sh",
            "group": f"{USER}:x:{self._owner[1]}:",
        }
        for name, text in files.items():
            (folder / name).write_text(text + "\n")
        self.hand_over(folder)
        self.start()
        return self

    def hand_over(self, folder):
        """Give the server what a test has made."""
        for path in [folder, *folder.rglob("*")]:
            os.lchown(path, *self._owner)

    def start(self):
        command = ["/usr/sbin/sshd", "-D", "-e", "-f", self.folder / "config"]
        options = {
            "env": {
                "LD_PRELOAD": "libnss_wrapper.so",
                "NSS_WRAPPER_PASSWD": str(self.folder / "passwd"),
                "NSS_WRAPPER_GROUP": str(self.folder / "group"),
            }
        }
        if not os.getuid():
            options |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
        server = running(command, self.folder / "log", self._answers, **options)
        self.process = self._running.enter_context(server)

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        """As a crash does: every connection breaks."""
        with suppress(psutil.NoSuchProcess):
            for session in self.process.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    session.kill()
        self._running.close()

    def __exit__(self, *error):
        self.stop()
        self._temporary.cleanup()

    def new_folder(self):
        """An empty folder, whose path is the same on the server."""
        folder = self.home / uuid.uuid4().hex[:12]
        folder.mkdir()
        self.hand_over(folder)
        return folder

    def url(self, folder):
        return f"sftp://127.0.0.1:{self.port}{folder}"

    def settings(self, folder, **more):
        login = {"user": USER, "key_file": str(self.key_file), "known_hosts": str(self.known_hosts)}
        return {"url": self.url(folder), **login, **more}


def _output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()
