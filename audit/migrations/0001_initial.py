from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="ItemRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("execution_id", models.BigIntegerField(db_index=True)),
                ("job_id", models.BigIntegerField()),
                ("job_name", models.TextField()),
                ("launched_by", models.TextField()),
                ("source", models.TextField(help_text="Connector and tag.")),
                ("target", models.TextField(help_text="Connector and tag.")),
                ("source_id", models.TextField()),
                ("target_id", models.TextField(blank=True)),
                ("name", models.TextField()),
                ("type", models.TextField()),
                ("status", models.CharField(max_length=24)),
                ("action", models.CharField(blank=True, max_length=8)),
                ("error", models.TextField(blank=True)),
                (
                    "checksums",
                    models.TextField(blank=True, help_text="SHA-256 by attachment name, as JSON."),
                ),
                (
                    "trace",
                    models.TextField(
                        blank=True, help_text="In trace mode, the item as it was scanned."
                    ),
                ),
                ("recorded_at", models.DateTimeField()),
            ],
        ),
    ]
