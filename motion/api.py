"""The URLs of the REST API, its schema and its docs page."""

from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.urls import include, path
from drf_spectacular.renderers import OpenApiJsonRenderer2
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework import routers
from rest_framework.exceptions import NotAuthenticated, NotFound
from rest_framework.request import Request
from rest_framework.views import APIView

from audit.api import views as audit
from audit.api.access import HasAnyRole
from connectors.api import views as connectors
from jobs.api import (
    batches,
    executions,
    items,
    jobs,
    proof,
    reports,
    rules,
    schedules,
    scripts,
    status,
    syncs,
)
from motion.recipes.api import RecipeViewSet


class RootView(routers.APIRootView):
    permission_classes = [HasAnyRole]


class UnknownView(APIView):
    """So that a script gets JSON for a wrong URL too."""

    permission_classes = [HasAnyRole]
    schema = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        raise NotFound("No such URL. /api/docs/ lists them all.")


class SchemaView(SpectacularAPIView):
    renderer_classes = [OpenApiJsonRenderer2]
    api_version = "v1"


class DocsView(SpectacularSwaggerSplitView):
    url_name = "api:schema"

    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, NotAuthenticated):
            return redirect_to_login(self.request.path)
        return super().handle_exception(exc)


class Router(routers.DefaultRouter):
    APIRootView = RootView
    include_format_suffixes = False


router = Router(use_regex_path=False)
router.register("adapters", connectors.AdapterViewSet, "adapter")
router.register("connectors", connectors.ConnectorViewSet)
router.register("connectors/<int:connector_id>/scans", connectors.ScanViewSet)
router.register("connectors/<int:connector_id>/items", connectors.CatalogItemViewSet)
router.register("navigators", connectors.NavigatorViewSet)
router.register("rule-sets", rules.RuleSetViewSet)
router.register("mapping-lists", rules.MappingListViewSet)
router.register("object-types", rules.ObjectTypeViewSet)
router.register("functions", rules.FunctionViewSet, "function")
router.register("scripts", scripts.ScriptViewSet)
router.register("recipes", RecipeViewSet, "recipe")
router.register("jobs", jobs.JobViewSet)
router.register("jobs/<int:job_id>/revisions", jobs.JobRevisionViewSet, "job-revision")
router.register("jobs/<int:job_id>/orphans", syncs.OrphanViewSet)
router.register("syncs", syncs.SyncViewSet, "sync")
router.register("syncs/<int:job_id>/tokens", syncs.TokenViewSet)
router.register("batches", batches.BatchViewSet, "batch")
router.register("batches/<int:batch_id>/items", batches.BatchItemViewSet, "batch-item")
router.register("schedules", schedules.ScheduleViewSet, "schedule")
router.register("deliveries", reports.DeliveryViewSet)
router.register("executions", executions.ExecutionViewSet)
router.register("executions/<int:execution_id>/items", items.JobItemViewSet)
router.register("executions/<int:execution_id>/findings", proof.FindingViewSet)
router.register("audit", audit.RevisionViewSet)
router.register("audit/items", audit.ItemRecordViewSet)
router.register("users", audit.UserViewSet)

app_name = "api"
urlpatterns = [
    path("v1/", include(router.urls)),
    path("v1/status/", status.StatusView.as_view({"get": "retrieve"}), name="status"),
    path("v1/<path:unknown>/", UnknownView.as_view()),
    path("schema/", SchemaView.as_view(), name="schema"),
    path("docs/", DocsView.as_view(), name="docs"),
]
