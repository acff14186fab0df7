from importlib import import_module

from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from motion.monitoring.views import MetricsView

# Not `admin.autodiscover`: django-q2's pages would let their user run any Python function.
for app in ("audit", "connectors", "jobs", "motion"):
    import_module(f"{app}.admin")

to_console = RedirectView.as_view(pattern_name="admin:index")

handler400 = "audit.request_size.bad_request"
urlpatterns = [
    path("", to_console),
    path("api/", include("motion.api")),
    path("metrics", MetricsView.as_view(), name="metrics"),
    # The index of each app would only repeat the side bar.
    re_path(r"^admin/(?:audit|auth|connectors|jobs)/$", to_console),
    path("admin/", admin.site.urls),
]
