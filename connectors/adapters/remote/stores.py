"""A location or a path means something only on its own machine, so it crosses with that name."""

from dataclasses import replace

from connectors.description import Store


def from_connector(store: Store, machine: str) -> Store:
    """Two stores on that machine still show whether one is inside the other."""
    root = f"//{machine}:"
    is_path = store.location.startswith("/")
    location = root + store.location if is_path else f"{store.location} on {machine}"
    return replace(store, location=location, path=store.path and root + store.path)


def to_connector(store: Store, machine: str) -> Store:
    """A transfer's source, so that the target knows it for its own store only if it is."""
    root = f"//{machine}:"
    own = replace(
        store,
        location=store.location.removeprefix(root).removesuffix(f" on {machine}"),
        path=store.path and store.path.removeprefix(root),
    )
    if from_connector(own, machine) == store:
        return own
    return replace(store, location=f"{store.location} as the engine sees it", path=None)
