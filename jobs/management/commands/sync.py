from argparse import ArgumentParser
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone
from rest_framework.serializers import Serializer

from audit import outputs
from audit.commands import named
from audit.errors import Refused
from audit.yaml_documents import read_bytes
from jobs.management.authoring import CommandGroup, add_export
from jobs.management.base import ExecutionCommand, table_lines
from jobs.models import Job
from jobs.sync import batches, operations, serializers, status, tokens


class Command(CommandGroup, ExecutionCommand):
    help = "Show how syncs stand, and manage their tokens, batches and state."

    def add_arguments(self, parser: CommandParser) -> None:
        CommandGroup.add_arguments(self, parser)
        shows = self._listing("status", "")
        shows.add_argument("name", metavar="JOB", nargs="?")
        shows.add_argument("--no-scan", action="store_true", help="use the catalogs as they are")
        self._listing("batches").add_argument("--last", type=_count, default=50, metavar="N")
        self._listing("tokens")
        self._listing("orphans")
        self.action("roll-back", "JOB").add_argument("to", metavar="TOKEN", help="or `start`")
        deletes = self.action("delete-batches", "JOB")
        deletes.add_argument("--older-than", type=_count, metavar="DAYS", required=True)
        add_export(self.action("download", "JOB"))
        uploads = self.action("upload", "JOB")
        uploads.add_argument("file", type=Path)
        for each in (uploads, self.action("adopt", "JOB")):
            ExecutionCommand.add_arguments(self, each)  # type: ignore[arg-type]

    def _listing(self, name: str, subject: str = "JOB") -> ArgumentParser:
        parser = self.action(name, subject)
        parser.add_argument("--json", action="store_true", help="print a JSON list")
        return parser

    def do_status(self, *, name: str | None, no_scan: bool, json: bool, **options: Any) -> None:
        """Scan the sources, and show how far each sync is behind."""
        jobs = [_sync(name)] if name else list(Job.objects.filter(type=Job.Type.SYNC))
        for refusal in () if no_scan else operations.scan_sources(jobs):
            self.remark(refusal)
        self._list(serializers.SyncStatusSerializer, map(status.status_of, jobs), json)

    def do_batches(self, *, name: str, last: int, json: bool, **options: Any) -> None:
        """List its latest batches."""
        latest = batches.batches().filter(execution__job=_sync(name))[:last]
        self._list(serializers.BatchSerializer, latest, json)

    def do_tokens(self, *, name: str, json: bool, **options: Any) -> None:
        """List its token's history, the present one first."""
        self._list(serializers.TokenSerializer, _sync(name).tokens.all(), json)

    def do_orphans(self, *, name: str, json: bool, **options: Any) -> None:
        """List the target's items that stay only because others refer to them."""
        self._list(serializers.OrphanSerializer, named(Job, name).orphans.all(), json)

    def do_roll_back(self, *, name: str, to: str, **options: Any) -> None:
        """Have the next run look again at all that has changed since an earlier token."""
        self.say(tokens.roll_back(_sync(name), to).token)

    def do_delete_batches(self, *, name: str, older_than: int, **options: Any) -> None:
        """Delete its old executions with their batches. They can then no longer be undone."""
        number = batches.delete_before(_sync(name), timezone.now() - timedelta(older_than))
        self.say(f"Executions deleted: {number}.")

    def do_download(
        self, *, name: str, output: str | None, overwrite: bool, **options: Any
    ) -> None:
        """Give the source's state. Do this just before the dump that seeds the target."""
        state = operations.download_state(_sync(name))
        self.put(state.removesuffix("\n") + "\n", output, overwrite, outputs.PRIVATE)

    def do_upload(self, *, name: str, file: Path, queue: bool, json: bool, **options: Any) -> None:
        """Take the target for a copy of the source at a downloaded state."""
        self.finish(operations.adopt(_sync(name), read_bytes(file), background=queue), json=json)

    def do_adopt(self, *, name: str, queue: bool, json: bool, **options: Any) -> None:
        """Compare both sides in full, and link what matches."""
        self.finish(operations.adopt(_sync(name), background=queue), json=json)

    def _list(self, kind: type[Serializer], rows: Iterable[Any], json: bool) -> None:
        serializer = kind()
        records = map(serializer.to_representation, rows)
        if json:
            self.print_json(list(records))
        else:
            header = [name.replace("_", " ") for name in map(str, serializer.fields)]
            for line in table_lines(header, (record.values() for record in records)):
                self.say(line)


def _sync(name: str) -> Job:
    job = named(Job, name)
    operations.require_sync(job)
    return job


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 6):
        raise Refused(f"{text!r} is not a number from 0 to 99999.")
    return int(text)
