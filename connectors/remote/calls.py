"""The serving side of a session: from a request to a call of the adapter, and on to its reply."""

import time
from collections.abc import Callable, Generator, Iterable
from functools import cache
from typing import Any

from connectors.errors import ItemError, Stop
from connectors.item import Item, Unseen
from connectors.mentions.bodies import Bodies
from connectors.remote import content
from connectors.remote.content import Batch, Peer
from connectors.remote.messages import Malformed, Message, to_json, too_large
from connectors.remote.offer import Served
from connectors.remote.operations import CONTENT, MORE, OPERATIONS, RELEASE, Operation
from connectors.remote.shapes import raising, shape_of
from connectors.writing import Written


class Calls(Peer):
    def __init__(self, served: Served, ask: Callable[[Message], Message]) -> None:
        """`ask` sends a reply that asks, and gives the engine's answer."""
        super().__init__()
        self.served, self._ask = served, ask
        self._limit = served.offer.about.limits.message
        self._bodies = cache(self._make_bodies)
        # Since the last commit, which may fill in their stamps.
        self._written: list[Written] = []

    def pull(self, operation: str, arguments: dict[str, Any]) -> Message:
        return raising(self._ask(Message({"ask": {operation: arguments}})), self)

    def bodies(self) -> Bodies:
        return self._bodies()

    def _make_bodies(self) -> Bodies:
        transfer = self.served.opening.transfer
        return Bodies(transfer.source) if transfer else super().bodies()

    def scrub(self, text: str) -> str:
        return self.served.offer.scrub(text)

    def perform(self, name: str, request: dict[str, Any]) -> Message:
        self.batch = Batch()
        self.shelf.drop(RELEASE.load(request, self).get("release", ()))
        if name == "content":
            return self.shelf.content(**CONTENT.load(request, self))
        if name == "more":
            return self._page(MORE.load(request, self)["cursor"])
        operation = OPERATIONS[name]
        method = self.served.method(operation)
        if operation.each:
            if not isinstance(request.get("calls"), list):
                raise Malformed("calls: Expected an array.")
            calls = [operation.arguments.load(each, self) for each in request["calls"]]
            return Message({"result": [self._one(operation, method, each) for each in calls]})
        result = method(*_in_order(operation, operation.arguments.load(request, self)))
        if operation.paged:
            return self._page(self.shelf.put(self._members(operation, result)))
        return Message({"result": operation.result.dump(result, self)} | self._stamps(name, result))

    def _one(self, operation: Operation, method: Any, call: dict[str, Any]) -> dict[str, Any]:
        try:
            return {"result": operation.result.dump(method(*_in_order(operation, call)), self)}
        except ItemError as error:
            return shape_of(ItemError).dump(error, self)

    def _stamps(self, name: str, result: Any) -> dict[str, Any]:
        if name in ("commit", "rollback"):
            written, self._written = self._written, []
            return {"stamps": {each.id: each.stamp for each in written}} if name == "commit" else {}
        if OPERATIONS[name].writes and isinstance(result, list | tuple):
            self._written += [each for each in result if isinstance(each, Written)]
        return {}

    def _members(
        self, operation: Operation, members: Iterable[Any]
    ) -> Generator[tuple[Any, int], None, None]:
        """Each as JSON data, with its size."""
        room = self._limit - min(content.PAGE, self._limit // 4)
        for member in members:
            data = operation.result.dump(member, self)
            if (size := len(to_json(data))) > room:
                why = too_large(self._limit)
                if not isinstance(member, Item):
                    raise Stop(why)
                missed = Unseen(member.id, why) if operation.lazy else ItemError(why)
                data, size = operation.result.dump(missed, self), 0
            yield data, size + 1

    def _page(self, cursor: str) -> Message:
        page, room = [], min(content.PAGE, self._limit // 4)
        deadline = time.monotonic() + content.PAGE_TIME
        # Its name is gone after a fault, so that what is left of it never reads as its end.
        members = self.shelf.take(cursor, Generator)
        for data, size in members:
            page.append(data)
            if (room := room - size) <= 0 or time.monotonic() > deadline:
                return Message({"result": page, "more": self.shelf.put(members)})
        return Message({"result": page})


def _in_order(operation: Operation, arguments: dict[str, Any]) -> list[Any]:
    """An adapter may give its parameters other names."""
    return [arguments[name] for name in operation.parameters]
