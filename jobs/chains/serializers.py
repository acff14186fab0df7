from collections.abc import Mapping
from typing import Any

from rest_framework import serializers

from audit.serializers import NameField, TextListField, require_known_keys
from jobs.models import Job


class TriggerSerializer(serializers.Serializer):
    """The job that starts after this one has succeeded. Without keys, none does."""

    job = NameField(Job, source="trigger_job", required=False, allow_null=True)
    statuses = TextListField(
        source="trigger_statuses", required=False, help_text="Items with these become its roots."
    )

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, Mapping):
            message = "Expected keys and values, as in {job: NAME}."
            raise serializers.ValidationError({"non_field_errors": [message]})
        require_known_keys(data, self.fields)
        given = super().to_internal_value({k: v for k, v in data.items() if v != ""})
        job, statuses = given.get("trigger_job"), given.get("trigger_statuses", [])
        if statuses and not job:
            raise serializers.ValidationError({"job": ["Name the job that takes the items."]})
        return {"trigger_job": job, "trigger_statuses": list(dict.fromkeys(statuses))}

    def to_representation(self, instance: Any) -> Any:
        return {key: value for key, value in super().to_representation(instance).items() if value}


class ChainStepSerializer(serializers.Serializer):
    """A job of a chain."""

    id = serializers.IntegerField(source="job.pk")
    job = serializers.CharField(source="job.name")
    type = serializers.ChoiceField(Job.Type.choices, source="job.type")
    statuses = serializers.ListField(
        child=serializers.CharField(), help_text="Of the items that the job before hands it."
    )
