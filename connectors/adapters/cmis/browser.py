"""The Browser binding: selectors read, actions write, and an error goes by its exception."""

import json
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import httpx

from connectors.adapters.cmis import forms
from connectors.errors import Conflict, ItemError, Stop, Unsure
from connectors.http import Http, Rejected

Json = Any
ALFRESCO, NUXEO = "alfresco", "nuxeo"
NOT_FOUND, DENIED = "objectNotFound", "permissionDenied"
_ADVICE = "Check that `url` is the service URL of the CMIS Browser binding."


class Fault(ItemError):
    """The repository has refused, and done nothing. Statuses are shared, so `exception` tells."""

    def __init__(self, exception: str, message: str) -> None:
        super().__init__(f"The repository refused ({exception}): {message}")
        self.exception = exception


class Browser:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        self.http = Http(
            settings["url"],
            auth=(settings["username"], settings["password"]) if settings["password"] else None,
            token=settings["token"] or None,
            ca_file=settings["ca_file"],
            timeout=settings["timeout"],
            explain=lambda reply: str(_error_in(reply).get("message", ""))[:500],
        )

    @cached_property
    def info(self) -> Json:
        return self.fresh_info()

    def fresh_info(self) -> Json:
        try:
            listed = _json_of(self.http.get(self.http.url))
        except Rejected as refusal:
            raise Stop(f"{refusal} {_ADVICE}") from None
        entries = listed.values() if isinstance(listed, dict) else ()
        found = {
            e["repositoryId"]: e for e in entries if isinstance(e, dict) and "rootFolderUrl" in e
        }
        if not found:
            raise Stop(f"{self.http.url} names no repository. {_ADVICE}")
        wanted = self.settings["repository"] or (next(iter(found)) if len(found) == 1 else None)
        if wanted not in found:
            raise Stop(f"repository: Name one of {', '.join(sorted(found))}.")
        return found[wanted]

    @cached_property
    def product(self) -> str:
        vendor = str(self.info.get("vendorName")).lower()
        return next((each for each in (ALFRESCO, NUXEO) if each in vendor), "cmis")

    def can(self, capability: str) -> Any:
        value = self.info["capabilities"].get(f"capability{capability}")
        return None if value == "none" else value

    def is_account(self, user: str | None) -> bool:
        return (user or "").casefold() == self.settings["username"].casefold()

    def get(self, selector: str, id: str | None = None, **query: Any) -> Json:
        """About an object, or else about the repository."""
        return self._read(self._url(id), selector, query | ({"objectId": id} if id else {}))

    def at(self, path: str, **query: Any) -> Json:
        return self._read(self._url(path) + quote(path.rstrip("/")), "object", query)

    def download(self, id: str, stream: str | None = None) -> Callable[[], Iterator[bytes]]:
        query = {"cmisselector": "content", "objectId": id} | (
            {"streamId": stream} if stream else {}
        )
        return self.http.download(f"{self._url(id)}?{urlencode(query)}")

    def post(
        self,
        action: str,
        id: str | None,
        fields: forms.Fields | None = None,
        upload: forms.Upload | None = None,
    ) -> Json:
        fields = {"cmisaction": action, "succinct": "true"} | (fields or {})
        body: dict[str, Any]
        if upload:
            media_type, stream = forms.multipart(fields, upload)
            body = {"upload": stream}
        else:
            media_type = "application/x-www-form-urlencoded; charset=utf-8"
            body = {"content": urlencode(fields)}
        body |= {"headers": {"Content-Type": media_type}, "params": {"objectId": id} if id else {}}
        try:
            reply = self.http.request("POST", self._url(id), **body)
        except Rejected as refusal:
            # The work may be committed, and only the making of its reply have failed.
            raise (Unsure(str(refusal)) if refusal.status >= 500 else _named(refusal)) from None
        return _json_of(reply) if reply.content else None

    def _read(self, url: str, selector: str, query: Mapping[str, Any]) -> Json:
        try:
            return _json_of(
                self.http.get(url, {"cmisselector": selector, "succinct": True, **query})
            )
        except Rejected as refusal:
            raise _named(refusal) from None

    def _url(self, object: str | None) -> str:
        """Only the path counts: a server behind a proxy names a host that the settings do not."""
        path = urlsplit(self.info["rootFolderUrl" if object else "repositoryUrl"]).path
        return "/" + path.strip("/")


def _json_of(reply: httpx.Response) -> Json:
    try:
        return json.loads(reply.content, parse_float=Decimal)
    except ValueError:
        raise Stop(f"{reply.url.path} does not answer with JSON. {_ADVICE}") from None


def _error_in(reply: httpx.Response) -> dict[str, Any]:
    try:
        body = reply.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _named(refusal: Rejected) -> ItemError:
    """A 404 without an exception is a proxy's, and does not say that an object is gone."""
    if not (exception := _error_in(refusal.reply).get("exception")):
        return refusal
    if exception == "updateConflict":
        return Conflict("It has just been changed on the target.")
    words = str(refusal).partition(" answered ")[2].partition(": ")[2]
    return Fault(exception, words or "It gave no reason.")
