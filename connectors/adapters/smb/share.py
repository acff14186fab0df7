"""One signed connection to one share.

fsspec's SMB file system and `smbclient` are of no use here: they follow symbolic links, take the
account's credentials to whichever host a DFS referral names, and wait for a reply without end.
"""

import logging
import socket
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from smbprotocol.connection import Connection
from smbprotocol.dfs import DFSReferralRequest, DFSReferralResponse
from smbprotocol.exceptions import SMBAuthenticationError, SMBException, SMBResponseException
from smbprotocol.header import Commands, NtStatus
from smbprotocol.session import Session
from smbprotocol.tree import TreeConnect

from connectors.adapters.smb import messages, statuses
from connectors.adapters.smb.messages import Request
from connectors.adapters.storage.settings import Address
from connectors.errors import Away, Stop
from connectors.item import CHUNK_SIZE

# It logs a traceback for each broken connection, which we report in a sentence.
logging.getLogger("smbprotocol").setLevel(logging.CRITICAL)

PORT = 445
# Each request that is under way holds a credit of the server's for each 64 KiB.
_CREDIT, _CREDITS_WANTED = 65536, 512


class _Connection(Connection):
    patience: int

    def receive(self, request: Any, wait: bool = True, **_: object) -> Any:
        return super().receive(request, wait, timeout=self.patience, resolve_symlinks=False)

    def verify_signature(self, header: Any, session_id: int, force: bool = False) -> None:
        """The library would accept a reply that leaves its signature out."""
        is_due = (
            session_id in self.session_table
            and header["command"].get_value() != Commands.SMB2_SESSION_SETUP
            and header["status"].get_value() != NtStatus.STATUS_PENDING
        )
        super().verify_signature(header, session_id, force or is_due)


class Share:
    """Signs in at the first request. Threads may share it."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        address = Address.parse(settings["url"])
        self.host, self.port = address.host, address.port or PORT
        self.name, _, self.root = address.path.partition("/")
        self.chunk_size = _CREDIT
        self._connection = _Connection(uuid.uuid4(), self.host, self.port, require_signing=True)
        self._connection.patience = settings["timeout"]
        self._session: Any = None
        self._trees: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._closed = False

    def _away(self, why: str = "") -> Away:
        return Away(f"The SMB server {self.host}:{self.port} does not answer{why}.")

    def _sign_in(self) -> None:
        connection, settings = self._connection, self.settings
        try:
            connection.connect(timeout=settings["timeout"])
        except ValueError as error:
            reason = getattr(error.__cause__, "strerror", None) or error.__cause__
            raise self._away(f": {reason}") from None
        # The library has no time-out for sending.
        connection.transport._sock.settimeout(settings["timeout"])
        connection.transport._sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if settings["encrypt"] and not connection.supports_encryption:
            raise Stop(f"{self.host} offers no encryption. Turn it on there, or `encrypt` off.")
        user = "\\".join(filter(None, [settings["domain"], settings["user"]]))
        # Kerberos would contact hosts that the settings do not name.
        session = Session(
            connection, user, settings["password"], settings["encrypt"], auth_protocol="ntlm"
        )
        refusal = f"{self.host} does not let {user} sign in"
        remedy = "Check `user`, `domain` and `password`."
        try:
            session.connect()
        except SMBResponseException as error:
            if error.status in statuses.AWAY:
                raise
            raise Stop(f"{refusal}: {statuses.reason(error.status)}. {remedy}") from None
        except SMBException as error:
            # It drops the session's id where the server offers a guest's, which cannot sign.
            if isinstance(error, SMBAuthenticationError) or session.session_id is None:
                raise Stop(f"{refusal}, or only as a guest. {remedy}") from None
            raise
        connection.echo(session.session_id, credit_request=_CREDITS_WANTED)
        credits = connection.sequence_window["high"] - connection.sequence_window["low"]
        # The longest chain has six requests, and only one of them carries a file's bytes.
        if connection.supports_multi_credit:
            sizes = connection.max_read_size, connection.max_write_size, CHUNK_SIZE
            self.chunk_size = min(*sizes, max(credits - 5, 1) * _CREDIT)
        self._slots = threading.Semaphore(max(credits // (self.chunk_size // _CREDIT + 5), 1))
        self._session = session

    def _tree(self, name: str) -> Any:
        with self._lock, self._talking():
            if self._closed:
                raise self._away()
            if self._session is None:
                try:
                    self._sign_in()
                except BaseException:
                    self._hang_up()
                    raise
            if name not in self._trees:
                tree = TreeConnect(self._session, f"\\\\{self.host}\\{name}")
                try:
                    tree.connect()
                except SMBResponseException as error:
                    if name != self.name or error.status in statuses.AWAY:
                        raise
                    raise Stop(
                        f"Cannot open the share {name} on {self.host}: "
                        f"{statuses.reason(error.status)}. Check `url` and the account's rights."
                    ) from None
                self._trees[name] = tree
            return self._trees[name]

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except SMBResponseException as error:
            if error.status in statuses.AWAY:
                raise self._away(f": {statuses.reason(error.status)}") from None
            raise statuses.fault(error.status) from None
        except (SMBException, OSError) as error:
            # So that no other request waits for its own time-out.
            self._hang_up()
            if "signature" in str(error):
                raise self._away(" with a valid signature") from None
            raise self._away() from None

    def path(self, name: str) -> str:
        """For `messages.create`, of a path below the share."""
        start = [self.host, self.name] if self._tree(self.name).is_dfs_share else []
        return "\\".join([*start, *filter(None, name.split("/"))])

    def attempt(self, *requests: Request, share: str = "") -> list[bytes | OSError]:
        """Send a chain of requests about one file, and give each one's reply or fault."""
        tree, connection = self._tree(share or self.name), self._connection
        replies: list[bytes | OSError] = []
        with self._slots:
            with self._talking():
                ids = self._session.session_id, tree.tree_connect_id
                sent = connection.send_compound(requests, *ids, related=True)
            for request in sent:
                try:
                    with self._talking():
                        replies.append(connection.receive(request)["data"].get_value())
                except OSError as fault:
                    replies.append(fault)
        return replies

    def send(self, *requests: Request, share: str = "") -> list[bytes]:
        """As `attempt`, but raises the first fault."""
        return list(map(statuses.sound, self.attempt(*requests, share=share)))

    def visit(self, opening: Request, *requests: Request) -> list[bytes | OSError]:
        """Open a file, send the requests and close it, in one exchange. Raises if it stays shut."""
        *replies, closed = self.attempt(opening, *requests, messages.close())
        handle = messages.handle_in(statuses.sound(replies[0]))
        # A server may fail all that follows a fault.
        if isinstance(closed, OSError):
            self.attempt(messages.close(handle))
        return replies

    @contextmanager
    def opened(self, opening: Request) -> Iterator[bytes]:
        handle = messages.handle_in(*self.send(opening))
        try:
            yield handle
        except BaseException:
            with suppress(Away):
                self.attempt(messages.close(handle))
            raise
        self.send(messages.close(handle))

    def referral(self, name: str) -> str | None:
        """Where the server says that a DFS link leads."""
        question = DFSReferralRequest()
        question["request_file_name"] = "\\".join(["", self.host, self.name, *name.split("/")])
        with suppress(OSError):
            (reply,) = self.send(messages.ask_referral(question.pack()), share="IPC$")
            answer = DFSReferralResponse()
            answer.unpack(messages.output_in(reply))
            for entry in answer["referral_entries"].get_value():
                return "smb://" + entry.network_address.lstrip("\\").replace("\\", "/")
        return None

    def _hang_up(self) -> None:
        # The server then closes our files. A goodbye could wait on a frozen one.
        if (transport := self._connection.transport) and transport.connected:
            with suppress(OSError):
                transport._sock.shutdown(socket.SHUT_RDWR)
            with suppress(OSError):
                transport.close()

    def close(self) -> None:
        self._closed = True
        self._hang_up()
