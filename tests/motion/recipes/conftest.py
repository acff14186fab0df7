import pytest
from django.core.management import call_command

from jobs import operations
from jobs.models import Job
from jobs.run import foreground
from motion.projects.applying import apply
from tests.api.conftest import api  # noqa: F401 (a fixture)
from tests.console.conftest import console  # noqa: F401 (a fixture)


@pytest.fixture
def start(db, tmp_path):
    """`motion init`, an edit of the file by replacements, and `motion apply`."""

    def start(recipe, edits=None):
        path = tmp_path / "project.yml"
        path.unlink(missing_ok=True)
        call_command("init", recipe, output=str(path))
        text = path.read_text()
        for old, new in (edits or {}).items():
            assert old in text
            text = text.replace(old, str(new))
        path.write_text(text)
        return apply(path)

    return start


def run(name, **options):
    Job.objects.update(runners=1)
    return foreground.run(operations.launch(Job.objects.get(name=name), **options))
