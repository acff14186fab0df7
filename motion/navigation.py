from typing import Any

from django.http import HttpRequest
from django.urls import reverse

# Title, icon, page, permission, and where its pages' paths start below the console's.
_ENTRIES = [
    ("Connectors", "cable", "connectors_connector", "connectors.view_connector", ("connectors/c",)),
    (
        "Navigators",
        "account_tree",
        "connectors_navigator",
        "connectors.view_navigator",
        ("connectors/n",),
    ),
    (
        "Rules",
        "rule",
        "jobs_ruleset",
        "jobs.view_ruleset",
        ("jobs/ruleset/", "jobs/mappinglist/", "jobs/objecttype/"),
    ),
    ("Scripts", "code", "jobs_script", "jobs.view_script", ("jobs/script/",)),
    ("Jobs", "assignment", "jobs_job", "jobs.view_job", ("jobs/job/",)),
    (
        "Executions",
        "play_circle",
        "jobs_execution",
        "jobs.view_execution",
        ("jobs/e", "jobs/jobitem"),
    ),
    ("Audit", "history", "audit_itemrecord", "audit.view_itemrecord", ("audit/",)),
    ("Users", "group", "auth_user", "auth.view_user", ("auth/",)),
]


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    home = reverse("admin:index")
    here = request.path.removeprefix(home)
    entries = [{"title": "Dashboard", "icon": "dashboard", "link": home, "active": not here}]
    entries += [
        {
            "title": title,
            "icon": icon,
            "link": reverse(f"admin:{page}_changelist"),
            "active": here.startswith(paths),
        }
        for title, icon, page, permission, paths in _ENTRIES
        if request.user.has_perm(permission)
    ]
    entries.append({"title": "API", "icon": "api", "link": "/api/docs/", "active": False})
    return [{"items": entries}]
