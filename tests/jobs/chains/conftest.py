from textwrap import dedent

import pytest

from jobs import operations
from jobs.chains.triggers import chain_of, followers
from jobs.models import Execution, Job
from jobs.run import foreground
from motion.projects import applying


class Project:
    """Jobs from a project file, between the engine's connectors."""

    def __init__(self, path):
        self.path = path

    def apply(self, text):
        self.path.write_text(dedent(text))
        return applying.apply(self.path)

    def jobs(self, **entries):
        """Each entry is the inside of a YAML mapping."""
        lines = (f"  {name}: {{{keys}}}\n" for name, keys in entries.items())
        return self.apply("jobs:\n" + "".join(lines))

    def launch(self, name, **options):
        return operations.launch(Job.objects.get(name=name), **options)

    def run(self, name, **options):
        return self.finish(self.launch(name, **options))

    def finish(self, execution):
        """Carry it out, with all that it triggers. Returns its chain."""
        foreground.run(execution)
        while waiting := [e for e in followers(execution) if e.status in Execution.ACTIVE]:
            foreground.run(waiting[0])
        return chain_of(execution)


def counts(chain):
    return [execution.counts for execution in chain]


@pytest.fixture
def project(engine, tmp_path):
    return Project(tmp_path / "project.yml")
