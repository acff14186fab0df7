"""Requests to a connector. Whatever may have lost a message is an outage."""

import time
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any

import httpx

from connectors.errors import Away, Retry, Stop
from connectors.http import Http, Rejected
from connectors.remote.content import Peer
from connectors.remote.messages import Malformed, Message
from connectors.remote.records import PROTOCOL, About
from connectors.remote.shapes import shape_of


class Line:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.url, self.timeout = settings["url"], settings["timeout"]
        self._http = Http(
            self.url,
            token=settings["token"],
            ca_file=settings["ca_file"],
            explain=_said,
        )

    def send(self, method: str, path: str, data: bytes = b"", media_type: str = "") -> Message:
        """Raises Away or Stop, or Rejected for a 404. An error in a reply is left in it."""
        headers = {"Content-Type": media_type} if data else {}
        timeout = httpx.Timeout(self.timeout, connect=min(self.timeout, 15))
        deadline = time.monotonic() + self.timeout
        while True:
            try:
                reply = self._http.request(
                    method, path, repeatable=False, content=data, headers=headers, timeout=timeout
                )
                return Message.unpack(reply.content, reply.headers.get("Content-Type", ""))
            except Retry as fault:
                # Only a request that was turned away can be sent again.
                if type(fault) is not Retry or not fault.after or time.monotonic() > deadline:
                    raise Away(str(fault)) from None
                time.sleep(fault.after)
            except Rejected as fault:
                if fault.status == 404:
                    raise
                raise (Away if fault.status in (408, 410) else Stop)(str(fault)) from None
            except Malformed:
                if "html" in reply.headers.get("Content-Type", ""):
                    raise Stop(f"{self.url} gives a web page, so it is no connector.") from None
                raise Away(f"No complete answer came from {self.url}.") from None

    def close(self) -> None:
        self._http.close()


def fetch_about(settings: Mapping[str, Any]) -> About:
    url, remedy = settings["url"], "Check `url`, and that `motion connector` listens there."
    with closing(Line(settings)) as line:
        try:
            said = line.send("GET", "about").body
        except Rejected:
            raise Stop(f"{url} is no connector. {remedy}") from None
        except Away as away:
            tls = "If it has a certificate, `url` must start with https://, and otherwise not."
            raise Away(f"{away} {remedy if 'refused' in str(away) else tls}") from None
    if type(version := said.get("protocol")) is not int:
        raise Stop(f"{url} is no connector. {remedy}")
    if version != PROTOCOL:
        raise Stop(
            f"The connector at {url} speaks version {version} of the protocol, and this Motion "
            f"version {PROTOCOL}. Upgrade the {'connector' if version < PROTOCOL else 'engine'}."
        )
    try:
        return shape_of(About).load(said, Peer())
    except Malformed as fault:
        raise Stop(f"The reply of {url} to `about` does not follow the protocol. {fault}") from None


def _said(reply: httpx.Response) -> str:
    with suppress(ValueError, KeyError, TypeError):
        return str(reply.json()["error"]["message"])
    return ""
