from django_filters import rest_framework as filters

from audit.api.filters import IdFilter, NamedFilterSet
from jobs.models import Execution, Job


class JobFilterSet(NamedFilterSet):
    source = filters.CharFilter("source__name", help_text="A connector's name.")
    target = filters.CharFilter("target__name", help_text="A connector's name.")

    class Meta:
        model = Job
        fields = ["name", "type"]


class ExecutionFilterSet(filters.FilterSet):
    job = filters.CharFilter("job__name", help_text="The name that the job has now.")
    job_id = IdFilter()
    status = filters.MultipleChoiceFilter(choices=Execution.Status.choices, distinct=False)
    since = filters.DateFilter("created_at", "date__gte", help_text="The first day, in UTC.")
    until = filters.DateFilter("created_at", "date__lte", help_text="The last day, in UTC.")

    class Meta:
        model = Execution
        fields = ["type", "launched_by", "channel"]
