from operator import itemgetter
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect

from audit.console.deletion import Deletion
from audit.console.forms import EditPage
from audit.console.pages import Action, Page
from audit.console.views import HistoryTab
from connectors import operations, selftest
from connectors.console.fields import as_typed, label_of
from connectors.console.forms import ConnectorForm
from connectors.models import Scan, SelfTest
from connectors.registry import adapter_class, adapter_names

_SCANS_SHOWN = 100


class ConnectorPage(Page):
    tabs = {
        "change": "Overview",
        "metadata": "Metadata",
        "catalog": "Catalog",
        "scans": "Scans",
        "selftest": "Self-test",
        "history": "History",
    }


class Overview(ConnectorPage):
    template_name = "connectors/overview.html"

    def context(self) -> dict[str, Any]:
        connector = self.object
        jobs = connector.source_jobs.all() | connector.target_jobs.all()
        return {
            "settings": [
                (label_of(name), as_typed(value)) for name, value in connector.settings.items()
            ],
            "secret_names": list(connector.secrets),
            "website": connector.website and as_typed(connector.website),
            "jobs": jobs,
        }


class Metadata(ConnectorPage):
    template_name = "connectors/metadata.html"


class Scans(ConnectorPage):
    template_name = "connectors/scans.html"

    def context(self) -> dict[str, Any]:
        scans = Scan.objects.filter(catalog__connector=self.object).select_related("catalog")
        latest = list(scans[:_SCANS_SHOWN])
        return {"scans": latest, "active": any(scan.is_active for scan in latest)}


class LastSelfTest(ConnectorPage):
    template_name = "connectors/selftest.html"

    def context(self) -> dict[str, Any]:
        record = SelfTest.objects.filter(connector=self.object).first()
        # Failures come first, and what was skipped last.
        results = sorted(record.results if record else (), key=itemgetter("status"))
        return {"record": record, "results": results}


class History(ConnectorPage, HistoryTab):
    frame = "connectors/connector.html"


class Edit(EditPage):
    template_name = "connectors/edit.html"
    title = "Edit"
    form_class = ConnectorForm

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        if "test" not in request.POST:
            return super().post(request)
        form = self.form(request.POST)
        if not form.is_valid():
            faults = (
                f"{form[name].label}: {errors[0]}" if name in form.fields else str(errors[0])
                for name, errors in form.errors.items()
            )
            return self.refused(next(faults))
        found = operations.inspect(
            form.serializer.candidate(form.serializer.validated_data), store=False
        )
        kind = {True: "good", False: "bad", None: "quiet"}[found["healthy"]]
        return self.render("console/notice.html", kind=kind, text=found["health"])


class Add(Edit):
    title = "New connector"
    permission = "add"

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        if "adapter" in request.GET:
            return super().get(request)
        adapters = {name: operations.purpose(adapter_class(name)) for name in adapter_names()}
        return self.render("connectors/choose.html", adapters=adapters)


class Refresh(Action):
    permission = "connectors.add_scan"

    def act(self) -> HttpResponseBase:
        operations.inspect(self.object)
        return self.succeed("Health and metadata are refreshed.", self.back())


class QueueScan(Action):
    permission = "connectors.add_scan"

    def act(self) -> HttpResponseBase:
        asked = self.request.POST
        operations.queue_scan(self.object, asked.get("tag", ""), full="full" in asked)
        return redirect(self.url("scans", self.object.pk))


class StartSelfTest(Action):
    def act(self) -> HttpResponseBase:
        selftest.queue(self.object)
        return redirect(self.url("selftest", self.object.pk))


class Copy(Action):
    permission = "add"

    def act(self) -> HttpResponseBase:
        copy = operations.copy(self.object)
        return self.succeed(
            f"Made {copy}, with the same settings and secrets.", self.url("edit", copy.pk)
        )


class Delete(Deletion):
    operation = staticmethod(operations.delete)

    def consequences(self) -> list[str]:
        operations.require_unused(self.object)
        return [
            f"The connector {self.object} is deleted, with its catalogs and links.",
            "Nothing changes in the system that it connects to, and the audit trail stays.",
        ]
