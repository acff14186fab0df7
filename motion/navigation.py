from typing import Any

from django.http import HttpRequest
from django.urls import reverse

# Title, icon, page, permission, and where its pages' paths start below the console's.
_ENTRIES = [
    (
        "Connectors",
        "cable",
        "connectors_connector_changelist",
        "connectors.view_connector",
        ("connectors/c",),
    ),
    (
        "Navigators",
        "account_tree",
        "connectors_navigator_changelist",
        "connectors.view_navigator",
        ("connectors/n",),
    ),
    (
        "Rules",
        "rule",
        "jobs_ruleset_changelist",
        "jobs.view_ruleset",
        ("jobs/ruleset/", "jobs/mappinglist/", "jobs/objecttype/"),
    ),
    ("Scripts", "code", "jobs_script_changelist", "jobs.view_script", ("jobs/script/",)),
    ("Jobs", "assignment", "jobs_job_changelist", "jobs.view_job", ("jobs/job/",)),
    (
        "Executions",
        "play_circle",
        "jobs_execution_changelist",
        "jobs.view_execution",
        ("jobs/e", "jobs/jobitem"),
    ),
    ("Syncs", "sync", "jobs_job_syncs", "jobs.view_job", ("jobs/job/syncs/",)),
    ("Schedules", "schedule", "jobs_job_schedules", "jobs.view_job", ("jobs/job/schedules/",)),
    ("Audit", "history", "audit_itemrecord_changelist", "audit.view_itemrecord", ("audit/",)),
    ("Users", "group", "auth_user_changelist", "auth.view_user", ("auth/",)),
]


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    home = reverse("admin:index")
    here = request.path.removeprefix(home)
    # Some pages lie below another entry's, so the longest start counts.
    starts = (path for *_, paths in _ENTRIES for path in paths if here.startswith(path))
    start = max(starts, key=len, default="")
    entries = [{"title": "Dashboard", "icon": "dashboard", "link": home, "active": not here}]
    entries += [
        {
            "title": title,
            "icon": icon,
            "link": reverse(f"admin:{page}"),
            "active": start in paths,
        }
        for title, icon, page, permission, paths in _ENTRIES
        if request.user.has_perm(permission)
    ]
    entries.append({"title": "API", "icon": "api", "link": "/api/docs/", "active": False})
    return [{"items": entries}]
