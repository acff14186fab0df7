from rest_framework import serializers

from connectors.serializers import EscapedTextField
from jobs.models import Finding


class TotalSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(Finding.Kind.choices)
    title = serializers.CharField(source="label")
    is_exception = serializers.BooleanField()
    items = serializers.IntegerField()
    bytes = serializers.IntegerField()


class SummarySerializer(serializers.Serializer):
    """For a `Summary`."""

    verdict = serializers.CharField(source="totals.verdict")
    exceptions = serializers.IntegerField(source="totals.exceptions")
    items = serializers.IntegerField(source="totals.items")
    bytes = serializers.IntegerField(source="totals.bytes")
    classes = TotalSerializer(source="totals.source", many=True)
    besides = TotalSerializer(source="totals.besides", many=True)
    digest = serializers.CharField(source="proof.digest")
    rules_fingerprint = serializers.CharField()


class FindingSerializer(serializers.ModelSerializer):
    source_id = EscapedTextField()
    target_id = EscapedTextField()
    type = EscapedTextField()
    remark = EscapedTextField()

    class Meta:
        model = Finding
        fields = [
            *("kind", "source_id", "target_id", "type", "size"),
            *("source_checksum", "target_checksum", "last_execution", "remark"),
        ]
