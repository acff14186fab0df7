from django.conf import settings
from django.http import HttpResponseBase

from audit.console.pages import Confirmation
from jobs.pruning import operations


class Prune(Confirmation):
    title = "Prune"
    permission = "delete"

    def consequences(self) -> list[str]:
        return [
            f"Once a day, Motion deletes the executions that are over {settings.MOTION_KEEP_DAYS} "
            "days old and that nothing needs. Links and the audit trail stay. These would go now:",
            *operations.plan().lines(),
        ]

    def act(self) -> HttpResponseBase:
        return self.succeed(f"Executions deleted: {operations.prune().executions}.", self.back())

    def back(self) -> str:
        return self.url("changelist")
