"""A sync's token: who may move it, and its history."""

import re
import secrets
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audit import revisions
from audit.actors import current_actor
from audit.models import Revision
from connectors import sql
from connectors.errors import Refused
from connectors.models import CatalogItem
from jobs.models import Execution, Job, Pair, SyncState, Token
from jobs.run import leases
from jobs.sync.standings import DUE, OUT, Standings

Reason = Token.Reason


def state_of(job_id: int, pair: Pair) -> SyncState:
    """An unsaved one at the start, where the job has not yet synced between these two."""
    state = SyncState.objects.filter(job=job_id).first()
    if state and state.pair_id == pair.pk:
        return state
    fresh = SyncState(job_id=job_id, pair=pair, client=_new_client())
    if state:
        fresh.pk, fresh.version = state.pk, state.version
    return fresh


def is_current(execution: Execution) -> bool:
    """What a sync decided rests on the token and the holds as they were."""
    state = SyncState.objects.filter(job=execution.job_id).first() if execution.selection else None
    if state is None or state.writer == execution.pk:
        return True
    return state.version == Standings.unpack(execution.selection).version


def require_current(execution: Execution) -> None:
    if not is_current(execution):
        raise Refused(
            f"Job {execution.name!r} has synced since execution {execution.pk}, or its token was "
            "set back. Run the job again: it takes up whatever is still unsettled."
        )


def claim(execution: Execution) -> SyncState:
    """From here on only this execution moves the token. Needs a transaction."""
    assert execution.pair is not None
    require_current(execution)
    state = state_of(execution.job_id, execution.pair)
    if state.writer != execution.pk:
        _supersede(state, execution.pk)
    return state


def set_standings(state: SyncState, standings: Standings) -> None:
    """With the figures that its status shows, so that no page looks at items. The caller saves."""
    base = state.pair.catalog.base
    due = (base + found.start() for found in re.finditer(bytes([DUE]), standings.of))
    numbers = sql.fetch(CatalogItem, ["update_number"], "id", due)
    state.oldest_due = min((number for (number,) in numbers), default=None)
    state.standings, state.unsettled = standings.pack(), standings.of.count(DUE)


def move(state: SyncState, position: int, reason: str, execution_id: int | None = None) -> None:
    previous, state.position = state.position, position
    state.save()
    if position != previous or reason != Reason.SYNCED:
        launchers = Execution.objects.filter(pk=execution_id or 0).values_list(
            "launched_by", flat=True
        )
        Token.objects.create(
            job_id=state.job_id,
            value=state.token,
            position=position,
            previous=previous,
            reason=reason,
            execution_id=execution_id,
            username=launchers.first() or current_actor().name,
        )


def roll_back(job: Job, to: str) -> SyncState:
    """Have the next sync look again at all that changed after an update, or after `start`.

    `to` is a token, or only its update number. Nothing on the target is taken back.
    """
    leases.reap()
    with transaction.atomic():
        state = SyncState.objects.select_for_update().filter(job=job).first()
        if state is None:
            raise Refused(f"Job {job.name!r} has not synced yet, so has no token.")
        if running := job.executions.filter(runners__isnull=False).first():
            raise Refused(f"Execution {running.pk} is running. Wait for it, or abort it.")
        position, before = _position_in(to.strip(), state), state.token
        later = state.pair.catalog.items.filter(update_number__gt=position)
        _unsettle(state, later.values_list("pk", flat=True).iterator())
        if not position:
            state.client = _new_client()
        _supersede(state)
        move(state, position, Reason.ROLLED_BACK)
        changes = {"token": [before, state.token]}
        revisions.record(job, job.name, Revision.Type.CHANGED, changes, entity="token")
    return state


def take_back(undone: Execution, undo: Execution) -> None:
    """For an undo, before it writes: every sync of the pair looks again at the undone items.

    Needs a transaction, and can be repeated.
    """
    items = undone.items_between().values_list("catalog_item", flat=True)
    for state in SyncState.objects.select_for_update().filter(pair=undone.pair_id):
        _unsettle(state, items.iterator())
        _supersede(state)
        history = Token.objects.filter(job=state.job_id)
        moved = history.filter(execution_id=undone.pk).last()
        if moved and not history.filter(execution_id=undo.pk).exists():
            if not moved.previous:
                # As before its first run, a mirror knows nothing of the target.
                state.computed_at = None
            move(state, min(moved.previous, state.position), Reason.UNDONE, undo.pk)


def _unsettle(state: SyncState, catalog_items: Iterable[int]) -> None:
    standings, base = Standings.unpack(state.standings), state.pair.catalog.base
    for pk in catalog_items:
        if 0 <= pk - base < len(standings.of) and standings.of[pk - base] != OUT:
            standings.of[pk - base] = DUE
    set_standings(state, standings)


def _supersede(state: SyncState, writer: int = 0) -> None:
    """End the job's held and interrupted executions, which can no longer go on."""
    state.version, state.writer = state.version + 1, writer
    state.save()
    outdated = Standings(version=-1).pack()
    others = Execution.objects.filter(job=state.job_id).exclude(pk=writer)
    others = others.exclude(selection__in=[b"", outdated])
    interrupted = Q(status__in=Execution.ACTIVE, background=False, runners=None)
    for execution in others.filter(Q(status=Execution.Status.HELD) | interrupted):
        error = f"Execution {writer} has taken its place." if writer else "The token was set back."
        execution.change(status=Execution.Status.ABORTED, error=error, finished_at=timezone.now())
    others.update(selection=outdated)


def _position_in(text: str, state: SyncState) -> int:
    if text.lower() in ("", "start"):
        return 0
    *head, number = text.split(":")
    if len(head) not in (0, 2) or not (number.isascii() and number.isdigit()) or len(number) > 18:
        raise Refused(f"{text!r} is not a token. Give `start`, or one like {state.token}.")
    if head and head[1] != state.pair.catalog.store_id:
        raise Refused(f"That token is of another source. This job's is {state.token}.")
    if int(number) > state.position:
        raise Refused(f"The token is at update {state.position}, and can only go back.")
    return int(number)


def _new_client() -> str:
    return f"c{secrets.randbelow(90_000) + 10_000}"
