"""What `motion connector --allow-scripts` adds to the connector's operations."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

from audit.errors import Refused
from connectors.models import Connector
from connectors.remote.offer import Served
from connectors.scripting import ScriptCall, ScriptResult
from jobs.scripts.ends import End
from jobs.scripts.relaying import Guest


def allowing_scripts(connector: Connector, *, read_only: bool) -> dict[str, Callable[..., Any]]:
    if read_only or connector.read_only or connector.read_only_tags:
        locked = "is read-only" if read_only or connector.read_only else "has read-only tags"
        raise Refused(
            f"Connector {connector.name!r} {locked}, and nothing could hold a script to that: it "
            "can do whatever this account can. Leave out --allow-scripts, or allow writing."
        )
    return {"run_script": _run_script}


def _run_script(served: Served, call: ScriptCall) -> ScriptResult:
    if "guest" not in served.state:
        end = End.of(served.offer.connector, served.adapter.tag, served.opening.options)
        served.state["guest"] = served.stack.enter_context(closing(Guest(end, served.guarded)))
    result, scrub = served.state["guest"].run(call), served.offer.scrub
    log = [replace(line, text=scrub(line.text)) for line in result.log]
    return replace(result, log=log, fault=result.fault and scrub(result.fault))
