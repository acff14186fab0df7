import json
from collections.abc import Mapping
from typing import Any

from rest_framework import serializers

from audit.errors import did_you_mean
from audit.serializers import ConfigurationSerializer, NameField, Remark, TextListField, fault_of
from connectors.errors import Refused
from connectors.models import Connector
from connectors.models.connector import DELETED, is_deleted_tag
from connectors.serializers import ConnectorNameField, EscapedTextField, NameListField
from connectors.text import unescape
from jobs.authoring.sources import Source
from jobs.chains import definitions
from jobs.chains.serializers import TriggerSerializer
from jobs.comparing.serializers import DifferencesField
from jobs.models import Execution, Job, JobItem, RuleSet, Script
from jobs.reporting.serializers import ReportSerializer
from jobs.run import preflight
from jobs.run.context import require_writable
from jobs.scheduling.serializers import ScheduleSerializer

Type = Job.Type
_MOVING = (Type.MIGRATION, Type.SYNC)
_CHANGING = (*_MOVING, Type.DELETION)
_TWO_ENDED = (*_MOVING, Type.COMPARISON)
_ONE_ENDED = (Type.DELETION, Type.SCRIPT)
_WORKING = (*_TWO_ENDED, *_ONE_ENDED)
# The keys that only some types of job have a use for.
TYPES_BY_KEY = {
    **dict.fromkeys(("mirror", "transactional", "batch_size"), (Type.SYNC,)),
    **dict.fromkeys(("conflict", "system_item_overwrite_allowed", "keep_originals"), _CHANGING),
    **dict.fromkeys(("rules", "permissions"), _TWO_ENDED),
    **dict.fromkeys(("error_script", "trace_script"), _WORKING),
    "script": (*_TWO_ENDED, Type.SCRIPT),
    "compare": (Type.COMPARISON,),
    "read_back": _MOVING,
    "allow_deletes": (Type.SYNC, Type.DELETION),
}
_AS_SOURCE = {f"target{part}": f"source{part}" for part in ("", "_tag", "_options")}


def script_kinds(job_type: str) -> dict[str, str]:
    """By key, the kind of script that a job of this type takes."""
    own: dict[str, str] = {Type.COMPARISON: Script.Kind.COMPARISON, Type.SCRIPT: Script.Kind.JOB}
    return {
        "script": own.get(job_type, Script.Kind.MIGRATION),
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
    compare = TextListField(required=False, help_text=", ".join(Job.Aspect.values))
    schedule = ScheduleSerializer(required=False)
    trigger = TriggerSerializer(source="*", required=False)
    report = ReportSerializer(required=False)

    class Meta:
        model = Job
        fields = [f.name for f in Job._meta.fields if not f.name.startswith("trigger_")]
        fields += ["trigger"]

    @classmethod
    def implied(cls, entry: Mapping[str, Any]) -> dict[str, Any]:
        return {"trigger": {}, "expand_strong": entry.get("type") != Type.DELETION}

    def run_validation(self, data: Any = serializers.empty) -> Any:
        """A job on one connector keeps that as its source, and may be given it as its target."""
        alone = isinstance(data, Mapping) and data.get("target") and not data.get("source")
        if not alone or self.partial or data.get("type") not in _ONE_ENDED:
            return super().run_validation(data)
        for key in _AS_SOURCE.values():
            if data.get(key):
                raise serializers.ValidationError({key: ["Name the source, or leave this out."]})
        empty: dict[str, Any] = {"target": None, "target_tag": "", "target_options": {}}
        moved = {_AS_SOURCE[key]: data.get(key, value) for key, value in empty.items()}
        try:
            return super().run_validation({**data, **moved, **empty})
        except serializers.ValidationError as error:
            keys = {now: given for given, now in _AS_SOURCE.items()}
            faults = serializers.as_serializer_error(error).items()
            raise serializers.ValidationError({keys.get(k, k): v for k, v in faults}) from None

    def validate_compare(self, aspects: list[str]) -> list[str]:
        for name in aspects:
            if name not in Job.Aspect.values:
                hint = did_you_mean(name, Job.Aspect.values)
                hint = "To compare by one, set `script`." if name == "script" else hint
                raise serializers.ValidationError(f"Unknown aspect {name!r}. {hint}")
        return list(dict.fromkeys(aspects))

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if (
            attrs.get("type") == Type.DELETION
            and getattr(self.instance, "type", "") != Type.DELETION
        ):
            attrs.setdefault("expand_strong", False)
        job = self.candidate(attrs)
        self._validate_keys(job)
        self._validate_ends(job)
        self._validate_selection(job)
        with fault_of("trigger"):
            definitions.require_endings(job)
        return attrs

    def _validate_keys(self, job: Job) -> None:
        blank = Job()
        for key, types in TYPES_BY_KEY.items():
            if job.type not in types and getattr(job, key) != getattr(blank, key):
                raise _fault(
                    key,
                    f"A {job.type} job has no use for this. Leave it out, or choose the type "
                    f"{' or '.join(types)}.",
                )
        if job.trace_script and job.audit != Job.Audit.TRACE:
            message = "It picks the items to trace. Set `audit: trace`, or leave it out."
            raise _fault("trace_script", message)
        if job.type == Type.SCRIPT and not job.script:
            raise _fault("script", "A script job needs a script of kind job.")
        if job.compare and job.script:
            raise _fault("compare", "The script decides what differs. Give one or the other.")

    def _validate_ends(self, job: Job) -> None:
        with fault_of("source_options"):
            _check_options(job.source, job.source_options)
        with fault_of("source_tag"):
            preflight.check_deleted_tag(job)
        if job.target is None:
            if job.type in _TWO_ENDED:
                raise _fault("target", f"A {job.type} needs a target.")
            if job.type == Type.DELETION:
                self._validate_target(job, job.source, job.source_tag, "source")
            return
        if job.type == Type.SCRIPT:
            raise _fault(
                "target", "A script job works on one connector. Give a source or a target."
            )
        if job.type == Type.COMPUTATION:
            return
        self._validate_target(job, job.target, job.target_tag, "target")
        ends = ((job.source, job.source_tag), (job.target, job.target_tag))
        if definitions.End.of(*ends[0]) == definitions.End.of(*ends[1]):
            remedy = (
                "Leave one out" if job.type == Type.DELETION else "Choose another connector or tag"
            )
            raise _fault("target", f"The target is the source. {remedy}.")
        with fault_of("target_options"):
            _check_options(job.target, job.target_options)

    def _validate_target(self, job: Job, connector: Connector, tag: str, key: str) -> None:
        known, capabilities = connector.knows_traits, connector.traits.capabilities
        if is_deleted_tag(tag):
            raise _fault(f"{key}_tag", "It lists what was deleted, so it cannot be a target.")
        with fault_of(key):
            if known and capabilities is None:
                raise Refused(f"Connector {connector.name!r} can only be a source.")
            if job.type in _CHANGING:
                require_writable(connector, tag)
            if known and capabilities:
                with preflight.about(f"Connector {connector.name!r}"):
                    preflight.check_capabilities(job, capabilities)

    def _validate_selection(self, job: Job) -> None:
        if job.roots and job.root_ids:
            raise _fault("root_ids", "Give roots or root_ids, not both.")
        if job.schedule.get("enabled", bool(job.schedule)):
            with fault_of("schedule"):
                preflight.check_roots(job)
        clauses = [name for name in preflight.CLAUSES if getattr(job, name)]
        # A deletion without roots may be handed the items of any source.
        is_open = job.type == Type.DELETION and not (job.has_roots or job.target)
        asks = (clauses or job.references) and not is_open
        description = Source.of(job).describe() if asks else None
        for name in clauses:
            with fault_of(name):
                preflight.check_clause(getattr(job, name), description, job)
        if description:
            with fault_of("references"):
                preflight.check_references(job.references, description)

    def review(self, subject: Job) -> list[Remark]:
        for name, kind in script_kinds(subject.type).items():
            script = getattr(subject, name)
            if script and script.kind != kind:
                message = f"is of kind {script.kind}. Choose one of kind {kind}."
                raise _fault(name, f"Script {script.name!r} {message}")
        if rules := subject.rules:
            # Imported here, since a plain copy needs no rule language.
            from jobs.authoring.checking import findings

            for found in findings(rules, [Source.of(subject)]):
                if found.level == "error":
                    raise _fault("rules", found.sentence(rules.routes[found.route]["name"]))
        remarks = self._review_chain(subject)
        if subject.type == Type.COMPUTATION and subject.target:
            remarks.append((["target"], "A computation only selects, so its target is not used."))
        return remarks

    def _review_chain(self, job: Job) -> list[Remark]:
        with fault_of("trigger"):
            definitions.require_no_loop(job)
            if job.trigger_job and job.trigger_statuses:
                definitions.require_fit(job, job.trigger_job)
        givers = definitions.givers(job)
        for giver in givers:
            with fault_of("type"):
                definitions.require_fit(giver, job)
        # Saved one at a time, a deletion comes before the job that hands it its roots.
        if self.context.get("review_later") and not givers:
            with fault_of("roots"):
                preflight.check_roots(job)
        key = "roots" if job.roots else "root_ids"
        return [
            ([key], f"When {giver.name!r} triggers it, that job's items take the place of these.")
            for giver in givers
            if job.has_roots
        ]


def _check_options(connector: Connector, options: dict[str, Any]) -> None:
    if connector.knows_traits:
        connector.options_form.read(options)


def _fault(key: str, message: str) -> serializers.ValidationError:
    return serializers.ValidationError({key: message})


class ExecutionSerializer(serializers.ModelSerializer):
    execution = serializers.IntegerField(source="pk", read_only=True)
    job = serializers.CharField(source="spec.name", read_only=True)
    counts = serializers.DictField(child=serializers.IntegerField(), read_only=True)
    actions = serializers.SerializerMethodField()
    phases = serializers.DictField(child=serializers.DictField(), read_only=True)
    notes = serializers.SerializerMethodField()
    dropped = serializers.ListField(child=serializers.CharField(), read_only=True)
    source_tag = serializers.SerializerMethodField()
    triggered: serializers.Field = serializers.PrimaryKeyRelatedField(many=True, read_only=True)
    target_tag = serializers.CharField(source="target_pin", read_only=True)

    class Meta:
        model = Execution
        fields = [
            *("execution", "status", "counts", "actions", "job", "type", "total"),
            *("source_tag", "target_tag", "revision", "launched_by", "channel"),
            *("created_at", "finished_at", "phases", "notes", "dropped", "error"),
            *("sample", "allow_deletes", "from_plan", "undoes", "triggered_by", "triggered"),
        ]

    def get_actions(self, execution: Execution) -> dict[str, int]:
        return execution.due if execution.is_decided else execution.actions

    def get_source_tag(self, execution: Execution) -> str:
        pin = execution.source_pin
        return pin + DELETED * bool(pin and is_deleted_tag(execution.spec.source_tag))

    def get_notes(self, execution: Execution) -> list[str]:
        return execution.all_notes


class JobItemSerializer(serializers.ModelSerializer):
    """For items `with_data`. Attributes are in the tagged form of `connectors.values`."""

    id = EscapedTextField(source="source_id")
    name = EscapedTextField()
    type = EscapedTextField()
    action = EscapedTextField()
    step = EscapedTextField()
    removal = EscapedTextField()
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
    differences = DifferencesField()

    class Meta:
        model = JobItem
        fields = [
            *("id", "name", "type", "level", "status", "action", "step", "error", "note"),
            *("target_id", "via", "via_reference", "size"),
            *("checksums", "attributes", "target_attributes", "target_type", "route", "faults"),
            *("removal", "differences"),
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
