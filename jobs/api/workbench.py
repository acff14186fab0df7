"""What the workbench does to many of an execution's items at once."""

import json
from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from audit import limits
from audit.api.base import Resource
from audit.api.paging import KeysetPagination, PageQuery
from audit.api.serializers import AllItemsSerializer, SampledSerializer, StrictSerializer
from connectors import values
from connectors.serializers import EscapedTextField
from jobs.api.scripts import ValueField
from jobs.api.serializers import AnyTextField, JobItemSerializer
from jobs.workbench import choosing, duplicates, excluding, resetting
from jobs.workbench.workbook import XLSX
from jobs.workbench.workbook.export import download
from jobs.workbench.workbook.upload import apply_workbook

MOST_LISTED = 1000


def item_pks() -> serializers.ListField:
    return serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=2**63 - 1),
        required=False,
        min_length=1,
        max_length=MOST_LISTED,
        help_text="Each item's `pk`.",
    )


class FieldSerializer(serializers.Serializer):
    name = serializers.CharField()
    value = ValueField()
    fault = serializers.CharField(allow_blank=True)
    edited = serializers.BooleanField(help_text="Set by hand.")
    locked = serializers.CharField(allow_blank=True, help_text="Why it cannot be set by hand.")


class EditsSerializer(StrictSerializer):
    attributes = serializers.DictField(
        allow_empty=False, help_text="By name: a value, a list of them, or null to clear it."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        try:
            return values.loads(json.dumps(attrs))
        except (ValueError, TypeError, ArithmeticError, AttributeError):
            raise serializers.ValidationError("A tagged value is faulty.") from None


class AttributeChoiceSerializer(AllItemsSerializer):
    attribute = serializers.CharField(help_text="Of the source, or a standard column.")
    offset = serializers.IntegerField(
        default=0, min_value=0, max_value=2**32, help_text=f"A reply has {MOST_LISTED} at most."
    )


class ValueCountSerializer(serializers.Serializer):
    value = EscapedTextField(help_text="Null for having none.")
    items = serializers.IntegerField(allow_null=True, help_text="Null in a sample.")
    percent = serializers.FloatField(help_text="Of the items that were read.")
    excluded = serializers.BooleanField()


class ValueCountsSerializer(SampledSerializer):
    values = ValueCountSerializer(many=True)


class ExclusionSerializer(serializers.Serializer):
    attribute = EscapedTextField()
    value = EscapedTextField(help_text="Null for having none.")


class ItemChoiceSerializer(StrictSerializer):
    items = item_pks()
    attribute = serializers.CharField(required=False)
    values = serializers.ListField(
        child=AnyTextField(allow_blank=True, allow_null=True),
        required=False,
        min_length=1,
        max_length=MOST_LISTED,
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.keys() not in ({"items"}, {"attribute", "values"}):
            raise serializers.ValidationError("Give either items, or attribute and values.")
        return attrs


class ResetItemsSerializer(StrictSerializer):
    items = item_pks()
    all = serializers.BooleanField(default=False)
    imported = serializers.BooleanField(
        default=False, help_text="Imported ones too. Motion then forgets that it wrote them."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["all"] == ("items" in attrs):
            raise serializers.ValidationError("Give either items or all.")
        return attrs


class ChangedSerializer(serializers.Serializer):
    items = serializers.IntegerField(help_text="How many it changed.")


class DuplicateSerializer(JobItemSerializer):
    class Meta(JobItemSerializer.Meta):
        fields = ["pk", "url", "id", "name", "status", "size"]


class DuplicatesSerializer(serializers.Serializer):
    unread = serializers.IntegerField(help_text="Items that `checksum/` has yet to read.")
    next = serializers.URLField(allow_null=True)
    groups = serializers.ListField(
        child=DuplicateSerializer(many=True), help_text="Each starts with its original."
    )


class UploadSerializer(serializers.Serializer):
    corrected = serializers.IntegerField()
    excluded = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    rejected = serializers.IntegerField(help_text="Rows of which nothing was applied.")
    problems = serializers.ListField(child=serializers.CharField(), help_text="Why not.")
    notes = serializers.ListField(child=serializers.CharField())


class WorkbookSerializer(StrictSerializer):
    file = serializers.FileField(
        help_text=f"XLSX or CSV, of {limits.megabytes(limits.UPLOAD_BYTES)} at most."
    )


class Workbench(Resource):
    permissions = {
        **dict.fromkeys(("values", "exclusions", "duplicates", "workbook"), "jobs.view_jobitem"),
        **dict.fromkeys(
            ("exclude", "include", "exclude_duplicates", "reset_items", "upload_workbook"),
            "jobs.change_jobitem",
        ),
    }

    @extend_schema(parameters=[AttributeChoiceSerializer], responses=ValueCountsSerializer)
    @action(detail=True, filter_backends=[], pagination_class=None)
    def values(self, request: Request, pk: int) -> Response:
        """A source attribute's distinct values, the commonest first."""
        execution, query = self.get_object(), self.read_query(AttributeChoiceSerializer)
        counts, sample = choosing.values_of(execution, query["attribute"], all=query["all"])
        found = {"sample": sample, "values": counts[query["offset"] :][:MOST_LISTED]}
        return self.reply(ValueCountsSerializer, found)

    @extend_schema(responses=ExclusionSerializer(many=True))
    @action(detail=True, filter_backends=[], pagination_class=None)
    def exclusions(self, request: Request, pk: int) -> Response:
        """The values whose items its job leaves out."""
        return Response(ExclusionSerializer(self.get_object().job.exclusions.all(), many=True).data)

    @extend_schema(request=ItemChoiceSerializer, responses=ChangedSerializer)
    @action(detail=True, methods=["post"])
    def exclude(self, request: Request, pk: int) -> Response:
        """Leave items out of this execution and the job's later ones."""
        return self._decide(choosing.exclude_all, excluding.exclude_values)

    @extend_schema(request=ItemChoiceSerializer, responses=ChangedSerializer)
    @action(detail=True, methods=["post"])
    def include(self, request: Request, pk: int) -> Response:
        """Take excluded items in again."""
        return self._decide(choosing.include_all, excluding.include_values)

    def _decide(self, by_item: Any, by_value: Any) -> Response:
        execution, order = self.get_object(), self.read_body(ItemChoiceSerializer)
        if "items" in order:
            return Response(
                {"items": by_item(execution, choosing.by_pk(execution, order["items"]))}
            )
        texts = [text or "" for text in order["values"]]
        return Response({"items": by_value(execution, order["attribute"], texts)})

    @extend_schema(parameters=[PageQuery], responses=DuplicatesSerializer)
    @action(detail=True)
    def duplicates(self, request: Request, pk: int) -> Response:
        """Groups of items with the same content."""
        execution, pages = self.get_object(), KeysetPagination()
        shared = pages.paginate_queryset(execution.shared_contents.order_by("pk"), request, self)
        groups = list(duplicates.groups(execution, [each.pk for each in shared]))
        found = {"unread": duplicates.unread(execution), "next": pages.next, "groups": groups}
        return self.reply(DuplicatesSerializer, found)

    @extend_schema(request=None, responses=ChangedSerializer)
    @action(detail=True, methods=["post"], url_path="exclude-duplicates")
    def exclude_duplicates(self, request: Request, pk: int) -> Response:
        """Leave out all but the original of each group."""
        return Response({"items": duplicates.exclude_duplicates(self.get_object())})

    @extend_schema(request=ResetItemsSerializer, responses=ChangedSerializer)
    @action(detail=True, methods=["post"], url_path="reset-items")
    def reset_items(self, request: Request, pk: int) -> Response:
        """Take items back to `computed`, and forget their edits."""
        execution, order = self.get_object(), self.read_body(ResetItemsSerializer)
        items = (
            execution.items_between() if order["all"] else choosing.by_pk(execution, order["items"])
        )
        return Response(
            {"items": resetting.reset_items(execution, items, imported=order["imported"])}
        )

    @extend_schema(responses={(200, XLSX): OpenApiTypes.BINARY})
    @action(detail=True, parser_classes=[MultiPartParser])
    def workbook(self, request: Request, pk: int) -> HttpResponseBase:
        """Its failed items, for their owners to correct."""
        execution = self.get_object()
        return download(execution, execution.items.all())

    @extend_schema(request=WorkbookSerializer, responses=UploadSerializer)
    @workbook.mapping.post
    def upload_workbook(self, request: Request, pk: int) -> Response:
        """Turn the cells that have changed since the export into edits."""
        execution, file = self.get_object(), self.read_body(WorkbookSerializer)["file"]
        outcome = apply_workbook(execution, file.read(limits.UPLOAD_BYTES + 1), file.name)
        return self.reply(UploadSerializer, outcome)
