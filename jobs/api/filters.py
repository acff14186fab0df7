from django.db.models import QuerySet
from django_filters import rest_framework as filters

from audit.api.filters import IdFilter, NamedFilterSet
from jobs.models import Delivery, Execution, Finding, Job


class JobFilterSet(NamedFilterSet):
    type = filters.MultipleChoiceFilter(choices=Job.Type.choices, distinct=False)
    source = filters.CharFilter("source__name", help_text="A connector's name.")
    target = filters.CharFilter("target__name", help_text="A connector's name.")
    triggers = filters.CharFilter("trigger_job__name", help_text="The name of the next job.")

    class Meta:
        model = Job
        fields = ["name"]


class ExecutionFilterSet(filters.FilterSet):
    job = filters.CharFilter("job__name", help_text="The name that the job has now.")
    job_id = IdFilter()
    type = filters.MultipleChoiceFilter(choices=Execution.Type.choices, distinct=False)
    status = filters.MultipleChoiceFilter(choices=Execution.Status.choices, distinct=False)
    triggered_by = IdFilter()
    undoes = IdFilter()
    since = filters.DateFilter("created_at", "date__gte", help_text="The first day, in UTC.")
    until = filters.DateFilter("created_at", "date__lte", help_text="The last day, in UTC.")

    class Meta:
        model = Execution
        fields = ["launched_by", "channel"]


class DeliveryFilterSet(filters.FilterSet):
    job = filters.CharFilter("job__name")
    job_id = IdFilter()
    execution = IdFilter()

    class Meta:
        model = Delivery
        fields = ["medium"]


class FindingFilterSet(filters.FilterSet):
    is_exception = filters.BooleanFilter(method="exceptions", help_text="Whether it is one.")

    def exceptions(self, rows: QuerySet[Finding], name: str, wanted: bool) -> QuerySet[Finding]:
        return (rows.filter if wanted else rows.exclude)(kind__in=Finding.EXCEPTIONS)
