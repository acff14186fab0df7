from django.apps import AppConfig


class AuditConfig(AppConfig):
    name = "audit"

    def ready(self) -> None:
        from simple_history.signals import post_create_historical_record

        from audit.revisions import record_history_row

        post_create_historical_record.connect(record_history_row)
