"""The one runner, for the foreground and for workers. All errors of a task are handled here."""

import logging
import time
import traceback
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from functools import partial
from importlib import import_module
from typing import Any

from django.db import OperationalError, transaction
from django.db.models import F, QuerySet
from django.dispatch import Signal

from audit import prepared
from connectors import clock, fencing, sessions, sql
from connectors.errors import Away, Refused, Retry
from connectors.fencing import LeaseLost
from connectors.text import escape
from jobs.comparing.categories import keep_count
from jobs.models import Execution, Phase, Task
from jobs.run import (
    checking,
    computing,
    deciding,
    exclusions,
    finishing,
    hashing,
    leases,
    room,
    transforming,
    twins,
    writing,
)
from jobs.run.context import Held, Run
from jobs.run.leases import Lease
from jobs.run.log import Log
from jobs.run.rows import Work
from jobs.run.waiting import Patience

Status, Type = Execution.Status, Execution.Type
# Sent with `execution`, in the transaction in which it ends, pauses, fails or is aborted.
stopped = Signal()

_PHASES: dict[str, Callable[[Run, Lease], Work]] = {
    Phase.SCAN: computing.scan,
    Phase.COMPUTE: computing.Computation.phase,
    Phase.CHECKSUM: hashing.hash_batch,
    Phase.TRANSFORM: transforming.transform_batch,
    Phase.VALIDATE: transforming.transform_batch,
    Phase.DECIDE: deciding.decide_batch,
    Phase.CHECK: checking.check,
    Phase.BEGIN: writing.begin,
    Phase.WRITE: writing.write_batch,
    Phase.FINISH: finishing.finish,
}
# A module's PHASES take the place of a migration's. It is imported on first use.
_KINDS: dict[str, str] = {
    Type.SYNC: "jobs.sync.phases",
    Type.ADOPTION: "jobs.sync.adopting",
    Type.DELETION: "jobs.removing.phases",
    Type.COMPARISON: "jobs.comparing.phases",
    Type.SCRIPT: "jobs.run.processing",
    Type.VERIFICATION: "jobs.run.verifying",
    Type.RECONCILIATION: "jobs.proving.phases",
    Type.UNDO: "jobs.undo.phases",
}
_PAUSED: dict[str, str] = {
    Phase.COMPUTE: Status.COMPUTED,
    Phase.TRANSFORM: Status.TRANSFORMED,
    Phase.VALIDATE: Status.VALIDATED,
    Phase.CHECK: Status.PLANNED,
}


class Observer:
    """Hears how a run goes. This one does nothing about it."""

    def scanned(self, items: int) -> None: ...

    def starting(self, execution: Execution, phase: str) -> None: ...

    def stopping(self) -> None: ...

    def away(self, message: str) -> None: ...

    def waiting(self, execution: Execution, behind: Execution | None) -> None: ...


class Runner:
    def __init__(self, execution_id: int, observer: Observer | None = None) -> None:
        self.execution_id = execution_id
        self.observer = observer or Observer()
        self.run = Run(execution_id, self._scanned)
        self.phase = ""
        # Set it, even from a signal handler, to abort the execution between two tasks.
        self.aborting = False

    def work(
        self, *, seconds: float | None = None, until: Callable[[Task], bool] | None = None
    ) -> bool:
        """Do tasks while the execution is active. Returns whether it still is.

        It returns early after `seconds`, or when the next task is one that `until` accepts.
        """
        deadline = None if seconds is None else time.monotonic() + seconds
        while True:
            self.presence = sessions.patiently(partial(leases.join, self.run.execution))
            try:
                # Whatever but an intent is lost in a power cut is simply done again.
                with leases.heartbeat(self.presence), sql.flushing(always=False):
                    try:
                        return self._take_tasks(deadline, until)
                    finally:
                        # Behind the fence, since closing a target rolls it back.
                        self.run.close()
            except LeaseLost:
                self._lost("its lease")
            except sessions.Broken as fault:
                self.observer.away(str(fault))
                self._lost("its connection to Motion's database")
            except OperationalError as fault:
                if not sessions.is_deadlock(fault):
                    raise
                self._lost("its transaction in a deadlock")
            finally:
                self._leave()
            if not sessions.patiently(partial(_standing, self.execution_id)):
                raise Refused(f"Execution {self.execution_id} was deleted meanwhile.")

    def claimed(self, lease: Lease) -> None:
        """Hears of a task before it is done."""

    def stays(self, waited: float) -> bool:
        """Whether to look for another task, when there has been none for so many seconds."""
        return True

    def _lost(self, what: str) -> None:
        self.phase = ""
        self.run.log.write(logging.WARNING, f"{self.presence} lost {what}, and starts again.")

    def _leave(self) -> None:
        try:
            self.run.close()
        finally:
            sessions.patiently(self._sign_off)

    def _sign_off(self) -> None:
        try:
            twins.own_up(self.run, self.presence)
            self.run.log.flush()
        finally:
            leases.leave(self.presence.pk)

    def _take_tasks(self, deadline: float | None, until: Callable[[Task], bool] | None) -> bool:
        waited = 0.0
        while self._is_active():
            execution = self.run.execution
            if not (tasks := leases.open_tasks(execution)):
                twins.report(execution)
                conclude(execution.pk)
                continue
            task = next(iter(leases.ready(tasks)), None)
            if (task and until and until(task)) or (deadline and time.monotonic() > deadline):
                return True
            if not self.stays(waited):
                return True
            if task and (lease := leases.claim(execution, self.presence, task)):
                self.claimed(lease)
                self._do(lease)
                waited = 0.0
                continue
            if waited > 0.5:
                leases.reap()
                self.observer.waiting(execution, leases.ahead_of(execution))
            # Short waits are the usual kind, and are noticed at once. Long ones cost few queries.
            pause = min(0.005 + waited / 10, 0.5)
            time.sleep(pause)
            waited += pause
        # This runner may have come back only after the end.
        twins.report(self.run.execution)
        return False

    def _is_active(self) -> bool:
        if self.aborting:
            set_status(self.execution_id, Status.ABORTED)
        execution = self.run.execution
        [fields] = _standing(self.execution_id)
        execution.status, execution.until, execution.counts, execution.total = fields
        return execution.status in Execution.ACTIVE

    def _do(self, lease: Lease) -> None:
        phase, started = lease.task.phase, clock.now()
        if phase != self.phase:
            # An earlier phase, perhaps in another process, has changed what this one works with.
            self._reload()
            self.phase = phase
        self.observer.starting(self.run.execution, phase)
        try:
            work = self._with_retries(lease)
        except Held as hold:
            self._stop(lease, Status.HELD, error=str(hold))
        except (Away, Retry) as fault:
            resume = f"`motion resume {self.execution_id}`"
            self._fail(lease, f"{fault} Once the system is back, run {resume}.")
        except Refused as refusal:
            self._fail(lease, str(refusal), refused=phase in (Phase.SCAN, Phase.COMPUTE))
        except Exception as error:
            if sessions.is_broken():
                raise sessions.Broken from error
            if sessions.is_deadlock(error):
                raise
            self._fail(lease, self._explain(error))
        else:
            self._complete(lease, work, started)
        self.run.log.flush()

    def _explain(self, error: Exception) -> str:
        if room.is_lacking(error):
            resume = f"`motion resume {self.execution_id}`"
            return f"A disk is full ({' '.join(str(error).split())}). Make room, then run {resume}."
        for line in traceback.format_exc().splitlines():
            self.run.log.write(logging.ERROR, line)
        return f"{type(error).__name__}: {error}. The execution's log has the details."

    def _reload(self) -> None:
        self.run.close()
        self.run.log.flush()
        self.run = Run(self.execution_id, self._scanned)
        execution = self.run.execution
        # Another worker may have found that its allowed hours are over.
        suspended = execution.background and execution.requested_at > clock.now()
        if execution.status == Status.QUEUED and not suspended:
            set_status(self.execution_id, Status.RUNNING)

    def _with_retries(self, lease: Lease) -> Work:
        patience = Patience(self.run.job.retries, self.run.job.patience)
        while True:
            try:
                return self._phase(lease)
            except (Away, Retry) as fault:
                self.run.log.write(logging.WARNING, f"{lease.task.phase}: {fault}")
                leases.break_off(lease.task.runner_id)
                # Closing rolls back, and the next attempt connects afresh.
                creating = self.run.creating
                self._reload()
                self.run.creating = creating
                if not self._is_active():
                    raise
                if isinstance(fault, Away):
                    self.observer.away(str(fault))
                patience.wait(fault)

    def _phase(self, lease: Lease) -> Work:
        kind = _KINDS.get(self.run.execution.type)
        phases = _PHASES | import_module(kind).PHASES if kind else _PHASES
        self.run.holding = lease.holding
        return phases[lease.task.phase](self.run, lease)

    def _scanned(self, items: int) -> None:
        self.observer.scanned(items)
        fencing.check()
        if not self._is_active():
            raise Refused("The execution was stopped.")

    def _complete(self, lease: Lease, work: Work, started: datetime) -> None:
        task, now = lease.task, clock.now()
        with lease.holding():
            [(phases,)] = _lock_phases(self.execution_id)
            totals = phases.setdefault(task.phase, {"started": started.isoformat()})
            totals["started"] = min(totals["started"], started.isoformat())
            totals["finished"] = now.isoformat()
            for name, number in asdict(work).items():
                totals[name] = totals.get(name, 0) + number
            _store_phases(self.execution_id, phases)
            _end_task(task.pk, started, work.items, work.written, work.bytes)
        level = logging.DEBUG if task.end else logging.INFO
        seconds = (now - started).total_seconds()
        self.run.log.write(level, f"{task.phase}: {work.items} items in {seconds:.2f} s")

    def _fail(self, lease: Lease, message: str, *, refused: bool = False) -> None:
        self._stop(lease, Status.FAILED, error=escape(message), refused=refused)

    def _stop(self, lease: Lease, status: str, **fields: object) -> None:
        self.run.log.flush()
        with lease.holding():
            set_status(self.execution_id, status, **fields)


@prepared.rows
def _standing(pk: int) -> QuerySet[Execution, Any]:
    return Execution.objects.filter(pk=pk).values_list("status", "until", "counts", "total")


@prepared.rows
def _lock_phases(pk: int) -> QuerySet[Execution, Any]:
    return Execution.objects.filter(pk=pk).select_for_update().values_list("phases")


@prepared.update
def _store_phases(pk: int, phases: dict[str, Any]) -> prepared.Changes:
    return Execution.objects.filter(pk=pk), {"phases": phases}


@prepared.update
def _end_task(pk: int, started: datetime, items: int, written: int, bytes: int) -> prepared.Changes:
    ended = {"done": True, "runner": None, "started_at": started, "items": items}
    sums = {"written": F("written") + written, "bytes": F("bytes") + bytes}
    return Task.objects.filter(pk=pk), ended | sums


def conclude(execution_id: int) -> None:
    with transaction.atomic():
        execution = Execution.objects.select_for_update().get(pk=execution_id)
        if execution.status not in Execution.ACTIVE or leases.open_tasks(execution):
            return
        until = execution.until
        if not until and exclusions.take_up_duplicates(execution):
            return
        if until == Phase.CHECKSUM:
            # That step changes no item, so the execution is back where it was.
            until = execution.until_before
            execution.change(until=until)
            if not until and execution.tasks.filter(done=False).exists():
                until = Phase.COMPUTE
        if until:
            status = _PAUSED[until]
        elif execution.needs_attention:
            status = Status.COMPLETED_WITH_ERRORS
        else:
            status = Status.COMPLETED
        set_status(execution_id, status)


def set_status(execution_id: int, status: str, **fields: object) -> bool:
    """Move an active execution to a status, with a history row. False if it was not active."""
    with sessions.attended(), transaction.atomic():
        execution = Execution.objects.select_for_update().get(pk=execution_id)
        if execution.status not in Execution.ACTIVE or execution.status == status:
            return False
        fields |= {"status": status}
        if status not in Execution.ACTIVE:
            fields["finished_at"] = clock.now()
        execution.change(**fields)
        if status not in Execution.ACTIVE:
            keep_count(execution)
            stopped.send(Execution, execution=execution)
    if status not in Execution.ACTIVE:
        counts = ", ".join(f"{number} {name}" for name, number in execution.counts.items())
        log = Log(execution)
        level = logging.ERROR if execution.error else logging.INFO
        log.write(level, f"{status}: {execution.error or counts or 'no items'}", always=True)
        log.flush()
    return True
