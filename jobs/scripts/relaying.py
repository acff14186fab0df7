"""A job script on a connector that is served from elsewhere: both halves."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

from connectors.adapter import Adapter
from connectors.errors import ItemError, Refused
from connectors.item import Attachment, Item
from connectors.scripting import LogLine, ScriptCall, ScriptResult
from connectors.sensitive import Sensitive, marks_in
from jobs.scripts.ends import End
from jobs.scripts.host import Host
from jobs.scripts.program import Program, ScriptError


def runs_there(program: Program, connector: Any) -> bool:
    return program.kind == "job" and not program.on_engine and connector.adapter_class.relays


def require_allowed(program: Program, connector: Any) -> None:
    if runs_there(program, connector) and not connector.traits.scripts:
        raise Refused(
            f"Script {program.name!r} would run where connector {connector.name!r} is served, and "
            "its operator has not allowed that. Serve it with `motion connector --allow-scripts`, "
            "or give the script `on_engine: true` if find, read and delete are all that it needs."
        )


def run_there(host: Host, adapter: Adapter, item: Item | None, end: End) -> None:
    """As `host.run_job` does here."""
    program = host.program
    marks = {mark for each in end.sensitive for mark in (*each.marks, *marks_in(each.described()))}
    result = adapter.run_script(
        ScriptCall(
            *(program.name, program.code, program.seconds, program.megabytes, item),
            *(end.name, end.read_only, end.trial, sorted(marks)),
        )
    )
    for line in result.log:
        host.write_log(line.level, line.text)
    if result.fault is not None:
        raise ScriptError(program.name, result.fault, result.line)


class Guest:
    """Runs the scripts of one engine's session, in a process that is kept between items."""

    def __init__(self, end: End, adapter: Adapter) -> None:
        self._end, self._adapter = end, adapter
        self._host: Host | None = None
        self._log: list[LogLine] = []

    def run(self, call: ScriptCall) -> ScriptResult:
        program = Program(call.name, "job", call.code, call.seconds, call.megabytes)
        if not (self._host and self._host.program == program):
            self.close()
            self._host = Host(program, lambda *line: self._log.append(LogLine(*line)))
        hidden = (Sensitive(call.sensitive, self._adapter.describe()),) if call.sensitive else ()
        end = self._end._replace(
            name=call.connector or self._end.name,
            read_only=self._end.read_only or call.read_only or call.trial,
            trial=call.trial,
            sensitive=hidden,
        )
        self._log = []
        try:
            self._host.run_job(call.item and self._with_content(call.item), end)
        except ScriptError as fault:
            return ScriptResult(self._log, fault.reason, fault.line)
        return ScriptResult(self._log)

    def _with_content(self, item: Item) -> Item:
        """Attachments do not travel with the call. They are read here, if the script opens one."""

        @cache
        def read() -> dict[str, Attachment]:
            [full] = self._adapter.read([replace(item, body=None, attachments=[])])
            if isinstance(full, ItemError):
                raise full
            return {each.name: each for each in full.attachments}

        def chunks(name: str) -> Iterator[bytes]:
            if name not in read():
                raise ItemError(f"Its attachment {name!r} has gone. Retry the execution.")
            return read()[name].chunks()

        local = [Attachment(each.name, partial(chunks, each.name)) for each in item.attachments]
        return replace(item, attachments=local)

    def close(self) -> None:
        if self._host:
            self._host.close()
