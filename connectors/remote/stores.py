"""A location or a path means something only on its own machine, so it crosses with that name."""

import socket
from dataclasses import replace

from connectors.description import Store


def this_machine() -> str:
    return socket.gethostname()


def from_connector(store: Store, machine: str) -> Store:
    """Two stores on that machine still show whether one is inside the other."""
    root = _root(machine)
    return replace(store, location=root + store.location, path=store.path and root + store.path)


def to_connector(store: Store, machine: str) -> Store:
    """A transfer's source, so that the target knows it for its own store only if it is."""
    if store.location.startswith(_root(machine)):
        return _seen_from(store, machine)
    return replace(store, location=f"{store.location} as the engine sees it", path=None)


def seen_here(store: Store) -> Store:
    """One that is served from this very machine, as a local connector would give it."""
    return _seen_from(store, this_machine())


def _seen_from(store: Store, machine: str) -> Store:
    root = _root(machine)
    path = store.path and store.path.removeprefix(root)
    return replace(store, location=store.location.removeprefix(root), path=path)


def _root(machine: str) -> str:
    return f"//{machine}:"
