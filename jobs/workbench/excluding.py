from jobs.workbench.corrections import exclude, include  # noqa
