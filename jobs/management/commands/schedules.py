from typing import Any

from django.core.management.base import CommandParser

from audit.commands import MotionCommand, named
from audit.errors import Refused
from jobs.models import Cluster, Job
from jobs.scheduling import listing, operations


class Command(MotionCommand):
    help = "List the schedules with their next runs, or pause or resume one."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", nargs="?", choices=["list", "pause", "resume"])
        parser.add_argument("job", nargs="?", metavar="JOB")
        parser.add_argument("--reason", default="", help="why it is paused")
        parser.add_argument("--json", action="store_true", help="print a JSON list")

    def handle(self, *, action: str | None, job: str | None, **options: Any) -> None:
        if job is not None:
            standings = [self._act(action, named(Job, job), options["reason"])]
        elif action in ("pause", "resume"):
            raise Refused(f"Name the job: motion schedules {action} JOB.")
        else:
            standings = listing.standings()
        if options["json"]:
            self.print_json(listing.StandingSerializer(standings, many=True).data)
        else:
            for standing in standings:
                self._show(standing)
        if not standings:
            self.remark("No job has a schedule.")
        elif any(each.next_runs for each in standings) and not Cluster.objects.alive().exists():
            self.remark(listing.NO_WORKERS)

    def _act(self, action: str | None, job: Job, reason: str) -> listing.Standing:
        operations.require_schedule(job)
        if action == "resume":
            operations.resume(job)
        elif action == "pause" and not operations.pause(job, reason):
            self.remark("It was paused already.")
        return listing.standing(job)

    def _show(self, standing: listing.Standing) -> None:
        schedule = standing.job.schedule
        line = schedule.get("cron") or schedule.get("pattern")
        self.say(f"{standing.job}: {line} ({schedule.get('timezone', 'UTC')}), {standing.state}")
        if hours := schedule.get("hours"):
            self.say(f"  Hours: {'; '.join(hours)}")
        for position, each in enumerate(standing.chain):
            label, status = "" if position else "Last:", each.status.replace("_", " ")
            self.say(f"  {label:7}execution {each.pk} ({each.name}) {status}")
        for position, run in enumerate(standing.next_runs):
            self.say(f"  {'' if position else 'Next:':7}{run:%a %Y-%m-%d %H:%M %Z}")
        for remark in standing.remarks:
            self.say(f"  {remark}")
