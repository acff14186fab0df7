"""The page that deletes an object."""

from collections.abc import Callable
from typing import Any

from django.http import HttpResponse

from audit.console.pages import Confirmation


class Deletion(Confirmation):
    title = "Delete"
    permission = "delete"
    # A static method that takes the object, and may refuse.
    operation: Callable[[Any], object]

    def act(self) -> HttpResponse:
        # An execution's name holds its id, which it is about to lose.
        name = str(self.object)
        self.operation(self.object)
        return self.succeed(f"Deleted {name}.", self.url("changelist"))
