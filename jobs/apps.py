from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "jobs"

    def ready(self) -> None:
        from connectors.concealing import concealed
        from connectors.scanning import repointed
        from jobs.chains.triggers import fire
        from jobs.concealing import conceal
        from jobs.reporting.outbox import report_stop
        from jobs.run.readdressing import queue_repointed
        from jobs.run.runner import stopped

        concealed.connect(conceal)
        repointed.connect(queue_repointed)
        # In this order, since a report waits for the end of its chain.
        stopped.connect(fire)
        stopped.connect(report_stop)
