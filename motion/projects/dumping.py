"""The configuration as a project file, without secrets."""

from typing import Any

from audit.entries import entry_of
from audit.yaml_documents import to_yaml
from motion.projects.applying import SECTIONS


def dump() -> str:
    project: dict[str, Any] = {section: {} for section in SECTIONS}
    for section, serializer in SECTIONS.items():
        instance: Any
        for instance in serializer.model()._default_manager.all():
            entry = entry_of(serializer, instance)
            entry |= entry.pop("settings", {})
            project[section][instance.name] = entry
    return to_yaml(project)
