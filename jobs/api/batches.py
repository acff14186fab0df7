"""The history of syncs, batch by batch."""

from django.db.models import F, QuerySet
from rest_framework import mixins, serializers
from rest_framework.generics import get_object_or_404

from audit.api.access import to_view
from audit.api.base import GridResource
from audit.api.serializers import URLField
from jobs.api.serializers import JobItemSerializer
from jobs.grids import JobItemGrid
from jobs.models import JobItem
from jobs.sync import serializers as shared
from jobs.sync.batches import batches, items_of
from jobs.sync.grids import BatchGrid


class BatchSerializer(shared.BatchSerializer):
    url = URLField("batch-detail")
    job = serializers.CharField(source="job_name")
    job_id = serializers.IntegerField()

    class Meta(shared.BatchSerializer.Meta):
        fields = ["url", *shared.BatchSerializer.Meta.fields, "job", "job_id"]


class BatchViewSet(mixins.RetrieveModelMixin, GridResource):
    """The batches of all syncs, newest first. To cancel one, abort its execution."""

    queryset = batches().annotate(job_name=F("execution__job__name"), job_id=F("execution__job"))
    serializer_class = BatchSerializer
    grid_class = BatchGrid
    export_name = "batches"
    permissions = to_view("jobs.task")


class BatchItemViewSet(GridResource):
    """A batch's items. The remark on each is its `error` or its `note`."""

    queryset = JobItem.objects.all()
    serializer_class = JobItemSerializer
    grid_class = JobItemGrid
    export_name = "items"
    permissions = to_view("jobs.jobitem")

    def get_queryset(self) -> QuerySet[JobItem]:
        items = items_of(get_object_or_404(batches(), pk=self.kwargs["batch_id"]))
        return items.with_data().select_related("via").defer("via__data")
