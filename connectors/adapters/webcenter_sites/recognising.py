"""Find what a creation made, when its reply was lost: a newer asset that has its key."""

import json
import time
from collections.abc import Iterator, Sequence
from datetime import datetime

from connectors.adapters.webcenter_sites import beans
from connectors.adapters.webcenter_sites.assets import Assets
from connectors.adapters.webcenter_sites.session import Bean
from connectors.errors import Retry
from connectors.http import Rejected
from connectors.item import Item
from connectors.values import Value, fingerprint

_EVER = "0001-01-01T00:00:00Z"
_POLL = 5


def clues(assets: Assets, keys: Sequence[tuple[str, Value] | None]) -> list[str]:
    """For each a type's name and a key, or None if its write will fail before it is sent.

    The server's own times are used: its clock may differ, and in a cluster ids do not rise.
    """
    since = {}
    for type in {name.partition("/")[0] for name, _ in filter(None, keys)}:
        newest = (next(_newest(assets, type, site), None) for site in assets.schema.sites_of(type))
        times = [bean["createddate"] for bean in newest if bean]
        since[type] = max(times, key=datetime.fromisoformat, default=_EVER)
    types = (each and each[0].partition("/")[0] for each in keys)
    return [
        json.dumps([type, since[type], fingerprint(each)] if type else None)
        for each, type in zip(keys, types, strict=True)
    ]


def recognise(assets: Assets, texts: Sequence[str]) -> list[list[Item]]:
    """An asset counts as not made only once `index_lag` has passed without a sight of it."""
    clues = list(map(json.loads, texts))
    since: dict[str, datetime] = {}
    for type, text, _ in filter(None, clues):
        moment = datetime.fromisoformat(text)
        since[type] = min(moment, since.get(type, moment))
    marks, patience = {clue[2] for clue in clues if clue}, assets.settings["index_lag"]
    while True:
        found: dict[str, dict[str, Item]] = {}
        for type, moment in since.items():
            for bean in _made_since(assets, type, moment):
                if (mark := _mark(assets, bean)) in marks:
                    found.setdefault(mark, {})[bean["id"]] = assets.item(bean)
        if found.keys() == marks or patience <= 0:
            return [list(found.get(clue[2], {}).values()) if clue else [] for clue in clues]
        time.sleep(min(patience, _POLL))
        patience -= _POLL


def _newest(assets: Assets, type: str, site: str) -> Iterator[Bean]:
    try:
        ids = assets.search(type, site, {"sortfield:createddate:desc": ""})
        yield from filter(None, map(assets.fetch, ids))
    except Rejected as fault:
        raise Retry(f"The newest assets of {type} cannot be read. {fault}") from None


def _made_since(assets: Assets, type: str, moment: datetime) -> Iterator[Bean]:
    for site in assets.schema.sites_of(type):
        for bean in _newest(assets, type, site):
            if datetime.fromisoformat(bean["createddate"]) < moment:
                break
            yield bean


def _mark(assets: Assets, bean: Bean) -> str:
    definition = assets.schema.of(bean)
    field = definition.field(assets.settings["key_field"])
    return fingerprint([definition.name, next(iter(beans.get(bean, field) if field else ()), None)])
