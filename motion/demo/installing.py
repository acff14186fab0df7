"""Put the demo's files in a folder, and its connectors and jobs in Motion."""

import shutil
from pathlib import Path

from audit.errors import Refused
from audit.yaml_documents import Document
from motion.demo import site
from motion.projects.applying import SECTIONS, apply

PROJECT = Path(__file__).with_name("project.yaml")
_MARK = "Demo:"


def install(folder: Path) -> Path:
    """Returns the project file. A site that is there already is kept, with any edits."""
    _require_free_names()
    folder.mkdir(mode=0o700, exist_ok=True)
    if not (folder / "site.db").exists():
        site.generate(folder / "site.db")
    project = shutil.copyfile(PROJECT, folder / PROJECT.name)
    apply(project)
    return project


def _require_free_names() -> None:
    entries = Document(PROJECT.read_bytes(), PROJECT.name).data
    for section, serializer in SECTIONS.items():
        model = serializer.model()
        namesakes = model._default_manager.filter(name__in=entries.get(section, ()))
        if own := namesakes.exclude(description__startswith=_MARK).first():
            raise Refused(
                f"The demo would replace your {model._meta.verbose_name} {str(own)!r}. "
                "Rename that, or give the demo another MOTION_HOME."
            )
