"""Run the conformance checks on a connector's own system."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from itertools import count
from secrets import token_hex
from typing import Any

from django.db import transaction
from django.utils import timezone
from django_q.tasks import async_task

from connectors import variables
from connectors.adapter import Target
from connectors.conformance import CHECKS, Result, Status, Subject
from connectors.conformance.glimpse import MOST_ITEMS, glimpse_of
from connectors.errors import Refused, Retry, refusing
from connectors.item import HIDDEN
from connectors.locks import exclusive
from connectors.models import Connector, SelfTest
from connectors.text import escape, unescape

Report = Callable[[SelfTest], None]
_AFRESH: dict[str, Any] = {
    "started_at": None,
    "finished_at": None,
    "scope": "",
    "results": [],
    "error": "",
}


def run(connector: Connector, report: Report = lambda record: None) -> SelfTest:
    """`report` hears of the record once its scope is known, and after each check."""
    busy = f"A self-test of {connector.name!r} is running. Wait for it to end."
    with exclusive(f"selftest-{connector.pk}", patience=0, busy=busy):
        running = {"status": SelfTest.Status.RUNNING, "started_at": timezone.now(), "results": []}
        record = SelfTest.objects.update_or_create(_AFRESH | running, connector=connector)[0]
        try:
            with refusing(Retry, "Try again later."):
                _check(connector, record, report)
        except Refused as refusal:
            record.error = f"{escape(str(refusal))} {record.error}".strip()
            raise Refused(unescape(record.error)) from None
        except BaseException:
            record.error = f"It was cut short. {record.error}".strip()
            raise
        finally:
            failed = record.error or Status.FAILED in record.counts
            record.status = SelfTest.Status.FAILED if failed else SelfTest.Status.PASSED
            record.finished_at = timezone.now()
            record.save()
    return record


def queue(connector: Connector) -> SelfTest:
    """Leave it to the workers. One that is under way stands for this one too."""
    with suppress(Refused), exclusive(f"selftest-{connector.pk}", patience=0):
        queued = _AFRESH | {"status": SelfTest.Status.QUEUED}
        SelfTest.objects.update_or_create(queued, connector=connector)
        transaction.on_commit(lambda: async_task(f"{__name__}.run_queued", connector.pk))
    return SelfTest.objects.get_or_create(connector=connector)[0]


def run_queued(connector_id: int) -> None:
    waiting = Connector.objects.filter(pk=connector_id, selftest__status=SelfTest.Status.QUEUED)
    if connector := waiting.first():
        # The record has the reason.
        with suppress(Refused):
            run(connector)


def _check(connector: Connector, record: SelfTest, report: Report) -> None:
    with connector.open() as source:
        answer = source.check()
    settings = variables.expand(connector.settings | connector.secrets)
    with _subject(connector, settings, record) as subject:
        record.scope = escape(f"{answer.rstrip('.')}. {record.scope}")
        report(record)
        for check in CHECKS:
            if issubclass(subject.adapter, Target) or not check.writes:
                record.results.append(_shown(check.run(subject), connector, settings))
                record.save()
                report(record)


@contextmanager
def _subject(
    connector: Connector, settings: Mapping[str, Any], record: SelfTest
) -> Iterator[Subject]:
    kind = connector.adapter_class
    with kind(kind.Settings.read(settings)) as adapter:
        if connector.read_only or adapter.tag in connector.read_only_tags:
            why = "the connector is read-only"
        elif not isinstance(adapter, Target):
            why = "the adapter is only a source"
        elif not (samples := adapter.samples()):
            why = "the adapter has no scratch place"
        else:
            with _scratch(adapter, record) as own:
                record.scope = f"The checks write in the scratch folder {record.scratch}."
                yield Subject(kind, _stores_in(type(adapter), {**settings, **own}), samples)
            return
    record.scope = f"The checks only read, up to {MOST_ITEMS} items, since {why}."
    yield Subject(glimpse_of(kind, connector.open), lambda: nullcontext(settings))


@contextmanager
def _scratch(target: Target, record: SelfTest) -> Iterator[Mapping[str, Any]]:
    """Its name is stored first, so that the next self-test removes what a killed one left."""
    if record.scratch:
        target.remove_scratch(record.scratch)
    record.scratch = f"motion-selftest-{token_hex(6)}"
    record.save()
    try:
        try:
            own = target.make_scratch(record.scratch)
        except Refused as refusal:
            raise Refused(f"{refusal} A `read_only` connector is checked without one.") from None
        yield own
    finally:
        record.error = (
            f"The scratch folder {record.scratch} may be left in the connector's root. Remove it, "
            "or run the self-test again."
        )
        try:
            target.remove_scratch(record.scratch)
            record.scratch = record.error = ""
        except (Refused, Retry) as fault:
            record.error += f" {escape(str(fault))}"


def _stores_in(kind: type[Target], settings: Mapping[str, Any]) -> Callable[[], Any]:
    """Each check gets an empty folder of its own."""
    numbers = count(1)

    def store() -> Any:
        with kind(kind.Settings.read(settings)) as target:
            return nullcontext({**settings, **target.make_scratch(str(next(numbers)))})

    return store


def _shown(result: Result, connector: Connector, settings: Mapping[str, Any]) -> dict[str, str]:
    """A check that crashes may quote anything."""
    message = result.message
    for secret in filter(None, map(settings.get, connector.secrets)):
        message = message.replace(secret, HIDDEN)
    return {"check": result.check, "status": result.status.value, "message": escape(message)}
