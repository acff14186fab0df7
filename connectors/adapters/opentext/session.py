"""Requests to Content Server, as the account or as another user, with tickets that renew."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import cached_property
from typing import Any, TypeAlias

import httpx

from connectors.errors import Conflict, ItemError, Retry, Stop
from connectors.http import Http, Rejected, Unauthorised
from connectors.item import CHUNK_SIZE

Json: TypeAlias = dict[str, Any]
_PAGE = 100
_EXCHANGE = {
    "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
    "subject_token_type": "urn:opentext.com:oauth:string:user_id",
}


class _Http(Http):
    def request(self, method: str, path: str, **content: Any) -> httpx.Response:
        try:
            return super().request(method, path, **content)
        finally:
            # A cookie from one user's sign-in must not go with another's ticket.
            self._connection().cookies.clear()

    def stream(self, path: str, headers: dict[str, str]) -> Iterator[bytes]:
        """Unlike `download`, it sends a ticket, and tells when that has expired."""
        plain = {"headers": headers | {"Accept-Encoding": "identity"}}
        reply = self._exchange("GET", path, True, plain, stream=True)
        with closing(reply), self._transport(repeatable=True):
            yield from reply.iter_bytes(CHUNK_SIZE)


class Session:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        self._http = self._connect(f"{settings['url']}/api", "url")
        self._otds = settings["otds_url"] and self._connect(settings["otds_url"], "otds_url")
        # By login. The account's own is under "".
        self._tickets: dict[str, str] = {}
        self.pages_read = 0

    def _connect(self, url: str, setting: str) -> _Http:
        ca_file, timeout = self.settings["ca_file"], self.settings["timeout"]
        return _Http(url, ca_file=ca_file, timeout=timeout, setting=setting, explain=self._words)

    @cached_property
    def account(self) -> Json:
        try:
            return self.get("v1/auth")["data"]
        except Rejected as error:
            raise Stop(f"{error} Check `url`.") from None

    def get(self, path: str, **params: Any) -> Json:
        return self.request("GET", path, params=params)

    def pages(self, path: str, **params: Any) -> Iterator[Json]:
        """The `data` of each result. The server may give shorter pages than are asked for."""
        page = last = 1
        while page <= last:
            reply = self.get(path, page=page, limit=_PAGE, **params)
            self.pages_read += 1
            yield from (each["data"] for each in reply["results"])
            last = reply.get("collection", {}).get("paging", {}).get("page_total") or 1
            page += 1

    def send(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        *,
        user: str = "",
        repeatable: bool | None = None,
    ) -> Json:
        """What is `repeatable`, as a PUT is by default, is sent again if it may be lost."""
        data = None if body is None else {"body": json.dumps(body)}
        again = method == "PUT" if repeatable is None else repeatable
        return self.request(method, path, user=user, data=data, repeatable=again)

    def request(self, method: str, path: str, *, user: str = "", **content: Any) -> Json:
        headers = content.pop("headers", {})
        for fresh in (user not in self._tickets, True):
            signed = headers | self._ticket(user)
            try:
                reply = self._http.request(method, path, headers=signed, **content)
            except Unauthorised as refusal:
                # The server says the same of an old ticket as of a missing permission.
                if fresh:
                    words = self._words(refusal.reply)
                    raise Rejected(f"The user is not allowed to. {words}", refusal.reply) from None
                del self._tickets[user]
            except Rejected as error:
                raise self._meaning(error) from None
            else:
                break
        return self._json(reply)

    def download(self, path: str) -> Iterator[bytes]:
        for renewed in (False, True):
            ticket = self._ticket("")
            try:
                yield from self._http.stream(path, ticket)
            except Unauthorised:
                if renewed:
                    raise ItemError("The account may not read its content.") from None
                del self._tickets[""]
            except Rejected as error:
                raise self._meaning(error) from None
            else:
                return

    def close(self) -> None:
        self._http.close()
        if self._otds:
            self._otds.close()

    def _ticket(self, user: str) -> dict[str, str]:
        if user not in self._tickets:
            self._tickets[user] = self._impersonate(user) if user else self._sign_in()
        return {"OTCSTicket": self._tickets[user]}

    def _sign_in(self) -> str:
        try:
            if self._otds:
                return self._exchange(self._proof())
            form = {k: v for k in ("username", "password", "domain") if (v := self.settings[k])}
            return self._post(self._http, "v1/auth", "ticket", data=form)
        except (Rejected, Unauthorised) as error:
            advice = " Check `url` and the credentials." * isinstance(error, Rejected)
            raise Stop(f"Cannot sign in. {error}{advice}") from None

    def _impersonate(self, user: str) -> str:
        if not self._otds:
            raise ItemError("ImpersonateUser: Only Directory Services can do that. Set `otds_url`.")
        try:
            name = user if "@" in user else f"{user}@{self.settings['partition']}"
            return self._exchange(self._proof(name))
        except (Rejected, Unauthorised) as error:
            why = self._words(error.reply) or "Directory Services refuses it."
            raise ItemError(f"ImpersonateUser: Cannot act as {user!r}. {why}") from None

    def _proof(self, user: str = "") -> dict[str, str]:
        """The header by which Directory Services vouches for the account, or for `user`."""
        settings, otds = self.settings, self._otds
        if settings["client_id"]:
            form = {name: settings[name] for name in ("client_id", "client_secret")}
            form |= _EXCHANGE | {"subject_token": user} if user else {}
            form.setdefault("grant_type", "client_credentials")
            token = self._post(otds, "oauth2/token", "access_token", data=form)
            return {"Authorization": f"Bearer {token}"}
        body = {"userName": settings["username"], "password": settings["password"]}
        ticket = self._post(otds, "rest/authentication/credentials", "ticket", json=body)
        if user:
            body = {"userName": user, "ticket": ticket}
            ticket = self._post(otds, "rest/authentication/ticketforuser", "ticket", json=body)
        return {"OTDSTicket": ticket}

    def _exchange(self, proof: dict[str, str]) -> str:
        if ticket := self._http.request("GET", "v1/auth", headers=proof).headers.get("OTCSTicket"):
            return ticket
        raise Stop(f"{self.settings['url']} gives no ticket for Directory Services'. Check `url`.")

    def _post(self, http: Http, path: str, key: str, **content: Any) -> str:
        if found := self._json(http.request("POST", path, repeatable=True, **content)).get(key):
            return found
        raise Stop(f"{http.url} gives no ticket. Check the connector's addresses.")

    def _json(self, reply: httpx.Response) -> Json:
        try:
            data = reply.json() if reply.content else {}
        except ValueError:
            data = None
        if not isinstance(data, dict):
            raise Stop(
                f"{self.settings['url']} does not answer as Content Server does. Check `url`."
            )
        if data.get("error"):
            raise Rejected(f"Content Server refuses: {self._words(reply)}", reply)
        return data

    def _meaning(self, error: Rejected) -> ItemError:
        words = self._words(error.reply)
        if error.status == 409:
            return Conflict(f"Somebody else is changing it. {words}")
        if error.status == 500 and not words:
            # Its own errors are JSON, so this comes from the web server in front of it.
            return Retry(str(error))
        return Rejected(f"Content Server refuses: {words}", error.reply) if words else error

    def _words(self, reply: httpx.Response) -> str:
        try:
            data = reply.json()
            words = " ".join(str(data[k]) for k in ("error", "errorDetail") if data.get(k))
        except (ValueError, AttributeError, httpx.StreamError):
            return ""
        for secret in (self.settings["password"], self.settings["client_secret"]):
            words = words.replace(secret, "(hidden)") if secret else words
        return words and f"{words.rstrip('. ')}."
