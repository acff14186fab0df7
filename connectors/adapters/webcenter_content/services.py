"""Service calls. A failure is in the body of the reply, whatever its status."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from connectors.errors import ItemError, Stop
from connectors.http import Http, Rejected

Row = dict[str, str]
# The server may give fewer.
_PAGE = 200


class Failed(ItemError):
    def __init__(self, service: str, facts: Mapping[str, str]) -> None:
        self.code = str(facts["StatusCode"])
        words = facts.get("StatusMessage", "").rstrip(".")
        super().__init__(f"WebCenter Content answered {service} with {self.code}: {words}.")


class Services:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.http = Http(
            settings["url"],
            auth=(settings["username"], settings["password"]),
            ca_file=settings["ca_file"],
            timeout=settings["timeout"],
        )

    def rows(self, service: str, result_set: str, **parameters: object) -> list[Row]:
        try:
            body = self.http.get(_path(service, parameters)).content
        except Rejected as fault:
            _raise_failure(service, fault.reply.content)
            raise
        _raise_failure(service, body)
        try:
            reply = json.loads(body)
            user, table = reply["LocalData"].get("dUser"), reply["ResultSets"].get(result_set)
        except (ValueError, KeyError, TypeError):
            raise Stop(
                f"{self.http.url}/idcplg does not answer as WebCenter Content does. Check `url`, "
                "and that no sign-in page stands before it."
            ) from None
        if user == "anonymous":
            # All that is not public would seem to have gone.
            raise Stop("WebCenter Content takes Motion for a guest. Check the credentials.")
        if table is None:
            return []
        names = [field["name"] for field in table["fields"]]
        return [dict(zip(names, row, strict=True)) for row in table["rows"]]

    def search(self, query: str) -> Iterator[Row]:
        """Each page starts after the last revision's id, so that changes shift no row past it.

        An item that gains a revision meanwhile comes twice.
        """
        last = 0
        while rows := self.rows(
            "GET_SEARCH_RESULTS",
            "SearchResults",
            QueryText=f"dID >= `{last + 1}`" + f" <AND> ({query})" * bool(query),
            SearchQueryFormat="UNIVERSAL",
            SortField="dID",
            SortOrder="ASC",
            ResultCount=_PAGE,
        ):
            ids = [int(row["dID"]) for row in rows]
            if ids != sorted(ids) or ids[0] <= last:
                raise Stop(
                    "The search does not come in the order of dID, so paging could miss items. "
                    "Make that field sortable in the server's search engine."
                )
            yield from rows
            last = ids[-1]

    def file(
        self, revision: str, rendition: str, media_type: str, size: int | None = None
    ) -> Callable[[], Iterator[bytes]]:
        """An Attachment's `source`."""
        asked = {"dID": revision, "Rendition": rendition, "allowInterrupt": 1, "noSaveAs": 1}
        download = self.http.download(_path("GET_FILE", asked), media_type)

        def chunks() -> Iterator[bytes]:
            for number, chunk in enumerate(download()):
                # A file of the promised size is the file, even if it reads like a failure.
                if number == 0 and len(chunk) != size:
                    _raise_failure(f"GET_FILE for the rendition {rendition}", chunk)
                yield chunk

        return chunks


def _path(service: str, parameters: Mapping[str, object]) -> str:
    return "idcplg?" + urlencode({"IdcService": service, "IsJson": 1, **parameters})


def _raise_failure(service: str, body: bytes) -> None:
    if b"StatusCode" in body:
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            facts = json.loads(body)["LocalData"]
            if int(facts["StatusCode"]) < 0:
                raise Failed(service, facts) from None
