"""Debian's Apache as a WebDAV server on loopback, with and without TLS.

with Apache() as server, server.share() as share:
    print(share.url, share.folder)
"""

import base64
import hashlib
import itertools
import os
import shutil
import socket
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.servers.certificates import certificates
from tests.servers.processes import free_port, running

APACHE = Path("/usr/sbin/apache2")
MODULES = "mpm_event authn_core authn_file auth_basic auth_digest authz_core authz_user mime"
MODULES += " dir dav dav_fs ssl"
USERNAME, PASSWORD = "ada", "p@ss w/rd:#7"
CONFIGURATION = """
ServerName 127.0.0.1
Listen 127.0.0.1:{port}
Listen 127.0.0.1:{tls_port}
User nobody
Group nogroup
PidFile {folder}/pid
DefaultRuntimeDir {folder}
ErrorLog /dev/stderr
TypesConfig /etc/mime.types
AddEncoding gzip .gz
DavLockDB {folder}/locks/db
DocumentRoot {folder}/shares
StartServers 1
ServerLimit 1
ThreadsPerChild 25
MaxRequestWorkers 25
<Directory {folder}/shares>
    Dav On
    AllowOverride None
    AuthType Basic
    AuthName dav
    AuthUserFile {folder}/passwords
    Require valid-user
</Directory>
<Directory {folder}/shares/digest-*>
    AuthType Digest
    AuthUserFile {folder}/digests
</Directory>
<Directory {folder}/shares/*/others>
    Require user bob
</Directory>
<Directory {folder}/shares/*/small>
    LimitRequestBody 1000
</Directory>
<VirtualHost 127.0.0.1:{tls_port}>
    SSLEngine On
    SSLCertificateFile {tls.certificate}
    SSLCertificateKeyFile {tls.key}
</VirtualHost>
"""


@dataclass
class Share:
    """An empty collection, and the folder in which Apache keeps it."""

    folder: Path
    url: str
    tls_url: str

    @property
    def settings(self):
        return {"url": self.url, "user": USERNAME, "password": PASSWORD}


class Apache(ExitStack):
    def __enter__(self):
        if not APACHE.exists():
            raise RuntimeError("Apache is not installed. Run tests/servers/install.")
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dav-")))
            self.port, self.tls_port = free_port(), free_port()
            self.tls = certificates(self.folder)
            self._numbers = itertools.count()
            self._process = stack.enter_context(ExitStack())
            self._configure()
            self.start()
            self.push(stack.pop_all())
        return self

    def start(self):
        command = [APACHE, "-f", self.folder / "httpd.conf", "-DFOREGROUND"]
        (self.folder / "pid").unlink(missing_ok=True)
        # Apache signals its whole process group when it ends.
        serving = running(command, self.folder / "log", self._answers, start_new_session=True)
        self._process.enter_context(serving)

    def stop(self):
        """Kill it, as a power cut would."""
        self._process.close()

    @contextmanager
    def share(self, name="share"):
        """One whose name is `digest` asks for Digest authentication."""
        name = f"{name}-{next(self._numbers)}"
        folder = _writable(self.folder / "shares" / name)
        plain, secure = f"http://127.0.0.1:{self.port}", f"https://127.0.0.1:{self.tls_port}"
        yield Share(folder, f"{plain}/{name}", f"{secure}/{name}")
        shutil.rmtree(folder, ignore_errors=True)

    def _configure(self):
        self.folder.chmod(0o755)
        _writable(self.folder / "shares")
        _writable(self.folder / "locks")
        # Quick hashes, since Apache computes one for each request.
        sha = base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()
        md5 = hashlib.md5(f"{USERNAME}:dav:{PASSWORD}".encode()).hexdigest()
        (self.folder / "passwords").write_text(f"{USERNAME}:{{SHA}}{sha}\n")
        (self.folder / "digests").write_text(f"{USERNAME}:dav:{md5}\n")
        loads = "".join(
            f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n"
            for name in MODULES.split()
        )
        (self.folder / "httpd.conf").write_text(loads + CONFIGURATION.format_map(vars(self)))

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.sendall(b"OPTIONS * HTTP/1.0\r\n\r\n")
            return bool(connection.recv(1))
        return False


def _writable(folder):
    """Started as root, Apache works as nobody."""
    folder.mkdir()
    if os.geteuid() == 0:
        shutil.chown(folder, "nobody")
    return folder
