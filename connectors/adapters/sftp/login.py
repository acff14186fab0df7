"""Make sure of the server, and sign in."""

import getpass
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import asyncssh

from connectors.adapters.filesystem.items import reason_of
from connectors.adapters.storage.address import Address
from connectors.errors import Stop

# OpenSSH's order, so that the fingerprint which `ssh` shows is the one that is offered here.
_HOST_KEYS = "^ssh-ed25519,ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521"
# The default, ChaCha20, takes Python several times as long for each packet.
_CIPHERS = "^aes128-gcm@openssh.com,aes256-gcm@openssh.com"


def user_of(settings: Mapping[str, Any]) -> str:
    return settings["user"] or getpass.getuser()


class Login(asyncssh.SSHClient):
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings, self.address = settings, Address.parse(settings["url"])
        self.port = self.address.port or 22
        self.server = f"{self.address.host}:{self.port}"
        self._file = settings["known_hosts"] or Path(os.path.expanduser("~/.ssh/known_hosts"))
        self._offered = ""

    def options(self) -> dict[str, Any]:
        return {
            "port": self.port,
            "username": user_of(self.settings),
            "client_factory": lambda: self,
            # ~/.ssh/config could lead to hosts that no setting names, and run commands.
            "config": None,
            "gss_host": None,
            "x509_trusted_certs": None,
            "encryption_algs": _CIPHERS,
            "compression_algs": ["none"],
            "connect_timeout": self.settings["timeout"],
            **self._trust(),
            **self._credentials(),
        }

    def _trust(self) -> dict[str, Any]:
        pinned = self.settings["host_key"]
        try:
            if pinned.startswith("SHA256:"):
                known: Any = ([], [], [])
            elif pinned:
                known = ([asyncssh.import_public_key(pinned)], [], [])
            elif self.settings["known_hosts"] or self._file.exists():
                listed = asyncssh.import_known_hosts(self._file.read_text(errors="replace"))
                known = listed.match(self.address.host, "", None if self.port == 22 else self.port)
            else:
                known = ([], [], [])
        except (OSError, ValueError) as error:
            reason = reason_of(error) if isinstance(error, OSError) else error
            raise Stop(f"Cannot read {'host_key' if pinned else self._file}: {reason}.") from None
        self._is_known = bool(pinned or known[0] or known[1])
        order = {} if known[0] or known[1] else {"server_host_key_algs": _HOST_KEYS}
        return {"known_hosts": known, **order}

    def validate_host_public_key(
        self, host: str, addr: str, port: int, key: asyncssh.SSHKey
    ) -> bool:
        """Asked about a key that is not among the known ones."""
        self._offered = key.get_fingerprint()
        return self._offered == self.settings["host_key"].rstrip("=")

    def _credentials(self) -> dict[str, Any]:
        password, file = self.settings["password"] or None, self.settings["key_file"]
        passphrase = self.settings["passphrase"] or None
        if not (password or file):
            return {"passphrase": passphrase, "ignore_encrypted": True}
        try:
            keys = asyncssh.load_keypairs([str(file)], passphrase) if file else None
        except (OSError, ValueError) as error:
            reason = reason_of(error) if isinstance(error, OSError) else error
            raise Stop(
                f"Cannot read the key {file}: {reason}. Check `key_file` and `passphrase`."
            ) from None
        return {"password": password, "client_keys": keys, "agent_path": None}

    def distrust(self) -> Stop:
        offered = f" It offers {self._offered}." if self._offered else ""
        if self._is_known:
            where = "`host_key`" if self.settings["host_key"] else self._file
            return Stop(
                f"The host key of {self.server} is not the one in {where}.{offered} Somebody may "
                "be in between. If the server's administrator has changed the key, put that in."
            )
        return Stop(
            f"The host key of {self.server} is not in {self._file}.{offered} If that is the "
            f"server's, connect once with `sftp -P {self.port} {self.address.host}`, or give it "
            "as `host_key`."
        )

    def refusal(self) -> Stop:
        given = [f"`{name}`" for name in ("password", "key_file") if self.settings[name]]
        remedy = f"Check `user` and {' and '.join(given)}."
        if not given:
            remedy = "No key of the agent or in ~/.ssh fits. Give a `password` or a `key_file`."
        return Stop(f"{self.server} does not let {user_of(self.settings)} in. {remedy}")
