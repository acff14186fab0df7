from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpRequest

from audit.console.pages import Crumb
from connectors.models import Connector
from jobs import progress
from jobs.models import Cluster, Execution, Job, ScheduleState
from motion.recipes.recipe import recipes


def dashboard(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    if not request.user.has_perm("jobs.view_execution"):
        raise PermissionDenied
    request.crumbs = [Crumb("Dashboard")]  # type: ignore[attr-defined]
    days = progress.throughput()
    connectors = list(Connector.objects.defer("metadata"))
    active = Execution.objects.filter(status__in=Execution.ACTIVE).select_related("job")
    stalled = ScheduleState.objects.filter(Q(refused=True) | Q(paused_at__isnull=False))
    return context | {
        "title": "Dashboard",
        "connectors": connectors,
        "unhealthy": [connector for connector in connectors if connector.healthy is False],
        "recipes": recipes().values(),
        "first_job": Job.objects.first(),
        "has_run": Execution.objects.exists(),
        "active": [(each, progress.done_in(each, "")) for each in active.order_by("requested_at")],
        "attention": progress.needing_attention().select_related("job"),
        "schedules": stalled.exclude(job__schedule={}).select_related("job"),
        "clusters": Cluster.objects.alive(),
        "days": days,
        "busiest": max(day.items for day in days),
        "items": sum(day.items for day in days),
        "bytes": sum(day.bytes for day in days),
    }
