from django.http import HttpResponseBase

from audit.console.pages import Confirmation
from jobs.pruning import choosing, operations


class Prune(Confirmation):
    title = "Prune"
    permission = "delete"

    def consequences(self) -> list[str]:
        days = operations.days_to_keep()
        return [
            f"Once a day, Motion deletes executions after {days} days, syncs that found nothing "
            "to do after one day, and originals once they have expired. This does it now.",
            f"Executions that are old enough: {choosing.old_executions(days).count():,}.",
            "Each job's latest stay, and so do those that an undo or an unsettled item needs. "
            "Links and the audit trail stay too.",
        ]

    def act(self) -> HttpResponseBase:
        return self.succeed(f"Executions deleted: {operations.prune().executions}.", self.back())

    def back(self) -> str:
        return self.url("changelist")
