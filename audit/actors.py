"""Who is acting, and through which channel. Every audit row takes both from here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from django.db import models
from django.http import HttpRequest, HttpResponse


class Channel(models.TextChoices):
    CONSOLE = "console"
    API = "api", "API"
    COMMAND = "command"
    WORKER = "worker"


class Actor(NamedTuple):
    name: str
    channel: str


# A function, since the API knows its user only after the middleware has run.
_actor: ContextVar[Callable[[], Actor]] = ContextVar(
    "actor", default=lambda: Actor("Motion", Channel.WORKER.value)
)


def current_actor() -> Actor:
    return _actor.get()()


@contextmanager
def acting(actor: Callable[[], Actor]) -> Iterator[None]:
    token = _actor.set(actor)
    try:
        yield
    finally:
        _actor.reset(token)


class ActorMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        channel = Channel.API if request.path_info.startswith("/api/") else Channel.CONSOLE
        with acting(lambda: Actor(request.user.get_username(), channel.value)):
            return self.get_response(request)
