"""What the API adds to the serializers that it shares with project files and commands."""

from datetime import datetime
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from audit.api.serializers import StrictSerializer, URLField
from connectors.api.serializers import BodySerializer
from connectors.item import COLUMNS
from connectors.models import Connector
from connectors.serializers import EscapedTextField
from jobs import drafting, explaining
from jobs import serializers as shared
from jobs.comparing import planning
from jobs.models import Cluster, Execution, JobItem
from jobs.progress import progress
from jobs.removing import guard
from jobs.steps import PAUSES
from jobs.undo.operations import kept_until
from jobs.workbench import corrections

_MOST_ITEMS = 999_999_999


class JobSerializer(shared.JobSerializer):
    url = URLField("job-detail")

    class Meta(shared.JobSerializer.Meta):
        fields = ["url", *shared.JobSerializer.Meta.fields]


def _allowance() -> serializers.IntegerField:
    return serializers.IntegerField(
        default=0, min_value=0, max_value=_MOST_ITEMS, help_text="Delete so many without a hold."
    )


class LaunchSerializer(StrictSerializer):
    compute_only = serializers.BooleanField(default=False, help_text="Pause once it has selected.")
    plan = serializers.BooleanField(default=False, help_text="Pause before the first write.")
    until = serializers.ChoiceField(
        list(PAUSES), required=False, help_text="Pause after this step."
    )
    no_scan = serializers.BooleanField(default=False, help_text="Use the catalog as it is.")
    sample = serializers.IntegerField(
        default=None,
        allow_null=True,
        min_value=1,
        max_value=_MOST_ITEMS,
        help_text="Take only so many roots, and what they need.",
    )
    allow_deletes = _allowance()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Gives the arguments of `operations.launch`."""
        steps = {attrs.get("until"), "compute" * attrs["compute_only"], "plan" * attrs["plan"]}
        if len(steps := set(filter(None, steps))) > 1:
            raise serializers.ValidationError("Give only one of compute_only, plan and until.")
        return {
            "until": PAUSES[steps.pop()] if steps else "",
            "scan": not attrs["no_scan"],
            "sample": attrs["sample"],
            "allow_deletes": attrs["allow_deletes"],
        }


class UntilSerializer(StrictSerializer):
    until = serializers.ChoiceField(
        [step for step in PAUSES if step != "compute"],
        required=False,
        help_text="Pause after this step.",
    )

    def validate_until(self, step: str) -> str:
        return PAUSES[step]


class ResumeSerializer(UntilSerializer):
    allow_deletes = _allowance()


class ResetOrderSerializer(StrictSerializer):
    forget = serializers.BooleanField(default=False, help_text="Forget all links.")
    dry_run = serializers.BooleanField(default=False, help_text="Only say what would follow.")


class ResetSerializer(serializers.Serializer):
    applied = serializers.BooleanField()
    consequences = serializers.ListField(child=serializers.CharField())


class DeletedSerializer(serializers.Serializer):
    deleted = serializers.IntegerField()


class ExecutionSerializer(shared.ExecutionSerializer):
    url = URLField("execution-detail")
    job_id = serializers.IntegerField(read_only=True)
    needs_attention = serializers.BooleanField(read_only=True)

    class Meta(shared.ExecutionSerializer.Meta):
        fields = [
            *("id", "url", *shared.ExecutionSerializer.Meta.fields),
            *("job_id", "verifies", "requested_at", "needs_attention"),
        ]
        read_only_fields = fields


class ProgressSerializer(serializers.Serializer):
    phase = serializers.CharField(help_text="Empty unless the execution is running.")
    done = serializers.IntegerField()
    total = serializers.IntegerField(allow_null=True)
    rate = serializers.FloatField(allow_null=True, help_text="Items a second.")
    seconds_left = serializers.IntegerField(allow_null=True)


class ExecutionDetailSerializer(ExecutionSerializer):
    progress = serializers.SerializerMethodField()
    rules_revised = serializers.SerializerMethodField(help_text="Since it took its copy of them.")
    deletes_to_allow = serializers.SerializerMethodField(
        help_text="The `allow_deletes` that `resume/` needs, if the delete guard objects."
    )
    undos: serializers.Field = serializers.PrimaryKeyRelatedField(many=True, read_only=True)
    originals_kept_until = serializers.SerializerMethodField()

    class Meta(ExecutionSerializer.Meta):
        fields = [
            *ExecutionSerializer.Meta.fields,
            *("progress", "rules_revised", "deletes_to_allow", "undos", "originals_kept_until"),
        ]

    def get_deletes_to_allow(self, execution: Execution) -> int | None:
        objects = execution.status in planning.SHOWN and guard.objection(execution)
        return guard.deletes(execution) if objects else None

    def get_originals_kept_until(self, execution: Execution) -> datetime | None:
        return kept_until(execution)

    def get_rules_revised(self, execution: Execution) -> bool:
        return drafting.has_revised_rules(execution)

    @extend_schema_field(ProgressSerializer)
    def get_progress(self, execution: Execution) -> Any:
        return ProgressSerializer(progress(execution)).data


class FrozenSerializer(serializers.Serializer):
    job = serializers.DictField()
    source = serializers.DictField()  # type: ignore[assignment]
    target = serializers.DictField(allow_null=True)
    rules = serializers.DictField(allow_null=True, help_text="With their lists and types.")
    script = serializers.DictField(allow_null=True)
    error_script = serializers.DictField(allow_null=True)
    trace_script = serializers.DictField(allow_null=True)


class AnyTextField(serializers.CharField):
    """Text exactly as it is sent, NUL and lone surrogates included."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(trim_whitespace=False, **kwargs)
        self.validators = []


class RetrySerializer(UntilSerializer):
    revised = serializers.BooleanField(
        default=False, help_text="With the job's rules and scripts as they now are."
    )
    cause = AnyTextField(
        required=False, allow_blank=True, allow_null=True, help_text="Only this failure group."
    )


class FailureGroupSerializer(serializers.Serializer):
    cause = EscapedTextField()
    status = serializers.ChoiceField(JobItem.Status.choices)
    items = serializers.IntegerField()
    example = serializers.IntegerField(help_text="The `pk` of one of its items.")
    error = EscapedTextField(help_text="That item's error in full.")


class JobItemSerializer(shared.JobItemSerializer):
    """Values that JSON lacks are tagged, as in `{"$decimal": "1.98"}`."""

    pk = serializers.IntegerField(read_only=True)
    url = URLField("jobitem-detail", execution_id="execution_id")
    cause = EscapedTextField()

    class Meta(shared.JobItemSerializer.Meta):
        fields = ["pk", "url", *shared.JobItemSerializer.Meta.fields, "cause"]


class StepSerializer(JobItemSerializer):
    class Meta(JobItemSerializer.Meta):
        fields = ["pk", "url", "id", "name", "type", "status", "via", "via_reference"]


class RelatedItemSerializer(JobItemSerializer):
    class Meta(JobItemSerializer.Meta):
        fields = ["pk", "url", "status"]


class NeighbourSerializer(serializers.Serializer):
    reference = EscapedTextField()
    strong = serializers.BooleanField()
    id = EscapedTextField()
    name = EscapedTextField()
    item = RelatedItemSerializer(allow_null=True, help_text="Null if not in this execution.")
    target_id = EscapedTextField(help_text="Null until it has arrived, in any execution.")
    at_source = serializers.BooleanField()


class JobItemDetailSerializer(JobItemSerializer):
    properties = serializers.SerializerMethodField(help_text="The standard columns that are set.")
    body_edited = serializers.SerializerMethodField()
    path_from_root = serializers.SerializerMethodField()
    references = serializers.SerializerMethodField()
    referrers = serializers.SerializerMethodField()

    class Meta(JobItemSerializer.Meta):
        fields = [
            *JobItemSerializer.Meta.fields,
            *("properties", "body_edited", "path_from_root", "references", "referrers"),
        ]

    def get_properties(self, item: JobItem) -> dict[str, Any]:
        record = corrections.scanned(item).record()
        return {name: record[name] for name in COLUMNS.values() if name in record}

    def get_body_edited(self, item: JobItem) -> bool:
        return corrections.edited_body(item) is not None

    @extend_schema_field(StepSerializer(many=True))
    def get_path_from_root(self, item: JobItem) -> Any:
        return StepSerializer(explaining.path_from_root(item), many=True, context=self.context).data

    @extend_schema_field(NeighbourSerializer(many=True))
    def get_references(self, item: JobItem) -> Any:
        neighbours = explaining.references(item, corrections.scanned(item))
        return NeighbourSerializer(neighbours, many=True, context=self.context).data

    @extend_schema_field(NeighbourSerializer(many=True))
    def get_referrers(self, item: JobItem) -> Any:
        return NeighbourSerializer(explaining.referrers(item), many=True, context=self.context).data


class BodyEditSerializer(StrictSerializer, BodySerializer):
    format = serializers.ChoiceField(["xml", "json"], read_only=True)
    text = AnyTextField()


class ClusterSerializer(serializers.ModelSerializer):
    class Meta:
        model = Cluster
        fields = ["machine", "pid", "workers", "started_at", "seen_at"]


class HealthSerializer(serializers.ModelSerializer):
    url = URLField("connector-detail")

    class Meta:
        model = Connector
        fields = ["id", "url", "name", "healthy", "health", "checked_at"]


class DaySerializer(serializers.Serializer):
    start = serializers.DateTimeField()
    items = serializers.IntegerField()
    bytes = serializers.IntegerField()


class StatusSerializer(serializers.Serializer):
    clusters = ClusterSerializer(many=True, help_text="Those that are alive.")
    connectors = HealthSerializer(many=True)
    active = ExecutionSerializer(many=True, help_text="Running and queued, in order of request.")
    attention = ExecutionSerializer(many=True, help_text="Each job's latest, if it needs some.")
    throughput = DaySerializer(many=True, help_text="What was written on each of the last days.")
    webhooks = serializers.ListField(
        child=serializers.CharField(), help_text="The names that a job's `report` can use."
    )
