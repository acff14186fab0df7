from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from audit.console.deletion import Deletion
from audit.console.forms import EditPage
from audit.console.pages import Page
from audit.console.views import HistoryTab
from connectors import browsing, operations
from connectors.console.fields import id_as_line
from connectors.console.forms import NavigatorForm
from connectors.errors import Refused
from connectors.models import Connector, Navigator
from connectors.text import unescape


class NavigatorPage(Page):
    tabs = {"change": "Browse", "history": "History"}


class Browse(NavigatorPage):
    template_name = "connectors/browse.html"

    def context(self) -> dict[str, Any]:
        connectors = list(Connector.objects.all())
        asked = self.request.GET.get("source")
        chosen = next((each for each in connectors if str(each.pk) == asked), None)
        return {"connectors": connectors, "chosen": chosen}


class History(NavigatorPage, HistoryTab):
    frame = "connectors/navigator.html"


class Edit(EditPage):
    template_name = "connectors/navigator_edit.html"
    title = "Edit"
    form_class = NavigatorForm


class Add(Edit):
    title = "New navigator"
    permission = "add"


class Delete(Deletion):
    operation = staticmethod(Navigator.delete)

    def consequences(self) -> list[str]:
        return [f"The navigator {self.object} is deleted. Jobs keep the items picked in it."]


class TreeQuery(forms.Form):
    navigator = forms.ModelChoiceField(
        Navigator.objects.all(), error_messages={"required": "Choose a navigator."}
    )
    source = forms.ModelChoiceField(
        Connector.objects.all(), error_messages={"required": "Choose a source first."}
    )
    source_tag = forms.CharField(required=False, max_length=200)
    parent = forms.IntegerField(required=False)
    offset = forms.IntegerField(required=False, min_value=0, max_value=2**32)
    pick = forms.BooleanField(required=False)


class Tree(Page):
    """A part of a tree, for htmx: its top, or a page of a node's children."""

    def asked(self) -> dict[str, Any]:
        query = TreeQuery(self.request.GET)
        for errors in query.errors.values():
            raise Refused(errors[0])
        return query.cleaned_data

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        asked = self.asked()
        connector, tag, offset = asked["source"], asked["source_tag"], asked["offset"] or 0
        catalog = connector.catalogs.filter(tag=connector.tag_or_default(tag)).first()
        scan = catalog and catalog.scans.first()
        context = {"catalog": catalog, "scan": scan, "pick": asked["pick"]}
        if catalog and catalog.scanned_at and (asked["parent"] or offset or not scan.is_active):
            tree = browsing.Tree(asked["navigator"], catalog)
            if asked["parent"]:
                parent = get_object_or_404(catalog.all_items(), pk=asked["parent"])
                branch = tree.children(parent, offset)
            else:
                branch = tree.roots(offset)
            context["branch"] = branch
            context["nodes"] = [(*n, id_as_line(unescape(n.item.systemid))) for n in branch.nodes]
        template = "branch" if asked["parent"] or offset else "tree"
        return self.render(f"connectors/{template}.html", **context)


class ScanForTree(Tree):
    http_method_names = ["post"]
    permission = "connectors.add_scan"

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        asked = self.asked()
        operations.queue_scan(asked["source"], asked["source_tag"])
        return self.get(request)
