"""The installed adapters. Each is imported when it is first needed."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points

from audit.errors import did_you_mean
from connectors.adapter import Adapter
from connectors.errors import Refused


@cache
def _installed() -> EntryPoints:
    return entry_points(group="motion.adapters")


def adapter_names() -> list[str]:
    return sorted(_installed().names)


def adapter_class(name: str) -> type[Adapter]:
    if name not in _installed().names:
        raise Refused(f"Unknown adapter {name!r}. {did_you_mean(name, adapter_names())}")
    return _installed()[name].load()
