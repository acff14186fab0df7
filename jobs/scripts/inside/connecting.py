"""The connectors of error handlers and job scripts. Each opens when it is first used."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from connectors.errors import Away, ItemError, Refused
from connectors.item import Attachment, Item
from connectors.writing import Transfer
from jobs.scripts.ends import End
from jobs.scripts.inside import items
from jobs.scripts.inside.attachments import as_file
from jobs.scripts.inside.bodies import Document
from jobs.scripts.inside.output import logger
from jobs.scripts.inside.parent import parent
from jobs.scripts.inside.records import Record
from jobs.scripts.inside.scope import Misuse

if TYPE_CHECKING:
    from connectors.adapter import Adapter, Target


@contextmanager
def _reporting_outages() -> Iterator[None]:
    """Motion hears of one even if the script catches it, so that no item takes the blame."""
    try:
        yield
    except Exception as error:
        if isinstance(error, Away):
            parent.ask("away", str(error))
        elif getattr(error, "connection_invalidated", False):
            parent.ask("away", "A script lost its connection to the database.")
        raise


def _chunks(attachment: Attachment) -> Iterator[bytes]:
    with _reporting_outages():
        yield from attachment.chunks()


@contextmanager
def connected(**ends: End) -> Iterator[dict[str, "Connector"]]:
    """SQL is committed if the block ends well, and else rolled back."""
    with _reporting_outages(), ExitStack() as stack:
        connectors = {label: Connector(label, end, stack) for label, end in ends.items()}
        yield connectors
        for connector in connectors.values():
            connector._commit_sql()


class Found(Record):
    def __repr__(self) -> str:
        return f"<{self.type_name} {self.system_id}>"


class Connector(Record):
    def __init__(self, label: str, end: End, stack: ExitStack) -> None:
        facts = {"name": end.name, "tag_name": end.tag, "read_only": end.read_only}
        super().__init__(label, **facts, _end=end, _stack=stack)

    @_reporting_outages()
    def find(self, id: str) -> Found | None:
        """The item without body and attachments, or None if it is not there."""
        item = self._find(id)
        return self._shown(item) if item else None

    @_reporting_outages()
    def read(self, what: str | Record) -> Found | None:
        """The same with `data` and `attachments`."""
        own = isinstance(what, items.Offered) and self._label != "target_connector"
        if not (item := items.as_scanned(what) if own else self._find(what)):  # type: ignore[arg-type]
            return None
        [full] = self._adapter.read([item])
        if isinstance(full, ItemError):
            raise full
        attachments = {each.name: as_file(partial(_chunks, each)) for each in full.attachments}
        return self._shown(full, data=Document(full.body).data, attachments=attachments)

    @_reporting_outages()
    def delete(self, what: str | Record) -> bool:
        """Delete an item for good. False if it was not there."""
        if self._end.read_only and not self._end.trial:
            raise Misuse(f"Connector {self.name!r} is read-only, so a script cannot delete there.")
        if self._target.capabilities.snapshots:
            raise Misuse(f"Connector {self.name!r} holds snapshots, which are never changed.")
        # The adapter has a connection of its own, which would wait for the script's locks.
        self._commit_sql()
        if not (item := self._find(what)):
            return False
        if self._end.trial:
            logger.info("A real run would delete %s from %s.", item.id, self.name)
            return True
        try:
            [fault] = self._target.delete([item])
            if fault := fault or self._target.commit().get(item.id):
                raise fault
        finally:
            self._target.rollback()
        logger.warning("Deleted %s from %s.", item.id, self.name)
        return True

    @cached_property
    @_reporting_outages()
    def datasource(self) -> Any:
        if self._end.sensitive:
            raise Misuse("SQL could show sensitive attributes, so this try-out has no datasource.")
        adapter = self._adapter
        if adapter.relays:
            raise Misuse(
                f"Connector {self.name!r} is remote, so only a job script that runs there has its "
                "datasource. Here, use find, read and delete."
            )
        try:
            return self._stack.enter_context(adapter.datasource(self._end.read_only))
        except Away:
            raise
        except Refused as refusal:
            raise Misuse(f"Connector {self.name!r} has no datasource. {refusal}") from None

    def _commit_sql(self) -> None:
        if "datasource" in vars(self) and not self.datasource.closed:
            self.datasource.commit()

    def _find(self, what: str | Record) -> Item | None:
        id = what.system_id if isinstance(what, Record) else what
        if not isinstance(id, str):
            raise Misuse(f"An item's id is text, not {type(id).__name__}.")
        found = self._target.find([id]).get(id)
        if isinstance(found, ItemError):
            raise found
        return found

    def _shown(self, item: Item, **more: Any) -> Found:
        for sensitive in self._end.sensitive:
            item = sensitive.hide(item)
        fields = {name: getattr(item, field) for name, field in items.FIELDS.items()}
        fields |= {"attributes": item.attributes, "references": tuple(item.references)}
        names = frozenset(each.name for each in item.attachments)
        return Found("The item", **fields, tag_name=self.tag_name, attachment_names=names, **more)

    @cached_property
    def _adapter(self) -> "Adapter":
        return self._open(self._end.transfer)

    @cached_property
    def _target(self) -> "Target":
        adapter = self._adapter
        from connectors.adapter import Target

        if not (isinstance(adapter, Target) and (adapter.transfer or adapter.traits().finds_ids)):
            raise Misuse(f"Connector {self.name!r} cannot look up ids. Use read(item).")
        if adapter.transfer or adapter.capabilities.snapshots:
            return adapter
        # A source is opened as the target of its own items. Under a shared mark, other jobs'
        # scripts would take it for a predecessor, and end its session.
        id, now = uuid.uuid4().hex, datetime.now(UTC)
        return self._open(Transfer(id, now, adapter.describe(), adapter.store(), mark=id[:8]))

    def _open(self, transfer: Transfer | None) -> Any:
        if not self._end.adapter:
            raise Misuse("This try-out has no target. Name one.")
        from django.conf import settings

        # Settings are Django forms. Motion's own settings and database stay out of this process.
        if not settings.configured:
            settings.configure(USE_I18N=False, SECRET_KEY=uuid.uuid4().hex)
        from connectors.registry import adapter_class

        end = self._end
        kind = adapter_class(end.adapter)
        cleaned = kind.Settings.read(end.settings), end.tag, kind.Options.read(end.options)
        return self._stack.enter_context(kind(*cleaned, transfer))
