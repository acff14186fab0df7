import json
from typing import Any

from rest_framework import serializers

from audit.serializers import ConfigurationSerializer, NameField, Remark, TextListField, fault_of
from connectors.adapter import Target
from connectors.errors import Refused
from connectors.serializers import ConnectorNameField, EscapedTextField, NameListField
from connectors.text import unescape
from jobs.authoring.sources import Source
from jobs.models import Execution, Job, JobItem, RuleSet, Script
from jobs.run.context import require_writable
from jobs.run.preflight import CLAUSES, check_clause, check_references

_SCRIPT_KINDS = {
    "script": Script.Kind.MIGRATION,
    "error_script": Script.Kind.ERROR_HANDLING,
    "trace_script": Script.Kind.TRACE,
}


class JobSerializer(ConfigurationSerializer):
    source = ConnectorNameField()  # type: ignore[assignment]
    target = ConnectorNameField(required=False, allow_null=True)
    source_options = serializers.DictField(required=False)
    target_options = serializers.DictField(required=False)
    root_ids = TextListField(required=False)
    references = NameListField(required=False)
    rules = NameField(RuleSet, required=False, allow_null=True)
    script = NameField(Script, required=False, allow_null=True)
    error_script = NameField(Script, required=False, allow_null=True)
    trace_script = NameField(Script, required=False, allow_null=True)

    class Meta:
        model = Job
        fields = [field.name for field in Job._meta.fields]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        job = self.candidate(attrs)
        with fault_of("source_options"):
            job.source.adapter_class.Options.read(job.source_options)
        if job.type == Job.Type.MIGRATION:
            self._validate_target(job)
        if job.trace_script and job.audit != Job.Audit.TRACE:
            message = "It picks the items to trace. Set `audit: trace`, or leave it out."
            raise serializers.ValidationError({"trace_script": message})
        if job.roots and job.root_ids:
            raise serializers.ValidationError({"root_ids": "Give roots or root_ids, not both."})
        clauses = [name for name in CLAUSES if getattr(job, name)]
        description = Source.of(job).describe() if clauses or job.references else None
        for name in clauses:
            with fault_of(name):
                check_clause(getattr(job, name), description)
        if description:
            with fault_of("references"):
                check_references(job.references, description)
        return attrs

    def review(self, subject: Job) -> list[Remark]:
        for name, kind in _SCRIPT_KINDS.items():
            script = getattr(subject, name)
            if script and script.kind != kind:
                message = (
                    f"Script {script.name!r} is of kind {script.kind}. Choose one of kind {kind}."
                )
                raise serializers.ValidationError({name: message})
        if rules := subject.rules:
            # Imported here, since a plain copy needs no rule language.
            from jobs.authoring.checking import findings

            for found in findings(rules, [Source.of(subject)]):
                if found.level == "error":
                    message = found.sentence(rules.routes[found.route]["name"])
                    raise serializers.ValidationError({"rules": message})
        return []

    def _validate_target(self, job: Job) -> None:
        with fault_of("target"):
            if job.target is None:
                raise Refused("A migration needs a target.")
            if not issubclass(job.target.adapter_class, Target):
                raise Refused(f"Connector {job.target.name!r} can only be a source.")
            require_writable(job.target, job.target_tag)
            if (job.source, job.source_tag) == (job.target, job.target_tag):
                raise Refused("The target is the source. Choose another connector or tag.")
        with fault_of("target_options"):
            job.target.adapter_class.Options.read(job.target_options)


class ExecutionSerializer(serializers.ModelSerializer):
    execution = serializers.IntegerField(source="pk", read_only=True)
    job = serializers.CharField(source="spec.name", read_only=True)
    counts = serializers.DictField(child=serializers.IntegerField(), read_only=True)
    actions = serializers.SerializerMethodField()
    phases = serializers.DictField(child=serializers.DictField(), read_only=True)
    notes = serializers.SerializerMethodField()
    dropped = serializers.ListField(child=serializers.CharField(), read_only=True)
    source_tag = serializers.CharField(source="source_pin", read_only=True)
    target_tag = serializers.CharField(source="target_pin", read_only=True)

    class Meta:
        model = Execution
        fields = [
            *("execution", "status", "counts", "actions", "job", "type", "total"),
            *("source_tag", "target_tag", "revision", "launched_by", "channel"),
            *("created_at", "finished_at", "phases", "notes", "dropped", "error"),
        ]

    def get_actions(self, execution: Execution) -> dict[str, int]:
        return execution.due if execution.status == Execution.Status.PLANNED else execution.actions

    def get_notes(self, execution: Execution) -> list[str]:
        unseen = dict.fromkeys(reason for _, reason, _ in execution.unseen)
        notes = [*unseen, *execution.notes, *execution.closing_notes]
        if execution.dropped:
            notes.insert(
                0, f"Source attributes that the rules drop: {', '.join(execution.dropped)}."
            )
        return notes


class JobItemSerializer(serializers.ModelSerializer):
    """For items `with_data`. Attributes are in the tagged form of `connectors.values`."""

    id = EscapedTextField(source="source_id")
    name = EscapedTextField()
    type = EscapedTextField()
    action = EscapedTextField()
    step = EscapedTextField()
    error = EscapedTextField()
    note = EscapedTextField()
    target_id = EscapedTextField()
    via = EscapedTextField(source="via.systemid")
    via_reference = EscapedTextField()
    checksums = serializers.SerializerMethodField()
    attributes = serializers.SerializerMethodField()
    target_attributes = serializers.SerializerMethodField()
    target_type = serializers.SerializerMethodField()
    route = serializers.SerializerMethodField()
    faults = serializers.DictField(
        source="fault_by_attribute", child=serializers.CharField(), read_only=True
    )

    class Meta:
        model = JobItem
        fields = [
            *("id", "name", "type", "level", "status", "action", "step", "error", "note"),
            *("target_id", "via", "via_reference", "size"),
            *("checksums", "attributes", "target_attributes", "target_type", "route", "faults"),
        ]

    def get_checksums(self, item: JobItem) -> dict[str, str]:
        return json.loads(item.checksums or "{}")

    def get_attributes(self, item: Any) -> dict[str, Any]:
        return json.loads(item.data)["attributes"]

    def get_target_attributes(self, item: JobItem) -> dict[str, Any]:
        if item.target_attributes:
            return json.loads(item.target_attributes)
        if item.reshaped:
            return json.loads(item.reshaped)["attributes"]
        return self.get_attributes(item)

    def get_target_type(self, item: JobItem) -> str:
        return result.type if (result := item.result) else unescape(item.type)

    def get_route(self, item: JobItem) -> str | None:
        return result.route or None if (result := item.result) else None
