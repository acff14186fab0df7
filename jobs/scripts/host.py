"""Run a script on one item after another, in a process that is kept between them."""

import logging
import signal
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

from connectors import values
from connectors.errors import Stop
from connectors.item import Body, Item
from connectors.values import Value
from jobs.scripts.content import Content, Spool
from jobs.scripts.ends import End
from jobs.scripts.process import Deadline, Process
from jobs.scripts.program import Program, ScriptError

__all__ = ["End", "Host", "Repair", "ScriptError"]

MOST_LOG_LINES = 1000
LONGEST_LOG_LINE = 10_000
_SECONDS_TO_START = 60


class Repair(NamedTuple):
    """What an error handler changed. An attribute that it removed is None."""

    attributes: dict[str, Value]
    body: Body | None


class Host:
    """Its methods raise ScriptError, or a system's own error: for an attachment that cannot be
    read, and for a connector that is away."""

    def __init__(self, program: Program, log: Callable[[int, str], None]) -> None:
        self.program = program
        self.write_log = log
        self._logged = 0
        self._process: Process | None = None
        self._spool = Spool()

    def migrate(self, item: Item, tag: str) -> Item:
        """A new item. Attachments that the script wrote stay readable until `release`."""
        content = Content(self._spool)
        changes = self._run(content, "migration", content.offer(item, tag))
        result = replace(item, attributes=item.attributes.copy(), **changes.get("fields", {}))
        if "attributes" in changes:
            changed, removed = values.loads(changes["attributes"])
            result.attributes |= changed
            for name in removed:
                del result.attributes[name]
        if "body" in changes:
            result.body = Body(*changes["body"])
        if "attachments" in changes:
            result.attachments = content.named(changes["attachments"])
            sizes = [each.size for each in result.attachments if each.size is not None]
            # An attachment of unknown size is somewhere in the old total.
            unknown = item.size if len(sizes) < len(result.attachments) else 0
            result.size = sum(sizes) + unknown
        return result

    def handle_error(
        self,
        item: Item,
        tag: str,
        *,
        job: dict[str, Any],
        step: str,
        error: str,
        attempt: int,
        source: End,
        target: End,
    ) -> Repair | None:
        """None unless the script asks for a retry."""
        content = Content(self._spool)
        facts = {"step": step, "error": error, "attempt": attempt}
        ends = source.expanded(), target.expanded()
        changes = self._run(content, "error_handling", content.offer(item, tag), job, facts, *ends)
        if changes is None:
            return None
        changed, removed = values.loads(changes.get("attributes", "[{},[]]"))
        body = Body(*changes["body"]) if "body" in changes else None
        return Repair(changed | dict.fromkeys(removed), body)

    def traces(self, item: Item, tag: str, status: str) -> bool:
        content = Content(self._spool)
        return self._run(content, "trace", content.offer(item, tag), str(status))

    def compare(
        self, source: Item, target: Item | None, source_tag: str, target_tag: str
    ) -> tuple[str, str]:
        """`equal`, `different` or `missing`, and the script's message."""
        content = Content(self._spool)
        offers = content.offer(source, source_tag), content.offer(target, target_tag)
        return self._run(content, "comparison", *offers)

    def run_job(self, item: Item | None, connector: End) -> None:
        content = Content(self._spool)
        self._run(content, "job", content.offer(item, connector.tag), connector.expanded())

    def release(self) -> None:
        self._spool.clear()

    def close(self) -> None:
        self._end_process()
        self.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _run(self, content: Content, kind: str, *arguments: Any) -> Any:
        self._logged = 0
        try:
            outcome, *details = self._converse(self._started(), content, kind, arguments)
        except BaseException:
            self._end_process()
            raise
        finally:
            content.close()
        if outcome == "spent":
            self._end_process()
        if content.fault:
            raise content.fault
        if outcome != "done":
            raise ScriptError(self.program.name, *details)
        return details[0]

    def _started(self) -> Process:
        if self._process and self._process.alive:
            return self._process
        self._end_process()
        try:
            self._process = process = Process(lambda line: self._log(logging.INFO, line))
            process.channel.socket.settimeout(_SECONDS_TO_START)
            process.channel.send(self.program)
            process.receive(Deadline(_SECONDS_TO_START))
        except (OSError, EOFError) as error:
            cause = str(error) or "the log has its last words"
            raise Stop(
                f"Cannot start a process for script {self.program.name!r}: {cause}."
            ) from None
        process.channel.socket.settimeout(self.program.seconds)
        return process

    def _converse(self, process: Process, content: Content, *request: Any) -> tuple[Any, ...]:
        """Serve the script until it is `done`, has a `fault`, or its process is `spent`."""
        deadline = Deadline(self.program.seconds)
        answer: tuple[Any, ...] | None = request
        while True:
            try:
                if answer is not None:
                    process.channel.send(*answer)
                what, *details = message = process.receive(deadline)
            except TimeoutError:
                process.interrupt()
                limit = f"{self.program.seconds:g} s"
                reason = f"It ran past its limit of {limit}. Make it faster, or raise `seconds`."
                message = "spent", reason, process.post_mortem()[1]
                break
            except (EOFError, ConnectionError):
                status, line = process.post_mortem()
                message = "spent", _cause_of_death(status), line
                break
            if what in ("done", "fault", "spent"):
                break
            if what == "log":
                self._log(*details)
                answer = None
            else:
                answer = (getattr(content, what)(*details),)
        process.flush_output()
        return message

    def _log(self, level: int, text: str) -> None:
        self._logged += 1
        if self._logged <= MOST_LOG_LINES:
            cut = len(text) > LONGEST_LOG_LINE
            self.write_log(level, f"{text[:LONGEST_LOG_LINE]}…" if cut else text)
        elif self._logged == MOST_LOG_LINES + 1:
            note = f"Only a script's first {MOST_LOG_LINES:,} lines for an item are logged."
            self.write_log(logging.WARNING, note)

    def _end_process(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()


def _cause_of_death(status: int | None) -> str:
    if status is None:
        return "It closed its connection to Motion. Close only files that the script opened."
    if status >= 0:
        return f"It ended its process with status {status}. Let it run to its last line."
    return f"Its process died: {signal.strsignal(-status)}."
