"""The configuration as a project file, without secrets."""

import json
from typing import Any

import yaml

from motion.projects.applying import SECTIONS, defaults


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def dump() -> str:
    project: dict[str, Any] = {}
    for section, serializer in SECTIONS.items():
        optional = defaults(serializer)
        keys = [name for name, field in serializer().fields.items() if not field.read_only]
        project[section] = {}
        for instance in serializer.model()._default_manager.all():
            # Through JSON, for plain types that YAML knows.
            data = json.loads(json.dumps(serializer(instance).data))
            entry = {k: data[k] for k in keys if k not in optional or data[k] != optional[k]}
            entry |= entry.pop("settings", {})
            project[section][entry.pop("name")] = entry
    return yaml.dump(project, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
