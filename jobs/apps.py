from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "jobs"

    def ready(self) -> None:
        from connectors.concealing import concealed
        from jobs.concealing import conceal

        concealed.connect(conceal)
