"""Writes go out in batches where the site takes them so, and each gets a reply of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlencode

from connectors.adapters.wordpress import uploads
from connectors.adapters.wordpress.client import Record, error_in, words_of
from connectors.adapters.wordpress.site import Kind, Site, mapping
from connectors.errors import ItemError, Retry, Unsure
from connectors.http import Rejected
from connectors.item import Attachment

_BATCH = "/batch/v1"
# Web servers often refuse a request of more than a megabyte.
_BATCH_CHARACTERS = 500_000
# WordPress gives these a status of 500, though it has looked and written nothing.
_VERDICTS = ("rest_upload_", "existing_user_", "user_", "empty_", "invalid_", "term_", "duplicate_")
_FLOOD_WAIT = 15


@dataclass(slots=True)
class Request:
    kind: Kind
    # None for a creation.
    number: int | None
    body: Record
    fields: Sequence[str] = ("id",)
    method: str = "POST"
    query: Record = field(default_factory=dict)
    file: Attachment | None = None
    # The same when the item is sent again.
    key: str = ""

    @property
    def route(self) -> str:
        return f"{self.kind.route}/{self.number}" if self.number else self.kind.route

    @property
    def parameters(self) -> Record:
        return self.query | {"_fields": ",".join(self.fields)}


class Refusal(ItemError):
    """WordPress's own error for one request."""

    def __init__(self, error: Record) -> None:
        self.code, self.data = str(error["code"]), mapping(error.get("data"))
        # By field, what is wrong with it.
        self.faults = mapping(self.data.get("params"))
        self.words = words_of(error)
        super().__init__(f"WordPress refused it: {self.words}")


Reply = Record | ItemError


class Sender:
    def __init__(self, site: Site) -> None:
        self._site, self._client = site, site.client
        # Those of a batch that died. One of them may kill each batch that it is in.
        self._suspects: set[str] = set()

    def send(self, requests: Sequence[Request]) -> list[Reply]:
        """A creation is never repeated once it may have arrived: its reply is Unsure."""
        replies: dict[int, Reply] = {}
        for batch in self._batches(requests):
            answers = self._together([requests[at] for at in batch])
            replies |= zip(batch, answers, strict=True)
        return [replies[at] for at in range(len(requests))]

    @cached_property
    def _most(self) -> int:
        try:
            [endpoint] = self._client.call("OPTIONS", _BATCH)["endpoints"]
            return int(endpoint["args"]["requests"]["maxItems"])
        except Retry:
            raise
        except (ItemError, KeyError, TypeError):
            return 1

    def _batches(self, requests: Sequence[Request]) -> Iterator[list[int]]:
        batch: list[int] = []
        size = 0
        for at, request in enumerate(requests):
            allowed = mapping(request.kind.endpoint("POST").get("allow_batch")).get("v1")
            if not allowed or request.file or request.key in self._suspects:
                yield [at]
                continue
            own = sum(len(value) for value in request.body.values() if isinstance(value, str))
            if batch and (len(batch) == self._most or size + own > _BATCH_CHARACTERS):
                yield batch
                batch, size = [], 0
            batch.append(at)
            size += own
        if batch:
            yield batch

    def _together(self, requests: list[Request]) -> list[Reply]:
        if len(requests) == 1:
            return [self._alone(requests[0])]
        parts = [
            {"method": r.method, "path": f"{r.route}?{urlencode(r.parameters)}", "body": r.body}
            for r in requests
        ]
        repeatable = all(request.number for request in requests)
        try:
            reply = self._client.call(
                "POST", _BATCH, json={"requests": parts}, repeatable=repeatable
            )
            answers = mapping(reply).get("responses")
            if not isinstance(answers, list) or len(answers) != len(requests):
                raise Unsure("WordPress did not answer each request of a batch.")
        except ItemError as fault:
            if isinstance(fault, Retry) and not isinstance(fault, Unsure):
                return [fault] * len(requests)
            # A firewall turns a whole batch away for its size, or for one post's words.
            if repeatable or (isinstance(fault, Rejected) and fault.status < 500):
                return list(map(self._alone, requests))
            self._suspects.update(request.key for request in requests if request.key)
            return [Unsure(str(fault))] * len(requests)
        return [
            _judged(request, answer["status"], answer["body"])
            for request, answer in zip(requests, answers, strict=True)
        ]

    def _alone(self, request: Request) -> Reply:
        try:
            if request.file:
                body = uploads.upload(
                    self._client, request.file, request.route, request.body | request.parameters
                )
            else:
                body = self._client.call(
                    request.method,
                    request.route,
                    request.parameters,
                    json=request.body,
                    repeatable=bool(request.number),
                )
        except uploads.Unread as fault:
            return fault.cause
        except Rejected as fault:
            if error := error_in(fault.reply):
                return _judged(request, fault.status, error)
            return Unsure(str(fault)) if fault.status >= 500 else fault
        except ItemError as fault:
            return fault
        return _judged(request, 200, body)


def _judged(request: Request, status: int, body: object) -> Reply:
    record = mapping(body)
    if status < 300:
        whole = request.method == "DELETE" or "id" in record
        return record if whole else Unsure("WordPress did not answer with the item.")
    refusal = Refusal({"code": status} | record)
    if status == 429 or refusal.code == "comment_flood":
        return Retry(str(refusal), _FLOOD_WAIT)
    # PHP may have died after the item was stored.
    died = not request.number or refusal.code == "internal_server_error"
    if status >= 500 and died and not refusal.code.startswith(_VERDICTS):
        return Unsure(f"WordPress failed: {refusal.words}")
    return refusal
