from contextlib import AbstractContextManager
from functools import cached_property

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api.access import to_view
from audit.paging import Listing
from connectors.api.serializers import BodySerializer
from connectors.api.views import ContentResource
from connectors.item import Item
from jobs.api import serializers
from jobs.api.plans import CategoryChoiceSerializer, Differences
from jobs.api.workbench import EditsSerializer, FieldSerializer
from jobs.comparing import planning
from jobs.grids import JobItemGrid
from jobs.models import Execution, JobItem
from jobs.workbench import corrections, excluding
from jobs.workbench.fields import Fields, source_of


@extend_schema_view(list=extend_schema(parameters=[CategoryChoiceSerializer]))
class JobItemViewSet(Differences, ContentResource):
    """An execution's items, in dependency order."""

    queryset = JobItem.objects.all()
    serializer_class = serializers.JobItemSerializer
    grid_class = JobItemGrid
    export_name = "items"
    permissions = {
        **to_view("jobs.jobitem", "content", "attachment", "body", "attributes"),
        **Differences.permissions,
        **dict.fromkeys(("edit_attributes", "forget_edits"), "jobs.change_jobitem"),
        **dict.fromkeys(("exclude", "include", "edit_body", "restore_body"), "jobs.change_jobitem"),
    }

    @cached_property
    def execution(self) -> Execution:
        return get_object_or_404(Execution, pk=self.kwargs["execution_id"])

    def listing(self, rows: QuerySet[JobItem]) -> Listing:
        grid = JobItemGrid(rows, self.request.query_params)
        if category := self.request.query_params.get("plan"):
            return grid.listing_of_plan(self.execution, category)
        return grid.listing(self.execution)

    def get_queryset(self) -> QuerySet[JobItem]:
        execution = self.execution
        category = not self.detail and self.read_query(CategoryChoiceSerializer).get("plan")
        items = planning.items_in(execution, category) if category else execution.items_between()
        return items.with_data().select_related("via").defer("via__data")

    def opened(self) -> AbstractContextManager[Item]:
        return corrections.opened(self.get_object())

    @extend_schema(responses=serializers.JobItemDetailSerializer)
    def retrieve(self, request: Request, **path: int) -> Response:
        """One item, with why it came in and whether what it refers to has arrived."""
        return self.reply(serializers.JobItemDetailSerializer, self.get_object())

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def exclude(self, request: Request, **path: int) -> Response:
        """Leave it out of this execution and the job's later ones."""
        excluding.exclude(item := self.get_object())
        return self.reply(self.serializer_class, item)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def include(self, request: Request, **path: int) -> Response:
        """Take an excluded item in again."""
        excluding.include(item := self.get_object())
        return self.reply(self.serializer_class, item)

    def _fields(self) -> Response:
        item = self.get_object()
        fields = Fields(item.execution).of(item, source_of(item))
        return Response(FieldSerializer(fields, many=True).data)

    @extend_schema(responses=FieldSerializer(many=True))
    @action(detail=True, filter_backends=[], pagination_class=None)
    def attributes(self, request: Request, **path: int) -> Response:
        """Its target attributes, with their faults. There are none until it is transformed."""
        return self._fields()

    @extend_schema(request=EditsSerializer, responses=FieldSerializer(many=True))
    @attributes.mapping.patch
    def edit_attributes(self, request: Request, **path: int) -> Response:
        """Set some by hand. The item then waits for validation."""
        item, given = self.get_object(), self.read_body(EditsSerializer)["attributes"]
        edits = Fields(item.execution).edits(item, source_of(item), given)
        corrections.edit_attributes(item.execution, {item.pk: edits})
        return self._fields()

    @extend_schema(responses={204: None})
    @attributes.mapping.delete
    def forget_edits(self, request: Request, **path: int) -> Response:
        """Let the rules give its attributes again."""
        corrections.forget_edits(self.get_object())
        return Response(status=204)

    @extend_schema(responses=BodySerializer)
    @action(detail=True)
    def body(self, request: Request, **path: int) -> Response:
        """The body that it would be written with."""
        return self.reply(BodySerializer, corrections.body_of(self.get_object()))

    @extend_schema(request=serializers.BodyEditSerializer, responses=BodySerializer)
    @body.mapping.put
    def edit_body(self, request: Request, **path: int) -> Response:
        """Have the job write another body. Its syntax is checked."""
        item, edit = self.get_object(), self.read_body(serializers.BodyEditSerializer)
        corrections.edit_body(item, edit["text"])
        return self.reply(BodySerializer, corrections.body_of(item))

    @extend_schema(responses={204: None})
    @body.mapping.delete
    def restore_body(self, request: Request, **path: int) -> Response:
        """Go back to the source's body."""
        corrections.restore_body(self.get_object())
        return Response(status=204)
