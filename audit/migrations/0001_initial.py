import django.db.models.deletion
import django.utils.timezone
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
                ("execution_id", models.BigIntegerField()),
                ("job_id", models.BigIntegerField()),
                ("job_name", models.TextField()),
                (
                    "username",
                    models.TextField(help_text="Who launched, resumed or retried the execution."),
                ),
                (
                    "channel",
                    models.CharField(
                        choices=[
                            ("console", "Console"),
                            ("api", "API"),
                            ("command", "Command"),
                            ("worker", "Worker"),
                        ],
                        max_length=8,
                    ),
                ),
                ("source", models.TextField()),
                ("source_tag", models.TextField()),
                ("target", models.TextField()),
                ("target_tag", models.TextField()),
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
                ("traced", models.BooleanField()),
                ("script_id", models.BigIntegerField(null=True)),
                ("script_name", models.TextField(db_default="")),
                ("computed_at", models.DateTimeField(null=True)),
                ("fetched_at", models.DateTimeField(null=True)),
                ("written_at", models.DateTimeField(null=True)),
                ("recorded_at", models.DateTimeField()),
            ],
            options={
                "ordering": ["-pk"],
                "indexes": [
                    models.Index(fields=["execution_id", "id"], name="record_by_execution")
                ],
            },
        ),
        migrations.CreateModel(
            name="Trace",
            fields=[
                (
                    "record",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="audit.itemrecord",
                    ),
                ),
                (
                    "item",
                    models.TextField(help_text="Its columns, attributes and references, as JSON."),
                ),
                ("body_format", models.CharField(blank=True, max_length=4)),
                ("fetched_body", models.TextField(blank=True)),
                ("transformed_body", models.TextField(blank=True)),
                ("transformed_at", models.DateTimeField(null=True)),
                ("fetched_checksums", models.TextField()),
                ("transformed_checksums", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "entity",
                    models.CharField(help_text="What kind of thing, such as `job`.", max_length=40),
                ),
                ("object_id", models.BigIntegerField()),
                (
                    "name",
                    models.TextField(help_text="The thing's name. For an execution, its job's."),
                ),
                ("number", models.IntegerField(help_text="Counts from 1 for each thing.")),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("created", "Created"),
                            ("changed", "Changed"),
                            ("deleted", "Deleted"),
                        ],
                        max_length=8,
                    ),
                ),
                ("changes", models.TextField(help_text="Old and new value by field, as JSON.")),
                ("username", models.TextField()),
                (
                    "channel",
                    models.CharField(
                        choices=[
                            ("console", "Console"),
                            ("api", "API"),
                            ("command", "Command"),
                            ("worker", "Worker"),
                        ],
                        max_length=8,
                    ),
                ),
                ("recorded_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["-pk"],
                "indexes": [
                    models.Index(fields=["entity", "object_id"], name="revision_by_subject")
                ],
            },
        ),
    ]
