from rest_framework import serializers

from connectors.serializers import EscapedTextField
from jobs.models import Orphan, Task, Token
from jobs.sync.batches import State


class SyncStatusSerializer(serializers.Serializer):
    job = serializers.CharField(source="job.name")
    token = serializers.CharField(allow_null=True)
    execution = serializers.IntegerField(source="execution.pk", allow_null=True)
    status = serializers.CharField(source="execution.status", allow_null=True)
    scanned_at = serializers.DateTimeField(allow_null=True)
    source_changed_at = serializers.DateTimeField(allow_null=True)
    synchronised_to = serializers.DateTimeField(allow_null=True)
    lag_seconds = serializers.IntegerField(allow_null=True)
    changes = serializers.IntegerField(help_text="At the source, since the token.")
    unsettled = serializers.IntegerField(help_text="Items that come up again in the next run.")
    orphans = serializers.IntegerField()


class BatchSerializer(serializers.ModelSerializer):
    launched_by = serializers.CharField()
    state = serializers.ChoiceField(State.choices)
    size = serializers.IntegerField()
    updated = serializers.IntegerField(help_text="Created, updated or deleted.")
    no_rule = serializers.IntegerField()
    errors = serializers.IntegerField()  # type: ignore[assignment]

    class Meta:
        model = Task
        fields = [
            *("id", "execution", "started_at", "launched_by", "state"),
            *("size", "updated", "no_rule", "errors"),
        ]


class TokenSerializer(serializers.ModelSerializer):
    token = serializers.CharField(source="value")
    execution = serializers.IntegerField(source="execution_id", allow_null=True)

    class Meta:
        model = Token
        fields = ["token", "recorded_at", "reason", "execution", "username"]


class OrphanSerializer(serializers.ModelSerializer):
    source_id = EscapedTextField()
    target_id = EscapedTextField()
    referrers = serializers.ListField(child=EscapedTextField())
    remark = EscapedTextField()

    class Meta:
        model = Orphan
        fields = ["source_id", "target_id", "since", "referrers", "remark"]
