"""A job's links that are not resolved, and its redirect map."""

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api.base import Resource
from jobs.linking import files
from jobs.linking.redirects import RedirectMap
from jobs.linking.report import EXPORTS, Report
from jobs.run.unresolved import Reason


class LinkQuerySerializer(serializers.Serializer):
    reason = serializers.ListField(child=serializers.ChoiceField(Reason.values), default=list)
    export = serializers.ChoiceField(EXPORTS, required=False, help_text="All lines, as a file.")


class UnresolvedLinkSerializer(serializers.Serializer):
    id = serializers.CharField(help_text="Of the item that holds the link, at the source.")
    name = serializers.CharField()
    type = serializers.CharField()
    target_id = serializers.CharField()
    where = serializers.CharField(help_text="An attribute, or a reference type.")
    link = serializers.CharField(help_text="As the source has it.")
    to = serializers.CharField(help_text="The source's item that it names. Empty for none.")
    reason = serializers.CharField()
    why = serializers.CharField()
    remedy = serializers.CharField()


class LinkTotalSerializer(serializers.Serializer):
    reason = serializers.CharField()
    links = serializers.IntegerField()
    why = serializers.CharField()
    remedy = serializers.CharField()


class RedirectQuerySerializer(serializers.Serializer):
    format = serializers.ChoiceField(list(files.FORMATS), default="csv")
    root = serializers.CharField(default="", help_text="Where the new site will be, if it moves.")  # type: ignore[assignment]
    private = serializers.BooleanField(default=False, help_text="Drafts and private items too.")
    old_ids = serializers.BooleanField(
        default=False, help_text="On a domain that is taken over, `?p=14` too."
    )


class Linking(Resource):
    permissions = dict.fromkeys(("links", "link_totals", "redirects"), "jobs.view_link")

    @extend_schema(parameters=[LinkQuerySerializer], responses=UnresolvedLinkSerializer(many=True))
    @action(detail=True, filter_backends=[])
    def links(self, request: Request, pk: int) -> HttpResponseBase:
        """The links that are not resolved. A page has all those of `page_size` items."""
        job, query = self.get_object(), self.read_query(LinkQuerySerializer)
        report = Report.of_job(job, query["reason"])
        if format := query.get("export"):
            return report.download(job.name, format)
        lines = report.lines_of(self.paginate_queryset(report.links) or [])
        return self.get_paginated_response([line._asdict() for line in lines])

    @extend_schema(responses=LinkTotalSerializer(many=True))
    @action(detail=True, url_path="links/totals", filter_backends=[], pagination_class=None)
    def link_totals(self, request: Request, pk: int) -> Response:
        """How many links are not resolved, by reason."""
        return self.reply_all(LinkTotalSerializer, Report.of_job(self.get_object()).totals)

    @extend_schema(
        parameters=[RedirectQuerySerializer],
        responses={(200, kind): OpenApiTypes.STR for kind in ("text/csv", "text/plain")},
    )
    @action(detail=True)
    def redirects(self, request: Request, pk: int) -> HttpResponseBase:
        """The map from old URLs to new ones, as a file. It reads the target before it answers."""
        job, query = self.get_object(), self.read_query(RedirectQuerySerializer)
        format = query.pop("format")
        return files.download(RedirectMap(job, **query), format)
