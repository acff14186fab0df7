from typing import Any

from django.core.management.base import CommandParser

from audit import outputs
from audit.commands import MotionCommand, named
from audit.errors import Refused
from jobs.linking import files
from jobs.linking.redirects import RedirectMap
from jobs.models import Job


class Command(MotionCommand):
    help = "Map the old site's URLs to the new one's, as CSV or as rules for nginx or Apache."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("job", metavar="JOB")
        parser.add_argument("--format", choices=files.FORMATS, help="by default csv")
        outputs.add_output(parser)
        parser.add_argument(
            "--root", default="", metavar="URL", help="where the new site will be, if it moves"
        )
        parser.add_argument("--private", action="store_true", help="drafts and private items too")
        parser.add_argument(
            "--old-ids", action="store_true", help="on a domain that is taken over, ?p=14 too"
        )

    def handle(self, *, job: str, format: str | None, output: str | None, **options: Any) -> None:
        if not (format or outputs.is_standard(output) or str(output).lower().endswith(".csv")):
            raise Refused(f"Say what {output} is to hold: --format csv, nginx or apache.")
        chosen = {name: options[name] for name in ("root", "private", "old_ids")}
        # Apache reads a .htaccess as its own user, and shuts the site if it cannot.
        permissions = outputs.USUAL if format in files.FOR_SERVERS else outputs.PRIVATE
        with (
            RedirectMap(named(Job, job), **chosen) as redirects,
            outputs.opened(output, overwrite=True, permissions=permissions) as file,
        ):
            file.writelines(line.encode() for line in files.lines(redirects, format or "csv"))
            file.flush()
            for remark in redirects.remarks():
                self.remark(remark)
