from typing import Any

from django.contrib.auth.models import User
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ModelViewSet

from audit import tokens
from audit.accounts import keeping_an_administrator
from audit.api import filters, serializers
from audit.api.access import to_edit, to_view
from audit.api.base import GridResource, Resource
from audit.grids import ItemRecordGrid, RevisionGrid
from audit.models import ItemRecord, Revision


class RevisionViewSet(mixins.RetrieveModelMixin, GridResource):
    """Who created, changed or deleted what, and through which channel. The newest come first."""

    queryset = Revision.objects.all()
    serializer_class = serializers.RevisionSerializer
    grid_class = RevisionGrid
    export_name = "revisions"
    permissions = to_view("audit.revision")


class ItemRecordViewSet(GridResource):
    """What executions did with each item. The newest come first."""

    queryset = ItemRecord.objects.all()
    serializer_class = serializers.ItemRecordSerializer
    filterset_class = filters.ItemRecordFilterSet
    grid_class = ItemRecordGrid
    export_name = "item-records"
    permissions = to_view("audit.itemrecord")

    @extend_schema(responses=serializers.ItemRecordDetailSerializer)
    def retrieve(self, request: Request, pk: int) -> Response:
        """One record, with its trace if the job kept one."""
        return self.reply(serializers.ItemRecordDetailSerializer, self.get_object())


class UserViewSet(Resource, ModelViewSet):
    """Accounts and their roles. The last administrator stays one."""

    queryset = User.objects.prefetch_related("groups").order_by("pk")
    serializer_class = serializers.UserSerializer
    filterset_class = filters.UserFilterSet
    permissions = {
        **to_view("auth.user"),
        **to_edit("auth.user"),
        "revoke_tokens": "knox.delete_authtoken",
    }

    def perform_destroy(self, instance: Any) -> None:
        with keeping_an_administrator():
            instance.delete()

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"], url_path="revoke-tokens")
    def revoke_tokens(self, request: Request, pk: int) -> Response:
        """Revoke all of the user's tokens."""
        tokens.revoke(self.get_object())
        return Response(status=204)
