"""`motion copy`: connectors and a job made from two paths or URLs, the same ones each time."""

import os
import re
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils.text import slugify

from audit.errors import Refused
from audit.serializers import ConfigurationSerializer, first_error
from connectors import values, variables
from connectors.locks import exclusive
from connectors.models import Connector
from connectors.registry import adapter_class, adapter_names
from connectors.serializers import ConnectorSerializer
from jobs import drafting, operations
from jobs.models import Job
from jobs.run.preflight import about
from jobs.serializers import JobSerializer

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):(?=/)|(offline|mail):")
# As scp and Windows spell it.
_ELSEWHERE = re.compile(r"[\w.-]+@[\w.-]+:|\\\\")


@exclusive("copy")
def copy_job(source: str, target: str, patterns: dict[str, list[str]], **fields: Any) -> Job:
    """Save and return the job, having checked that it can run. A refusal saves nothing."""
    ends = [_connector(source, {k: v for k, v in patterns.items() if v}), _connector(target, None)]
    first, second = (end.candidate(end.validated_data) for end in ends)
    name = f"copy-{first.name}-to-{second.name}"
    existing = Job.objects.filter(name=name).first()
    operations.check(drafting.draft(Job(name=name, source=first, target=second, **fields)))
    if roots := fields.get("roots"):
        # Imported here, since loading the SQL parser would slow every copy without a clause.
        from connectors.clauses import Clause

        with about("roots"), first.open() as opened:
            Clause(roots).try_selects(opened)
    with transaction.atomic():
        for end in ends:
            end.save()
        data = fields | {"name": name, "source": first.name, "target": second.name}
        return _valid(JobSerializer(existing, data)).save()


def _connector(address: str, patterns: dict[str, list[str]] | None) -> ConfigurationSerializer:
    """`patterns` is None for a target, whose scans they would not affect."""
    adapter, settings = _settings(address)
    form = adapter_class(adapter).Settings
    settings = form.prepare(settings, Path.cwd())
    if "path" in settings:
        settings["path"] = os.path.realpath(settings["path"])
    public = {k: v for k, v in settings.items() if k not in form.secret_names()}
    label = slugify(os.path.basename(str(public.get("path") or public.get("url"))).split("?")[0])
    name = f"{label[:40] or adapter}-{values.fingerprint([adapter, public])[:8]}"
    existing = Connector.objects.filter(name=name).first()
    if patterns is None and existing:
        patterns = {k: v for k, v in existing.settings.items() if k in ("include", "exclude")}
    if patterns and not patterns.keys() <= form.base_fields.keys():
        raise Refused("--include and --exclude need a folder as source. Use --roots instead.")
    data = {
        "name": name,
        "adapter": adapter,
        "settings": variables.literal(settings) | (patterns or {}),
    }
    return _valid(ConnectorSerializer(existing, data))


def _settings(address: str) -> tuple[str, dict[str, Any]]:
    if not address:
        raise Refused("A path or URL cannot be empty.")
    scheme = _SCHEME.match(address)
    if not scheme:
        if _ELSEWHERE.match(address) and not os.path.exists(address):
            raise Refused(
                "A folder on a server needs a URL, such as sftp://user@host/folder or "
                "smb://user@host/share/folder. For one on this machine, start with ./"
            )
        # A name without an ending is a folder's, so no other adapter need be loaded for it.
        for name in ("table", "mail") if os.path.splitext(address)[1] else ():
            if settings := adapter_class(name).settings_for(address, Path.cwd()):
                return name, settings
        return "filesystem", {"path": os.path.abspath(os.path.expanduser(address))}
    # One that is named after the scheme spares loading all the others.
    for name in sorted(adapter_names(), key=lambda name: name != (scheme[1] or scheme[2]).lower()):
        if settings := adapter_class(name).settings_for(address, Path.cwd()):
            return name, settings
    # The rest of the URL may hold a password.
    raise Refused(
        f"No adapter takes this {scheme[0]} URL. Give a folder, a table, offline:PATH, mail:PATH, "
        "storage such as sftp://user@host/folder, s3://bucket/folder, smb://host/share or "
        "webdav+https://host/folder, or a database URL such as sqlite:///shop.db or "
        "postgresql://user@host/shop."
    )


def _valid(serializer: ConfigurationSerializer) -> ConfigurationSerializer:
    if not serializer.is_valid():
        keys, message = first_error(serializer.errors)
        raise Refused(": ".join([*keys[-1:], message]))
    return serializer
