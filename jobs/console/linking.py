"""The links that are not resolved, for a job or an execution, and a job's redirect map."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponseBase

from audit.console.pages import Page
from audit.console.paging import ROWS_A_PAGE, window_among
from audit.errors import Refused
from jobs.console.executions import ExecutionPage
from jobs.console.jobs import JobPage
from jobs.linking import files
from jobs.linking.redirects import RedirectMap
from jobs.linking.report import Report


class LinksPage(Page):
    template_name = "jobs/linking/links.html"
    frame: str
    report_of: Callable[..., Report]

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        context = self.context() | {"frame": self.frame}
        try:
            report = self.report_of(self.object, request.GET.getlist("reason"))
            if "export" in request.GET:
                return report.download(str(self.object), request.GET["export"])
        except Refused as refusal:
            return self.render(fault=str(refusal), **context)
        page = window_among(len(report), request.GET)
        lines = list(islice(report, page.skipped, page.end))
        return self.render(totals=report.totals, page=page, lines=lines, **context)


class JobLinks(JobPage, LinksPage):
    frame = "jobs/job.html"
    report_of = Report.of_job


class ExecutionLinks(ExecutionPage, LinksPage):
    frame = "jobs/execution.html"
    report_of = Report.of_execution


class RedirectForm(forms.Form):
    format = forms.ChoiceField(choices=files.FORMATS.items())
    root = forms.CharField(
        required=False,
        label="The new site's final address",
        help_text="Fill this in if it is to take over the old domain, or to move again. By "
        "default the rules lead to where it is now.",
        widget=forms.URLInput({"placeholder": "https://example.com/"}),
    )
    private = forms.BooleanField(
        required=False,
        label="Drafts and private items too",
        help_text="A visitor can then find out their URLs.",
    )
    old_ids = forms.BooleanField(
        required=False,
        label="On a domain that is taken over, /?p=14 means the old site's item",
        help_text="The new site's own short links with those numbers then lead astray.",
    )


class Redirects(JobPage):
    template_name = "jobs/linking/redirects.html"

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        form = RedirectForm(request.GET or None, label_suffix="")
        context = self.context() | {"form": form}
        if not form.is_valid():
            return self.render(**context)
        format = form.cleaned_data.pop("format")
        try:
            redirects = RedirectMap(self.object, **form.cleaned_data)
        except Refused as refusal:
            return self.render(fault=str(refusal), **context)
        if "download" in request.GET:
            return files.download(redirects, format)
        with redirects:
            lines = list(islice(files.lines(redirects, format), ROWS_A_PAGE + 1))
            start = "".join(lines[:ROWS_A_PAGE]) + "…" * (len(lines) > ROWS_A_PAGE)
            return self.render(remarks=redirects.remarks(), start=start, **context)
