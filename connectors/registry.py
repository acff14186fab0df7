"""The installed adapters. Each is imported when it is first needed."""

from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points

from audit.errors import did_you_mean
from connectors.adapter import Adapter
from connectors.errors import Refused


@cache
def _installed() -> EntryPoints:
    return entry_points(group="motion.adapters")


def adapter_names() -> list[str]:
    return sorted(_installed().names)


def adapter_class(name: str) -> type[Adapter]:
    for entry in _installed():
        if entry.name == name:
            return _loaded(entry)
    raise Refused(f"Unknown adapter {name!r}. {did_you_mean(name, adapter_names())}")


@cache
def _loaded(entry: EntryPoint) -> type[Adapter]:
    return entry.load()
