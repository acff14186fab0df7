"""A Samba server that is thrown away, with users of its own and Windows access lists.

nss_wrapper gives it the users, and uid_wrapper lets it switch between them without being root. So
only Samba enforces the lists, and the tests can read and write the shares' folders directly.
"""

import os
import select
import socket
import subprocess
import tempfile
import threading
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.servers.processes import free_port, running

PASSWORD, NT_HASH = "s3cret pa:ss", "FE9D6AC922F36A7693378DC27A875653"
NAME = "FILES"
USERS = {"motion": 21001, "alice": 21002, "bob": 21003, "keeper": 21004}
GROUPS = {"users": (22000, ""), "sales": (22001, "alice")}

CONFIGURATION = """
[global]
netbios name = {name}
server role = standalone server
interfaces = 127.0.0.1
bind interfaces only = yes
smb ports = {port}
disable netbios = yes
server multi channel support = no
load printers = no
disable spoolss = yes
private dir = {folder}/state
state directory = {folder}/state
cache directory = {folder}/state
lock directory = {folder}/state
pid directory = {folder}/state
ncalrpc dir = {folder}/state/rpc
log file = {folder}/log
passdb backend = smbpasswd:{folder}/passwords
# Neither lists nor attributes may depend on what the temporary folder's file system can keep.
vfs objects = acl_xattr streams_xattr xattr_tdb
acl_xattr:ignore system acls = yes
acl_xattr:default acl style = everyone
read only = no
strict sync = no
admin users = keeper
map to guest = bad user

[files]
path = {folder}/files

[sealed]
path = {folder}/files
server smb encrypt = required

[plain]
path = {folder}/files
vfs objects =
nt acl support = no

[namespace]
path = {folder}/namespace
msdfs root = yes
"""


class Samba:
    """The shares `files`, `sealed` (encrypted) and `plain` (no lists) show one folder."""

    def __enter__(self):
        # Not below pytest's folder, whose path is too long for Samba's sockets.
        self._temporary = tempfile.TemporaryDirectory(prefix="samba")
        self.folder = folder = Path(self._temporary.name)
        self.port, self._running = free_port(), ExitStack()
        self._address = ("127.0.0.1", self.port)
        self.files, self.namespace = folder / "files", folder / "namespace"
        for each in (self.files, self.namespace, folder / "state"):
            each.mkdir()
        self._configuration = folder / "smb.conf"
        self._configuration.write_text(
            CONFIGURATION.format(name=NAME, port=self.port, folder=folder)
        )
        self._command = ["/usr/sbin/smbd", "--foreground", f"--configfile={self._configuration}"]
        self._command.append(f"--log-basename={folder}")
        self._write_accounts()
        self._environment = os.environ | {
            "LD_PRELOAD": "libuid_wrapper.so libnss_wrapper.so",
            "UID_WRAPPER": "1",
            "UID_WRAPPER_ROOT": "1",
            "NSS_WRAPPER_PASSWD": str(folder / "passwd"),
            "NSS_WRAPPER_GROUP": str(folder / "group"),
            "NSS_WRAPPER_HOSTS": str(folder / "hosts"),
        }
        self.start()
        return self

    def _write_accounts(self):
        users = {"root": 0, "nobody": 65534} | USERS
        groups = {"root": (0, ""), "nogroup": (65534, "")} | GROUPS
        files = {
            "passwd": [f"{name}:x:{id}:22000::/:/bin/false" for name, id in users.items()],
            "group": [f"{name}:x:{id}:{members}" for name, (id, members) in groups.items()],
            "hosts": [f"127.0.0.1 {socket.gethostname()} localhost"],
            "passwords": [
                f"{name}:{id}:{'X' * 32}:{NT_HASH}:[UX         ]:LCT-60000000:"
                for name, id in USERS.items()
            ],
        }
        for name, lines in files.items():
            (self.folder / name).write_text("".join(f"{line}\n" for line in lines))

    def start(self):
        server = running(
            self._command, self.folder / "output", self._answers, env=self._environment
        )
        self._running.enter_context(server)

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(self._address) == 0

    def stop(self):
        """As a crash does: every connection breaks."""
        self._running.close()

    def __exit__(self, *error):
        self.stop()
        # smbd starts this service for the first look-up of a name, and it detaches itself.
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            service = psutil.Process(int((self.folder / "state/samba-dcerpcd.pid").read_text()))
            if str(self._configuration) in " ".join(service.cmdline()):
                for process in [service, *service.children()]:
                    process.kill()
        self._temporary.cleanup()

    def new_folder(self):
        """An empty folder in the share `files`, as a path on this machine."""
        folder = self.files / uuid.uuid4().hex[:12]
        folder.mkdir()
        return folder

    def settings(self, folder, user="motion", share="files", **more):
        url = f"smb://127.0.0.1:{self.port}/{share}/{folder.relative_to(self.files)}"
        return {"url": url, "user": user, "password": PASSWORD, **more}

    def _run(self, program, user, *arguments):
        """smbcacls knows only port 445. socket_wrapper turns that into a socket in our folder,
        from which we pass it on."""
        environment = self._environment | {"SOCKET_WRAPPER_DIR": str(self.folder)}
        environment["LD_PRELOAD"] += " libsocket_wrapper.so"
        command = [program, f"--configfile={self._configuration}", f"--user={user}%{PASSWORD}"]
        command += ["//127.0.0.1/files", *arguments]
        door = self.folder / f"T01{445:04X}"
        door.unlink(missing_ok=True)
        with socket.create_server(str(door), family=socket.AF_UNIX) as listener:
            threading.Thread(target=self._pass_on, args=[listener], daemon=True).start()
            return subprocess.run(
                command, capture_output=True, text=True, env=environment, timeout=60
            )

    def _pass_on(self, listener):
        with listener.accept()[0] as tool, socket.create_connection(self._address) as server:
            while data := (sender := select.select([tool, server], [], [])[0][0]).recv(1 << 16):
                (server if sender is tool else tool).sendall(data)

    def smbcacls(self, path, *arguments, user="motion"):
        """The lines that Samba's own tool prints."""
        result = self._run("smbcacls", user, str(path.relative_to(self.files)), *arguments)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.splitlines()

    def acl(self, path):
        return {line[4:] for line in self.smbcacls(path) if line.startswith("ACL:")}

    def set_acl(self, path, *entries):
        self.smbcacls(path, "--set", ",".join(f"ACL:{entry}" for entry in entries))

    @contextmanager
    def holding(self, path, sharing=None, mode="rb"):
        """Keep a file open as another client, which lets others read it if `sharing` is `r`."""
        import smbclient

        name = "\\".join([r"\\127.0.0.1\files", *path.relative_to(self.files).parts])
        login = {"username": "motion", "password": PASSWORD, "auth_protocol": "ntlm"}
        login |= {"port": self.port, "connection_cache": (connections := {})}
        try:
            with smbclient.open_file(name, mode, share_access=sharing, **login) as file:
                yield file
        finally:
            smbclient.reset_connection_cache(connection_cache=connections)

    def can_read(self, user, path):
        name = path.relative_to(self.files)
        result = self._run("smbclient", user, "-c", f'get "{name}" -')
        assert result.returncode == 0 or "ACCESS_DENIED" in result.stdout, result
        return result.returncode == 0
