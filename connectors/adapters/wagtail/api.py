"""Requests to Wagtail's API v3, as the token's user and as a visitor."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import httpx

from connectors.errors import Retry, Stop, Unsure
from connectors.http import Http, Rejected

Document = dict[str, Any]

# The most that Wagtail gives unless a site allows more.
PAGE_SIZE = 20
# Whatever the site's default is: only this form of rich text names other items by id.
_STORED = {"rich_text_format": "db_html"}

# A schema is a slow request for each type, and an execution opens a connector many times.
_SCHEMAS_LAST = 60
_schemas: dict[str, tuple[float, dict[str, Document]]] = {}


class Api:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.url: str = settings["url"]
        self._root = settings["api_path"].strip("/")
        shared = {"ca_file": settings["ca_file"], "timeout": settings["timeout"]}
        self._user = Http(self.url, token=settings["token"], explain=_explain, **shared)
        self.visitor = Http(self.url, explain=_explain, **shared)
        self.media = Http(settings["media_url"] or self.url, setting="media_url", **shared)

    def get(self, path: str, **params: Any) -> Document:
        return _document(self._user.get(f"{self._root}/{path}", _STORED | params))

    def find(self, path: str, *, as_visitor: bool = False, **params: Any) -> Document | None:
        http = self.visitor if as_visitor else self._user
        try:
            return _document(http.get(f"{self._root}/{path}", _STORED | params))
        except Rejected as refusal:
            # A 404 that is not the API's own, such as a proxy's, proves nothing absent.
            if refusal.status == 404 and _problem(refusal.reply):
                return None
            raise

    def schemas(self, *, afresh: bool) -> dict[str, Document]:
        """By the model's label."""
        key = f"{self.url}/{self._root}"
        if afresh or key not in _schemas or _schemas[key][0] < time.monotonic():
            labels = [each["name"] for each in self.get("schema/")["types"]]
            found = {label: self.get(f"schema/{label}/") for label in labels}
            _schemas[key] = (time.monotonic() + _SCHEMAS_LAST, found)
        return _schemas[key][1]

    def listing(self, path: str, **params: Any) -> Iterator[Document]:
        """Each row once, by id. Rows that come or go meanwhile make it miss no other."""
        offset = last = 0
        while True:
            reply = self.get(path, order="id", offset=offset, limit=PAGE_SIZE, **params)
            rows = reply["items"]
            if offset and (not rows or rows[0]["id"] > last):
                # Each page starts with a row already seen, unless deletions have shifted it.
                offset = max(offset - PAGE_SIZE + 1, 0)
                continue
            for row in rows:
                if row["id"] > last:
                    last = row["id"]
                    yield row
            if len(rows) < PAGE_SIZE:
                return
            offset += PAGE_SIZE - 1

    def newer(self, path: str, than: int) -> Iterator[Document]:
        """The rows with a higher id, highest first. One may come twice."""
        offset = 0
        while rows := self.get(path, order="-id", offset=offset, limit=PAGE_SIZE)["items"]:
            for row in rows:
                if row["id"] <= than:
                    return
                yield row
            offset += PAGE_SIZE // 2

    def highest(self, path: str) -> int:
        return max((row["id"] for row in self.get(path, order="-id", limit=1)["items"]), default=0)

    def create(self, path: str, **content: Any) -> Document:
        try:
            reply = self._user.request("POST", f"{self._root}/{path}", params=_STORED, **content)
            return _document(reply)
        except Rejected as refusal:
            # The fault may have come after the commit.
            raise (Unsure(str(refusal)) if refusal.status >= 500 else refusal) from None

    def change(self, method: str, path: str, json: Document) -> Document:
        """A request that does no harm when it arrives twice."""
        url = f"{self._root}/{path}"
        return _document(self._user.request(method, url, repeatable=True, json=json))

    def delete(self, path: str) -> None:
        try:
            self._user.request("DELETE", f"{self._root}/{path}", repeatable=True)
        except Rejected as refusal:
            if refusal.status != 404 or not _problem(refusal.reply):
                raise

    def close(self) -> None:
        for http in (self._user, self.visitor, self.media):
            http.close()


def faulty_fields(refusal: Rejected) -> set[str]:
    """The names that a failed validation mentions."""
    errors = _problem(refusal.reply).get("errors", ())
    return {str(part) for error in errors for part in error.get("loc", ())}


def _document(reply: httpx.Response) -> Document:
    with suppress(ValueError):
        if isinstance(found := reply.json(), dict):
            return found
    if reply.request.method != "GET":
        raise Unsure(f"The answer from {reply.url.path} is not JSON.")
    if "json" in reply.headers.get("Content-Type", ""):
        raise Retry(f"The answer from {reply.url.path} is damaged.")
    raise Stop(f"{reply.url.path} is not Wagtail's API v3. Check `url` and `api_path`.")


def _problem(reply: httpx.Response) -> Document:
    with suppress(ValueError):
        if reply.headers.get("Content-Type", "").startswith("application/problem+json"):
            return dict(reply.json())
    return {}


def _explain(reply: httpx.Response) -> str:
    problem = _problem(reply)
    faults = []
    for error in problem.get("errors", ()):
        place = list(map(str, error.get("loc", ())))
        # A request's own faults start with `body.data` and the type.
        place = [part for part in place[2:] if "." not in part] if "data" in place[1:2] else place
        faults.append(": ".join(filter(None, (".".join(place), error["msg"].rstrip(".")))))
    words = "; ".join(faults) or problem.get("detail", "").rstrip(".")
    return words and f"{words}."
