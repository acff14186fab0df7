"""Signed-in requests. Sites answers 500 to an expired ticket, as it does to a faulty asset."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any
from urllib.parse import quote, urljoin

import httpx

from connectors.adapters.webcenter_sites.settings import CAS
from connectors.errors import ItemError, Retry, Stop, Unsure
from connectors.http import Elsewhere, Http, Rejected, Unauthorised
from connectors.item import HIDDEN

Bean = dict[str, Any]
_HEADERS = {"Accept": "application/json", "Pragma": "auth-redirect=false"}
_TICKET = re.compile(r"[\w.=+/%-]+", re.A)
_TURNED_AWAY = (Rejected, Unauthorised, Elsewhere)


def rest(*parts: object) -> str:
    return "/".join(["REST", *(quote(str(part), safe="") for part in parts)])


def words_of(reply: httpx.Response) -> str:
    """Empty if the error is not Sites' own."""
    try:
        return str(reply.json()["message"])
    except (ValueError, KeyError, TypeError):
        return ""


class Session:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        shared = {"ca_file": settings["ca_file"], "timeout": settings["timeout"]}
        self.http = Http(settings["url"], explain=self._explain, **shared)
        cas = settings["cas_url"] or urljoin(settings["url"], "/cas")
        self._cas = Http(cas, setting="cas_url", **shared)
        self._ticket = self._token = ""

    def get(self, path: str, params: Mapping[str, object] | None = None) -> Bean:
        return self.bean_of(self.fetch(path, params))

    def fetch(self, path: str, params: Mapping[str, object] | None = None) -> httpx.Response:
        if self._ticket:
            try:
                return self._request("GET", path, params)
            except _TURNED_AWAY as fault:
                if isinstance(fault, Rejected) and fault.status == 404:
                    raise
        self._sign_in()
        return self._request("GET", path, params)

    def send(self, method: str, path: str, bean: Bean | None = None) -> httpx.Response:
        """Once, after a read. Raises Unsure unless it is clear what became of it."""
        # A decimal goes as text, which keeps its digits.
        content = json.dumps(bean, default=str).encode() if bean else None
        try:
            return self._request(method, path, content=content)
        except _TURNED_AWAY as fault:
            if not self._is_signed_in():
                raise Unsure("The ticket for WebCenter Sites expired during a write.") from None
            if isinstance(fault, Rejected) and fault.status >= 500 and not words_of(fault.reply):
                raise Unsure(str(fault)) from None
            raise

    def bean_of(self, reply: httpx.Response) -> Bean:
        try:
            return dict(json.loads(reply.content, parse_float=Decimal))
        except (ValueError, TypeError):
            raise Stop(
                f"{self.http.url}/REST does not answer as WebCenter Sites does. Check `url` and "
                "`sign_in`."
            ) from None

    def close(self) -> None:
        self.http.close()
        self._cas.close()

    def _request(
        self,
        method: str,
        path: str,
        params: Mapping[str, object] | None = None,
        content: bytes | None = None,
    ) -> httpx.Response:
        headers = _HEADERS | {"X-CSRF-Token": self._token}
        if content:
            headers["Content-Type"] = "application/json"
        if self.settings["sign_in"] == CAS:
            params = {**(params or {}), "multiticket": self._ticket}
        return self.http.request(method, path, params=params, headers=headers, content=content)

    def _is_signed_in(self) -> bool:
        try:
            self._request("GET", rest("sites", self.settings["sites"][0], "types"))
        except (*_TURNED_AWAY, Retry):
            return False
        return True

    def _sign_in(self) -> None:
        account = {name: self.settings[name] for name in ("username", "password")}
        flow, self._ticket = self.settings["sign_in"], ""
        try:
            ticket, token = (self._by_cas if flow == CAS else self._by_satellite)(account)
        except Retry:
            # Not in its own words: the URL of the second step holds a ticket.
            raise Retry(f"Cannot reach {self.http.url} to sign in by {flow}.") from None
        except (ItemError, Unauthorised, ValueError, KeyError, TypeError):
            ticket = token = ""
        if not (_TICKET.fullmatch(ticket) and _TICKET.fullmatch(token)):
            raise Stop(
                f"WebCenter Sites gave {account['username']} no ticket by {flow}. Check the "
                "credentials and `url`, or try the other `sign_in`."
            )
        self._ticket, self._token = ticket, token

    def _by_cas(self, account: dict[str, str]) -> tuple[str, str]:
        # Behind a proxy, the location names a host that only the server knows.
        granting = _post(self._cas, "v1/tickets", account).headers["Location"].rpartition("/")[2]
        ticket = _post(self._cas, f"v1/tickets/{granting}", {"service": "*"}).text.strip()
        return ticket, ticket

    def _by_satellite(self, account: dict[str, str]) -> tuple[str, str]:
        page = {"pagename": "fatwire/wem/sso/processticket", "action": "ticket", "service": "*"}
        ticket = _post(self.http, "Satellite", page | account).text.strip()
        reply = _post(self.http, "wem/service/encrypttoken", {"multiticket": ticket})
        return ticket, str(reply.json()["encryptedtoken"])

    def _explain(self, reply: httpx.Response) -> str:
        words = words_of(reply)
        for secret in filter(None, (self._ticket, self._token)):
            words = words.replace(secret, HIDDEN)
        return words


def _post(http: Http, path: str, form: dict[str, str]) -> httpx.Response:
    headers = {"Pragma": _HEADERS["Pragma"]}
    return http.request("POST", path, repeatable=True, data=form, headers=headers)
