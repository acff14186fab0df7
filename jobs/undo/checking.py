"""What stands in the way of an undo, and of an execution that has been undone."""

from connectors import values
from connectors.adapter import Target
from connectors.description import Store
from connectors.errors import Refused, Retry, Stop, refusing
from connectors.text import unescape
from jobs.models import Execution, JobItem, Journal
from jobs.restored.doubts import predates_restore
from jobs.run import binding
from jobs.run.context import open_target, require_writable, transfer_for


def is_undone(execution: Execution) -> bool:
    """From the moment that its undo is launched."""
    return Journal.objects.filter(execution=execution.pk, undone=True).exists()


def require_not_undone(execution: Execution) -> None:
    if is_undone(execution):
        raise Refused(f"Execution {execution.pk} has been undone. Run its job again.")


def undone_by(undo: Execution) -> Execution:
    if undo.undoes is None:
        raise Refused("The execution that it undoes has been deleted, and its originals with it.")
    return undo.undoes


@refusing(Retry, "Try again later.")
def check(undo: Execution) -> None:
    """Refuse an undo, which may be unsaved, that could not run. It does not need the source."""
    assert undo.target is not None
    require_writable(undo.target, undo.spec.target_tag)
    with open_target(undo.target, undo.target_pin, undo.spec, transfer_for(undo)) as target:
        target.check()
        require_same_store(undo, target)


def require_same_store(undo: Execution, target: Target) -> None:
    undone, store = undone_by(undo), target.store()
    if undone.predates_reset:
        raise Refused(f"The links were reset after execution {undone.pk}, so it cannot be undone.")
    deleted = undone.actions.get(JobItem.Action.DELETE)
    if deleted and target.capabilities.only_offers and predates_restore(undone):
        raise Refused(
            f"Execution {undone.pk} comes from a backup, and what it deleted may have been brought "
            "back since, under new ids. An undo could not tell, and would make second copies."
        )
    if pair := undo.pair:
        source = Store(unescape(pair.source_location), pair.source_instance)
        binding.check_target(pair, undo.spec, store)
        binding.check(pair, undo.spec, source, store, target)
        return
    # It deleted from its source.
    before = Store(**values.loads(undo.encoded_source)[1])
    if (before.location, before.instance) != (store.location, store.instance):
        raise Stop(
            f"{store.location} is not the store that execution {undone.pk} deleted from. "
            f"Point the connector at {before.location} again, or mount that."
        )
