"""Debian's Dovecot, with a new account for each test. Its mail is in Maildir folders."""

import grp
import imaplib
import os
import pwd
import shutil
import socket
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import psutil
from imap_tools.utils import encode_folder

from tests.servers.certificates import certificates
from tests.servers.processes import free_port, running

PASSWORD = 'pä55 "wo\\rd'
TOKEN = "ya29.test-token"
RECEIVED = datetime(2024, 3, 1, 12, tzinfo=UTC)

# An account's domain chooses its line. `basic` has no CONDSTORE, nor any other extension.
# `sharing` has folders that are not its own, below `Shared/`.
KINDS = """\
full:::::::
sharing:::::::userdb_namespace/shared/disabled=no
basic:::::::userdb_namespace/inbox/separator=. userdb_imap_capability=IMAP4rev1
"""

CONFIGURATION = """\
base_dir = {folder}/run
state_dir = {folder}/state
log_path = /dev/stderr
protocols = imap
listen = 127.0.0.1
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
ssl = {ssl}
ssl_cert = <{folder}/certificate.pem
ssl_key = <{folder}/key.pem
ssl_client_ca_dir =
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = maildir:~/Maildir
mail_fsync = never
mail_max_userip_connections = 100
# With listescape, a name can hold the separator that the account does not use.
mail_plugins = listescape
rawlog_dir = %h/rawlog
namespace inbox {{
  inbox = yes
  separator = /
}}
namespace shared {{
  disabled = yes
  type = public
  prefix = Shared/
  separator = /
  location = maildir:~/Shared
  list = children
}}
passdb {{
  driver = passwd-file
  args = username_format=%d {folder}/tokens
  mechanisms = xoauth2
  default_fields = nodelay
}}
passdb {{
  driver = passwd-file
  args = username_format=%d {folder}/passwords
  mechanisms = plain none
  default_fields = nodelay
}}
userdb {{
  driver = passwd-file
  args = username_format=%d {folder}/kinds
  default_fields = uid={user} gid={group} home={folder}/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


class Dovecot:
    def __init__(self, tls=True):
        # Dovecot reads no mail as root.
        self.owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        self.tls, self.port, self.tls_port = tls, free_port(), free_port()
        self._running, self._numbers = None, count(1)

    def __enter__(self):
        self.folder = folder = Path(tempfile.mkdtemp(prefix="dovecot-"))
        self.ca_file = certificates(folder).ca_file
        (folder / "kinds").write_text(KINDS)
        for name, secret in ("passwords", PASSWORD), ("tokens", TOKEN):
            kinds = (line.partition(":")[0] for line in KINDS.splitlines())
            lines = (f"{kind}:{{PLAIN.HEX}}{secret.encode().hex()}\n" for kind in kinds)
            (folder / name).write_text("".join(lines))
        configuration = CONFIGURATION.format(
            folder=folder,
            user=self.owner.pw_name,
            group=grp.getgrgid(self.owner.pw_gid).gr_name,
            ssl="yes" if self.tls else "no",
            port=self.port,
            tls_port=self.tls_port,
        )
        (folder / "dovecot.conf").write_text(configuration)
        self._hand_over(folder, *folder.iterdir())
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        if self._running:
            return
        command = ["/usr/sbin/dovecot", "-F", "-c", self.folder / "dovecot.conf"]
        ids = {"user": self.owner.pw_uid, "group": self.owner.pw_gid}
        stack = ExitStack()
        stack.enter_context(running(command, self.folder / "log", self._greets, **ids))
        self._running = stack

    def stop(self):
        """Kill all its processes, as a power cut would."""
        if self._running:
            self._running.close()
            self._running = None
            (self.folder / "run/master.pid").unlink()

    @contextmanager
    def frozen(self):
        """It takes connections, and answers none."""
        master = psutil.Process(int((self.folder / "run/master.pid").read_text()))
        members = [master, *master.children()]
        try:
            for member in members:
                with suppress(psutil.NoSuchProcess):
                    member.suspend()
            yield
        finally:
            for member in members:
                with suppress(psutil.NoSuchProcess):
                    member.resume()

    def _greets(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 10) as client:
            return client.recv(100).startswith(b"* OK")
        return False

    def _hand_over(self, *paths):
        for path in paths:
            os.chown(path, self.owner.pw_uid, self.owner.pw_gid)

    def account(self, kind="full"):
        account = Account(self, f"user{next(self._numbers)}@{kind}")
        (account.home / "rawlog").mkdir(parents=True)
        self._hand_over(account.home, account.home / "rawlog")
        return account


class Account:
    def __init__(self, server, name):
        self.server, self.name, self.home = server, name, server.folder / name
        self._told = {}
        self.settings = {
            "url": f"imaps://127.0.0.1:{server.tls_port}",
            "username": name,
            "password": PASSWORD,
            "ca_file": str(server.ca_file),
        }

    @contextmanager
    def owner(self):
        """The account as its owner's mail program has it."""
        with Owner("127.0.0.1", self.server.port, timeout=30) as client:
            client.authenticate("PLAIN", lambda _: f"\0{self.name}\0{PASSWORD}".encode())
            yield client

    def commands(self):
        """The lines that clients have sent after signing in, since this was last called."""
        lines = []
        for log in sorted((self.home / "rawlog").glob("*.in")):
            logged = log.read_text("latin-1").splitlines()
            lines += [line.split(" ", 2)[-1] for line in logged[self._told.get(log, 0) :]]
            self._told[log] = len(logged)
        return lines

    def files(self):
        """The messages' files. A name holds the flags, and a recent message is in `new`."""
        return sorted(path for part in ("new", "cur") for path in self.home.rglob(f"{part}/*"))


class Owner(imaplib.IMAP4):
    def do(self, command, *folders):
        """Run a command on folders, such as CREATE or RENAME."""
        _succeed(self._simple_command(command, *map(encode_folder, folders)))

    def add(self, folder, message, flags="", received=RECEIVED):
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        _succeed(self.append(encode_folder(folder), flags, received, message))

    def change(self, folder, command, uids, *arguments):
        """Run a UID command, such as STORE or MOVE."""
        _succeed(self.select(encode_folder(folder)))
        _succeed(self.uid(command, str(uids), *arguments))

    def remove(self, folder, uids):
        self.change(folder, "STORE", uids, "+FLAGS", r"(\Deleted)")
        _succeed(self.expunge())


def _succeed(reply):
    if reply[0] != "OK":
        raise RuntimeError(reply)
