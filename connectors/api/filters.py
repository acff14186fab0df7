from django_filters import rest_framework as filters

from audit.api.filters import NamedFilterSet
from connectors.models import Connector, Navigator, Scan


class ConnectorFilterSet(NamedFilterSet):
    class Meta:
        model = Connector
        fields = ["name", "adapter", "read_only", "healthy"]


class NavigatorFilterSet(NamedFilterSet):
    class Meta:
        model = Navigator
        fields = ["name"]


class ScanFilterSet(filters.FilterSet):
    tag = filters.CharFilter("catalog__tag")
    status = filters.MultipleChoiceFilter(choices=Scan.Status.choices, distinct=False)
    since = filters.DateFilter("started_at", "date__gte", help_text="The first day, in UTC.")
    until = filters.DateFilter("started_at", "date__lte", help_text="The last day, in UTC.")

    class Meta:
        model = Scan
        fields = ["kind"]
