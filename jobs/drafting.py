"""Make an execution of a job, with a frozen copy of all that it is to run with."""

import json
from typing import Any

from connectors.errors import Refused
from connectors.models import Connector
from jobs.models import Execution, Job

_SCRIPTS = ("script", "error_script", "trace_script")


def draft(job: Job, ends: dict[str, Any] | None = None, **fields: Any) -> Execution:
    """An unsaved execution of the job, which may be unsaved too. `ends` replace the job's."""
    source = job.source
    target = job.target if job.type not in (Job.Type.COMPUTATION, Job.Type.SCRIPT) else None
    if ends:
        source, target = (Connector.objects.get(pk=ends[f"{e}_id"]) for e in ("source", "target"))
    elif job.type == Job.Type.DELETION and target is None:
        target = source
        ends = {
            "target_id": job.source_id,
            "target_tag": job.source_tag,
            "target_options": job.source_options,
        }
    frozen: dict[str, Any] = {"job": job.freeze()} | ({"ends": ends} if ends else {})
    frozen |= {"source": _freeze(source), "target": _freeze(target)} | _freeze_reshaping(job)
    fields = {"type": job.type} | fields
    return Execution(job=job, frozen=frozen, source=source, target=target, **fields)


def _freeze(connector: Connector | None) -> dict[str, Any] | None:
    if connector is None:
        return None
    return {"name": connector.name, "adapter": connector.adapter, "settings": connector.settings}


def _freeze_reshaping(job: Job) -> dict[str, Any]:
    frozen = {name: (script := getattr(job, name)) and script.freeze() for name in _SCRIPTS}
    if job.rules is None:
        return frozen | {"rules": None}
    # Imported here, since a plain copy needs no rule language.
    from jobs import rulebooks

    # Through JSON, to be equal to what is stored.
    return frozen | {"rules": json.loads(json.dumps(rulebooks.freeze(job.rules)))}


def has_revised_rules(execution: Execution) -> bool:
    """Whether the job's rules, their lists and types, or its scripts differ from what it runs."""
    if execution.type not in Execution.MOVING:
        return False
    current = _freeze_reshaping(Job.objects.get(pk=execution.job_id))
    frozen = {name: execution.frozen.get(name) for name in current}
    if current["rules"] and frozen["rules"]:
        from jobs.rulebooks import in_effect

        for each in (current, frozen):
            each["rules"] = in_effect(each["rules"], execution)
    return current != frozen


def with_revised_rules(execution: Execution) -> dict[str, Any]:
    job = Job.objects.get(pk=execution.job_id)
    if job.rules_id is None and execution.spec.rules_id:
        raise Refused(f"Job {job.name!r} has no rules any more. Run it again.")
    named = {f"{name}_id": getattr(job, f"{name}_id") for name in ("rules", *_SCRIPTS)}
    return execution.frozen | {"job": execution.frozen["job"] | named} | _freeze_reshaping(job)
