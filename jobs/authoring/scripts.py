"""Saving and deleting scripts."""

from collections.abc import Mapping
from importlib.util import decode_source
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from rest_framework import serializers

from audit.errors import Refused
from audit.serializers import ConfigurationSerializer, Remark, fault_of
from audit.yaml_documents import read_bytes
from jobs.models import Job, Script
from jobs.scripts.checking import check
from jobs.scripts.program import Program
from jobs.serializers import script_kinds


class ScriptSerializer(ConfigurationSerializer):
    """In a project file, whose folder is the context's `base`, `file` can stand for `code`."""

    code = serializers.CharField(trim_whitespace=False, help_text="Python.")
    warnings = serializers.SerializerMethodField(help_text="Such as a name that will be unknown.")

    class Meta:
        model = Script
        fields = [
            *("id", "name", "description", "kind", "code"),
            *("seconds", "megabytes", "on_engine", "warnings"),
        ]

    def get_warnings(self, script: Script) -> list[str]:
        try:
            return check(Program(**script.freeze()))
        except Refused as refusal:
            # It was saved under another version of Python.
            return [str(refusal)]

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and "file" in data:
            data = dict(data)
            with fault_of("file"):
                data["code"] = self._read(data.pop("file"), data)
        return super().to_internal_value(data)

    def _read(self, file: Any, data: Mapping[str, Any]) -> str:
        if "base" not in self.context:
            raise Refused("Only a project file can name a file. Give the code.")
        if "code" in data:
            raise Refused("Give code or file, not both.")
        if not (isinstance(file, str) and file and file.isprintable()):
            raise Refused("Name the file to read, such as tidy.py.")
        try:
            return decode_source(read_bytes(self.context["base"] / file))
        except (SyntaxError, UnicodeError):
            raise Refused(f"Python cannot decode {file}. Save it as UTF-8.") from None

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        with fault_of("code"):
            self._warnings = check(Program(**self.candidate(attrs).freeze()))
        return attrs

    def review(self, subject: Script) -> list[Remark]:
        for job in jobs_using(subject) if subject.pk else ():
            for field, kind in script_kinds(job.type).items():
                if getattr(job, f"{field}_id") == subject.pk and kind != subject.kind:
                    needs = f"Job {job.name!r} needs it to be of kind {kind}."
                    raise serializers.ValidationError({"kind": [f"{needs} Change the job first."]})
        return [(["code"], warning) for warning in self._warnings]


def jobs_using(script: Script) -> QuerySet[Job]:
    return Job.objects.filter(Q(script=script) | Q(error_script=script) | Q(trace_script=script))


def require_unused(script: Script) -> None:
    if job := jobs_using(script).first():
        raise Refused(f"Job {job.name!r} uses script {script.name!r}. Change the job first.")


@transaction.atomic
def delete(script: Script) -> None:
    """Executions keep their own copies."""
    require_unused(script)
    script.delete()
