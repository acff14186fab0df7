import uuid

import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import connectors.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("connectors", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Cluster",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("machine", models.CharField(max_length=300)),
                ("pid", models.IntegerField()),
                ("workers", models.IntegerField()),
                (
                    "started_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "seen_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
            ],
            options={
                "ordering": ["machine", "pid"],
            },
        ),
        migrations.CreateModel(
            name="Execution",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uid", models.UUIDField(default=uuid.uuid4, editable=False)),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("migration", "Migration"),
                            ("sync", "Sync"),
                            ("computation", "Computation"),
                            ("comparison", "Comparison"),
                            ("deletion", "Deletion"),
                            ("script", "Script"),
                            ("adoption", "Adoption"),
                            ("verification", "Verification"),
                            ("reconciliation", "Reconciliation"),
                            ("undo", "Undo"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("computed", "Computed"),
                            ("transformed", "Transformed"),
                            ("validated", "Validated"),
                            ("planned", "Planned"),
                            ("held", "Held"),
                            ("completed", "Completed"),
                            ("completed_with_errors", "Completed With Errors"),
                            ("aborted", "Aborted"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=24,
                    ),
                ),
                (
                    "frozen",
                    connectors.models.fields.AnyTextJSONField(
                        help_text="Job, connectors, rules and scripts; no secrets."
                    ),
                ),
                ("revision", models.IntegerField(default=0, help_text="The job's, at launch.")),
                (
                    "launched_by",
                    models.CharField(
                        help_text="Or who last resumed or retried it.", max_length=200
                    ),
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
                ("source_pin", models.CharField(blank=True, max_length=200)),
                ("target_pin", models.CharField(blank=True, max_length=200)),
                (
                    "encoded_source",
                    models.TextField(blank=True, help_text="The source's description and store."),
                ),
                (
                    "encoded_shape",
                    models.TextField(blank=True, help_text="What its rules make of that."),
                ),
                (
                    "update_number",
                    models.BigIntegerField(help_text="The catalog's, when computed.", null=True),
                ),
                (
                    "selection",
                    models.BinaryField(default=b"", help_text="A sync's Standings, packed."),
                ),
                ("background", models.BooleanField(default=False, help_text="Workers run it.")),
                ("scans", models.BooleanField(default=True)),
                (
                    "until",
                    models.CharField(
                        blank=True, help_text="The phase to pause after.", max_length=12
                    ),
                ),
                (
                    "until_before",
                    models.CharField(
                        blank=True, help_text="Before a checksum step.", max_length=12
                    ),
                ),
                (
                    "reselect",
                    models.BooleanField(
                        default=False, help_text="Compute again if the source changed."
                    ),
                ),
                (
                    "from_plan",
                    models.BooleanField(
                        default=False, help_text="Do only what was decided before."
                    ),
                ),
                (
                    "allow_deletes",
                    models.BigIntegerField(default=0, help_text="How many somebody has allowed."),
                ),
                (
                    "sample",
                    models.PositiveIntegerField(help_text="Take only this many roots.", null=True),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "requested_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Its place in the queue."
                    ),
                ),
                (
                    "woken_at",
                    models.DateTimeField(help_text="When a worker last took it up.", null=True),
                ),
                ("finished_at", models.DateTimeField(null=True)),
                ("total", models.BigIntegerField(default=0)),
                (
                    "hashed",
                    models.BigIntegerField(
                        default=0, help_text="Job items that have a content hash."
                    ),
                ),
                ("counts", models.JSONField(default=dict, help_text="Job items by status.")),
                (
                    "actions",
                    models.JSONField(default=dict, help_text="Writes that were made, by action."),
                ),
                (
                    "due",
                    models.JSONField(
                        default=dict, help_text="Writes that are still to make, by action."
                    ),
                ),
                (
                    "plan",
                    models.JSONField(
                        default=dict, help_text="Its plan's numbers, until an item changes."
                    ),
                ),
                (
                    "phases",
                    models.JSONField(
                        default=dict, help_text="Times, items, errors and bytes by phase."
                    ),
                ),
                (
                    "unseen",
                    models.JSONField(default=list, help_text="What its scan could not see."),
                ),
                (
                    "dropped",
                    connectors.models.fields.AnyTextJSONField(
                        default=list, help_text="What its rules left out of the items."
                    ),
                ),
                ("notes", models.JSONField(default=list)),
                (
                    "closing_notes",
                    models.JSONField(default=list, help_text="The target's, when it last ended."),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "refused",
                    models.BooleanField(
                        default=False, help_text="It failed on a fault in the request."
                    ),
                ),
                (
                    "catalog",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="executions",
                        to="connectors.catalog",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="source_executions",
                        to="connectors.connector",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="target_executions",
                        to="connectors.connector",
                    ),
                ),
                (
                    "triggered_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="triggered",
                        to="jobs.execution",
                    ),
                ),
                (
                    "undoes",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="undos",
                        to="jobs.execution",
                    ),
                ),
                (
                    "verifies",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="verifications",
                        to="jobs.execution",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                ("description", models.TextField(blank=True)),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("migration", "Migration"),
                            ("sync", "Sync"),
                            ("computation", "Computation"),
                            ("comparison", "Comparison"),
                            ("deletion", "Deletion"),
                            ("script", "Script"),
                        ],
                        default="migration",
                        max_length=16,
                    ),
                ),
                ("source_tag", models.CharField(blank=True, max_length=200)),
                ("source_options", models.JSONField(blank=True, default=dict)),
                ("target_tag", models.CharField(blank=True, max_length=200)),
                ("target_options", models.JSONField(blank=True, default=dict)),
                (
                    "roots",
                    models.TextField(
                        blank=True, help_text="A clause. With no roots, all items are taken."
                    ),
                ),
                (
                    "root_ids",
                    connectors.models.fields.AnyTextJSONField(
                        blank=True, default=list, help_text="Ids, in place of a clause."
                    ),
                ),
                (
                    "references",
                    models.JSONField(
                        blank=True, default=list, help_text="Reference types to follow."
                    ),
                ),
                (
                    "expand_strong",
                    models.BooleanField(default=True, help_text="Take what the items require."),
                ),
                (
                    "filter_while",
                    models.TextField(blank=True, help_text="Expand only through matching items."),
                ),
                (
                    "filter_after",
                    models.TextField(blank=True, help_text="Keep only matching items."),
                ),
                (
                    "conflict",
                    models.CharField(
                        choices=[
                            ("protect", "Protect"),
                            ("ignore", "Ignore"),
                            ("overwrite", "Overwrite"),
                            ("overwrite_if_newer", "Overwrite If Newer"),
                            ("overwrite_if_differs", "Overwrite If Differs"),
                        ],
                        default="protect",
                        help_text="What to do with a target item that Motion did not write, or that has changed.",
                        max_length=24,
                    ),
                ),
                ("system_item_overwrite_allowed", models.BooleanField(default=False)),
                (
                    "mark_failed_by_reference",
                    models.BooleanField(
                        default=True,
                        help_text="Hold back an item when one that it requires has failed.",
                    ),
                ),
                (
                    "permissions",
                    models.CharField(
                        choices=[("source", "Source"), ("target", "Target")],
                        default="source",
                        help_text="Keep the source's permissions, or let the target give its own.",
                        max_length=8,
                    ),
                ),
                (
                    "compare",
                    models.JSONField(
                        blank=True, default=list, help_text="What a comparison goes by."
                    ),
                ),
                (
                    "mirror",
                    models.BooleanField(
                        default=False,
                        help_text="Also repair edits made on the target, and remove extras there.",
                    ),
                ),
                (
                    "transactional",
                    models.BooleanField(default=False, help_text="Sync all of it or nothing."),
                ),
                (
                    "batch_size",
                    models.PositiveIntegerField(
                        default=50,
                        help_text="How many items a sync takes at a time.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2000),
                        ],
                    ),
                ),
                (
                    "allow_deletes",
                    models.PositiveBigIntegerField(
                        default=0, help_text="How many deletes never need a confirmation."
                    ),
                ),
                (
                    "keep_originals",
                    models.PositiveIntegerField(
                        default=30,
                        help_text="For how many days an undo can restore what is replaced. With 0, none is saved.",
                        validators=[django.core.validators.MaxValueValidator(36500)],
                    ),
                ),
                (
                    "read_back",
                    models.BooleanField(
                        default=False, help_text="Check each item after its write."
                    ),
                ),
                (
                    "retries",
                    models.PositiveSmallIntegerField(
                        default=3,
                        help_text="After a passing fault.",
                        validators=[django.core.validators.MaxValueValidator(20)],
                    ),
                ),
                (
                    "patience",
                    models.PositiveIntegerField(
                        default=60,
                        help_text="Seconds to wait for a system that has gone away.",
                        validators=[django.core.validators.MaxValueValidator(86400)],
                    ),
                ),
                (
                    "runners",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="The most processes at once. By default all workers, or four in a command.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(64),
                        ],
                    ),
                ),
                (
                    "audit",
                    models.CharField(
                        choices=[("none", "None"), ("audit", "Audit"), ("trace", "Trace")],
                        default="audit",
                        max_length=8,
                    ),
                ),
                (
                    "log_level",
                    models.CharField(
                        choices=[
                            ("debug", "Debug"),
                            ("info", "Info"),
                            ("warning", "Warning"),
                            ("error", "Error"),
                        ],
                        default="info",
                        max_length=8,
                    ),
                ),
                (
                    "schedule",
                    models.JSONField(blank=True, default=dict, help_text="When it runs by itself."),
                ),
                (
                    "trigger_statuses",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Items with these are handed on as that job's roots.",
                    ),
                ),
                (
                    "report",
                    models.JSONField(blank=True, default=dict, help_text="Who hears how it went."),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="source_jobs",
                        to="connectors.connector",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="target_jobs",
                        to="connectors.connector",
                    ),
                ),
                (
                    "trigger_job",
                    models.ForeignKey(
                        blank=True,
                        help_text="Starts after this one has succeeded.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="triggering_jobs",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("id", connectors.models.fields.RowKeyField(primary_key=True, serialize=False)),
                ("target_id", models.TextField()),
                (
                    "place",
                    models.CharField(help_text="The key of the folded target id.", max_length=200),
                ),
                (
                    "created",
                    models.BooleanField(
                        help_text="Motion made the target item; it did not adopt it."
                    ),
                ),
                (
                    "revision",
                    models.BigIntegerField(help_text="Of the catalog item that was last written."),
                ),
                ("source_stamp", models.TextField()),
                ("target_stamp", models.TextField()),
                ("digest", models.TextField()),
                ("checksums", models.TextField()),
                ("shortfall", models.TextField(help_text="What of the item did not arrive.")),
                (
                    "incomplete",
                    models.BooleanField(help_text="A strong reference is still left out."),
                ),
                (
                    "stale",
                    models.BooleanField(
                        help_text="Due to be written again, though the source is the same."
                    ),
                ),
                ("unresolved", models.TextField(default="", help_text="For the link report.")),
                (
                    "addresses",
                    models.TextField(
                        default="", help_text="A fingerprint of those that bodies use."
                    ),
                ),
                ("execution_id", models.BigIntegerField()),
                ("action", models.CharField(max_length=8)),
                ("intended", models.BooleanField()),
                ("digest_before", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="MappingList",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                ("description", models.TextField(blank=True)),
                ("entries", models.JSONField(blank=True, default=list)),
                (
                    "exact",
                    models.BooleanField(
                        default=True,
                        help_text="Otherwise a value matches the first key that it contains.",
                    ),
                ),
                ("case_sensitive", models.BooleanField(default=False)),
                (
                    "missing_is_error",
                    models.BooleanField(
                        default=False, help_text="Fail an item whose value has no entry."
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="ObjectType",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                ("description", models.TextField(blank=True)),
                ("attributes", models.JSONField(blank=True, default=list)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Pruning",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
            ],
        ),
        migrations.CreateModel(
            name="Restore",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("taken_at", models.DateTimeField(help_text="When the backup was.")),
                ("restored_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_execution", models.BigIntegerField()),
                ("last_job", models.BigIntegerField()),
                ("last_pair", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Script",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                ("description", models.TextField(blank=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("migration", "Migration"),
                            ("comparison", "Comparison"),
                            ("error_handling", "Error Handling"),
                            ("job", "Job"),
                            ("trace", "Trace"),
                        ],
                        default="migration",
                        max_length=16,
                    ),
                ),
                ("code", models.TextField()),
                (
                    "seconds",
                    models.PositiveIntegerField(
                        default=30,
                        help_text="How long it may take over one item.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                    ),
                ),
                (
                    "megabytes",
                    models.PositiveIntegerField(
                        default=512,
                        help_text="How much memory it may use.",
                        validators=[
                            django.core.validators.MinValueValidator(64),
                            django.core.validators.MaxValueValidator(65536),
                        ],
                    ),
                ),
                (
                    "on_engine",
                    models.BooleanField(
                        default=False,
                        help_text="Run a job script here, even if its connector is a remote one.",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="StorageMark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="Of a file that only that storage has.", max_length=200
                    ),
                ),
                (
                    "place",
                    models.TextField(help_text="The value of MOTION_STORAGE when it was made."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Journal",
            fields=[
                (
                    "execution",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="jobs.execution",
                    ),
                ),
                (
                    "kept_until",
                    models.DateTimeField(db_index=True, help_text="None once purged.", null=True),
                ),
                (
                    "undone",
                    models.BooleanField(default=False, help_text="An undo has been launched."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HistoricalMappingList",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(db_index=True, max_length=200)),
                ("description", models.TextField(blank=True)),
                ("entries", models.JSONField(blank=True, default=list)),
                (
                    "exact",
                    models.BooleanField(
                        default=True,
                        help_text="Otherwise a value matches the first key that it contains.",
                    ),
                ),
                ("case_sensitive", models.BooleanField(default=False)),
                (
                    "missing_is_error",
                    models.BooleanField(
                        default=False, help_text="Fail an item whose value has no entry."
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical mapping list",
                "verbose_name_plural": "historical mapping lists",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalObjectType",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(db_index=True, max_length=200)),
                ("description", models.TextField(blank=True)),
                ("attributes", models.JSONField(blank=True, default=list)),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical object type",
                "verbose_name_plural": "historical object types",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalRuleSet",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(db_index=True, max_length=200)),
                ("description", models.TextField(blank=True)),
                (
                    "unmatched",
                    models.CharField(
                        choices=[("skip", "Skip"), ("copy", "Copy"), ("fail", "Fail")],
                        default="skip",
                        help_text="What becomes of an item that no route matches.",
                        max_length=4,
                    ),
                ),
                (
                    "date_order",
                    models.CharField(
                        blank=True,
                        choices=[("dmy", "Day first"), ("mdy", "Month first")],
                        help_text="Settles a text such as 03/04/2020.",
                        max_length=3,
                    ),
                ),
                (
                    "decimal_mark",
                    models.CharField(
                        blank=True,
                        choices=[("point", "Point"), ("comma", "Comma")],
                        help_text="Settles a text such as 1,234.",
                        max_length=5,
                    ),
                ),
                ("routes", models.JSONField(blank=True, default=list)),
                (
                    "mapping_lists",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="Its own. They hide global lists of the same name.",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="Whose items the editor tries the rules on. By default a job's that uses them.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="connectors.connector",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical rule set",
                "verbose_name_plural": "historical rule sets",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalScript",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(db_index=True, max_length=200)),
                ("description", models.TextField(blank=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("migration", "Migration"),
                            ("comparison", "Comparison"),
                            ("error_handling", "Error Handling"),
                            ("job", "Job"),
                            ("trace", "Trace"),
                        ],
                        default="migration",
                        max_length=16,
                    ),
                ),
                ("code", models.TextField()),
                (
                    "seconds",
                    models.PositiveIntegerField(
                        default=30,
                        help_text="How long it may take over one item.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                    ),
                ),
                (
                    "megabytes",
                    models.PositiveIntegerField(
                        default=512,
                        help_text="How much memory it may use.",
                        validators=[
                            django.core.validators.MinValueValidator(64),
                            django.core.validators.MaxValueValidator(65536),
                        ],
                    ),
                ),
                (
                    "on_engine",
                    models.BooleanField(
                        default=False,
                        help_text="Run a job script here, even if its connector is a remote one.",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical script",
                "verbose_name_plural": "historical scripts",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalExecution",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("migration", "Migration"),
                            ("sync", "Sync"),
                            ("computation", "Computation"),
                            ("comparison", "Comparison"),
                            ("deletion", "Deletion"),
                            ("script", "Script"),
                            ("adoption", "Adoption"),
                            ("verification", "Verification"),
                            ("reconciliation", "Reconciliation"),
                            ("undo", "Undo"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("computed", "Computed"),
                            ("transformed", "Transformed"),
                            ("validated", "Validated"),
                            ("planned", "Planned"),
                            ("held", "Held"),
                            ("completed", "Completed"),
                            ("completed_with_errors", "Completed With Errors"),
                            ("aborted", "Aborted"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=24,
                    ),
                ),
                ("revision", models.IntegerField(default=0, help_text="The job's, at launch.")),
                (
                    "launched_by",
                    models.CharField(
                        help_text="Or who last resumed or retried it.", max_length=200
                    ),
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
                ("source_pin", models.CharField(blank=True, max_length=200)),
                ("target_pin", models.CharField(blank=True, max_length=200)),
                ("background", models.BooleanField(default=False, help_text="Workers run it.")),
                ("scans", models.BooleanField(default=True)),
                (
                    "until",
                    models.CharField(
                        blank=True, help_text="The phase to pause after.", max_length=12
                    ),
                ),
                (
                    "allow_deletes",
                    models.BigIntegerField(default=0, help_text="How many somebody has allowed."),
                ),
                (
                    "sample",
                    models.PositiveIntegerField(help_text="Take only this many roots.", null=True),
                ),
                ("total", models.BigIntegerField(default=0)),
                ("counts", models.JSONField(default=dict, help_text="Job items by status.")),
                (
                    "actions",
                    models.JSONField(default=dict, help_text="Writes that were made, by action."),
                ),
                (
                    "due",
                    models.JSONField(
                        default=dict, help_text="Writes that are still to make, by action."
                    ),
                ),
                ("notes", models.JSONField(default=list)),
                (
                    "closing_notes",
                    models.JSONField(default=list, help_text="The target's, when it last ended."),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "refused",
                    models.BooleanField(
                        default=False, help_text="It failed on a fault in the request."
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="connectors.connector",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="connectors.connector",
                    ),
                ),
                (
                    "triggered_by",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.execution",
                    ),
                ),
                (
                    "undoes",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.execution",
                    ),
                ),
                (
                    "verifies",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.execution",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical execution",
                "verbose_name_plural": "historical executions",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.AddField(
            model_name="execution",
            name="job",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="executions",
                to="jobs.job",
            ),
        ),
        migrations.CreateModel(
            name="Exclusion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("attribute", models.TextField()),
                (
                    "value",
                    models.TextField(
                        blank=True, help_text="As text; escaped. Empty for having none."
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exclusions",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "ordering": ["attribute", "value"],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.UUIDField(default=uuid.uuid4, help_text="The same in every attempt."),
                ),
                (
                    "medium",
                    models.CharField(
                        choices=[("mail", "Mail"), ("webhook", "Webhook")], max_length=8
                    ),
                ),
                ("receiver", models.TextField(help_text="An address, or a webhook's name.")),
                (
                    "summary",
                    connectors.models.fields.AnyTextJSONField(
                        help_text="How the run stood when it stopped."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="None if given up.", null=True
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                (
                    "execution",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="deliveries",
                        to="jobs.execution",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="LateClue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("job_item_id", models.BigIntegerField()),
                ("text", models.TextField(help_text="What the target recognises the item by.")),
                (
                    "execution",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="late_clues",
                        to="jobs.execution",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "link", "job", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="holds",
                        to="jobs.job",
                    ),
                ),
                (
                    "link",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="holds",
                        to="jobs.link",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AwaitedReference",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("to_key", models.CharField(max_length=200)),
                (
                    "link",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="awaited",
                        to="jobs.link",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Pair",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("target_tag", models.CharField(max_length=200)),
                ("source_location", models.TextField()),
                ("source_instance", models.TextField(blank=True)),
                ("target_location", models.TextField()),
                ("target_instance", models.TextField(blank=True)),
                (
                    "reset_after",
                    models.BigIntegerField(
                        default=0, help_text="The last execution before a reset."
                    ),
                ),
                (
                    "readdressed",
                    models.BooleanField(default=False, help_text="A write has changed a URL."),
                ),
                (
                    "unswept",
                    models.BooleanField(
                        default=False, help_text="A runner broke off while writing."
                    ),
                ),
                (
                    "restore_id",
                    models.BigIntegerField(default=0, help_text="The last that it has heard of."),
                ),
                (
                    "doubts",
                    models.BinaryField(
                        default=b"", help_text="A byte for each catalog item, packed."
                    ),
                ),
                (
                    "trusted_until",
                    models.BigIntegerField(default=0, help_text="The last execution before those."),
                ),
                (
                    "catalog",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pairs",
                        to="connectors.catalog",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pairs",
                        to="connectors.connector",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="link",
            name="pair",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="links",
                to="jobs.pair",
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="pair",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="executions",
                to="jobs.pair",
            ),
        ),
        migrations.CreateModel(
            name="Clue",
            fields=[
                ("id", connectors.models.fields.RowKeyField(primary_key=True, serialize=False)),
                ("text", models.TextField(help_text="What the target recognises the item by.")),
                ("revision", models.BigIntegerField()),
                ("source_stamp", models.TextField()),
                ("execution_id", models.BigIntegerField()),
                ("followed", models.BooleanField(help_text="The item has been looked for.")),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "pair",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="clues",
                        to="jobs.pair",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Proof",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source_location", models.TextField()),
                ("target_location", models.TextField()),
                (
                    "links_tag",
                    models.CharField(help_text="The target tag of the links.", max_length=200),
                ),
                (
                    "history_id",
                    models.BigIntegerField(
                        help_text="The executions' last history row, at the scan."
                    ),
                ),
                ("scanned_at", models.DateTimeField()),
                (
                    "sealed_at",
                    models.DateTimeField(help_text="When all was accounted for.", null=True),
                ),
                (
                    "totals",
                    models.JSONField(default=dict, help_text="Items and bytes by kind of finding."),
                ),
                (
                    "digest",
                    models.CharField(
                        blank=True, help_text="Of the list of findings.", max_length=64
                    ),
                ),
                ("version", models.CharField(blank=True, help_text="Motion's.", max_length=40)),
                (
                    "execution",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="proof",
                        to="jobs.execution",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Remnant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("catalog_item_id", models.BigIntegerField()),
                ("target_id", models.TextField()),
                ("place", models.CharField(max_length=200)),
                ("target_stamp", models.TextField()),
                ("digest", models.TextField()),
                (
                    "in_the_way",
                    models.BooleanField(help_text="The item cannot arrive until this has gone."),
                ),
                ("execution_id", models.BigIntegerField()),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="remnants",
                        to="jobs.job",
                    ),
                ),
                (
                    "pair",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="remnants",
                        to="jobs.pair",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Resolution",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "removal",
                    models.CharField(blank=True, help_text="As its job item had it.", max_length=6),
                ),
                (
                    "keep",
                    models.CharField(
                        choices=[("source", "Source"), ("target", "Target")], max_length=6
                    ),
                ),
                (
                    "leaves_out",
                    models.BooleanField(default=False, help_text="Its fault was not a difference."),
                ),
                ("overruled_stamp", models.TextField(help_text="The losing side's.")),
                (
                    "catalog_item",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="connectors.catalogitem",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="resolutions",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reversal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("place", models.CharField(max_length=200)),
                ("target_id", models.TextField()),
                ("catalog_item_id", models.BigIntegerField(null=True)),
                (
                    "job_item_id",
                    models.BigIntegerField(db_index=True, help_text="The undo's.", null=True),
                ),
                (
                    "written",
                    models.BooleanField(db_default=False, help_text="It wrote there, or meant to."),
                ),
                (
                    "expected",
                    models.BooleanField(
                        db_default=False, help_text="If that is gone, others took it."
                    ),
                ),
                ("stamp", models.TextField(db_default="")),
                ("digest", models.TextField(db_default="", help_text="A container may have none.")),
                (
                    "other_digest",
                    models.TextField(db_default="", help_text="Where a write was cut short."),
                ),
                (
                    "clue",
                    models.TextField(
                        db_default="", help_text="To a restore whose outcome is not recorded."
                    ),
                ),
                (
                    "undo",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reversals",
                        to="jobs.execution",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RuleSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                ("description", models.TextField(blank=True)),
                (
                    "unmatched",
                    models.CharField(
                        choices=[("skip", "Skip"), ("copy", "Copy"), ("fail", "Fail")],
                        default="skip",
                        help_text="What becomes of an item that no route matches.",
                        max_length=4,
                    ),
                ),
                (
                    "date_order",
                    models.CharField(
                        blank=True,
                        choices=[("dmy", "Day first"), ("mdy", "Month first")],
                        help_text="Settles a text such as 03/04/2020.",
                        max_length=3,
                    ),
                ),
                (
                    "decimal_mark",
                    models.CharField(
                        blank=True,
                        choices=[("point", "Point"), ("comma", "Comma")],
                        help_text="Settles a text such as 1,234.",
                        max_length=5,
                    ),
                ),
                ("routes", models.JSONField(blank=True, default=list)),
                (
                    "mapping_lists",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="Its own. They hide global lists of the same name.",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        help_text="Whose items the editor tries the rules on. By default a job's that uses them.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="rule_sets",
                        to="connectors.connector",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="job",
            name="rules",
            field=models.ForeignKey(
                blank=True,
                help_text="Reshapes and validates each item.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="jobs",
                to="jobs.ruleset",
            ),
        ),
        migrations.CreateModel(
            name="Runner",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("machine", models.CharField(max_length=300)),
                ("pid", models.IntegerField()),
                ("expires_at", models.DateTimeField()),
                (
                    "execution",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runners",
                        to="jobs.execution",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="job",
            name="error_script",
            field=models.ForeignKey(
                blank=True,
                help_text="Gets each item that fails, and may ask for a retry.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="handled_jobs",
                to="jobs.script",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="script",
            field=models.ForeignKey(
                blank=True,
                help_text="Edits, compares or processes each item, by the job's type.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="jobs",
                to="jobs.script",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="trace_script",
            field=models.ForeignKey(
                blank=True,
                help_text="With `audit: trace`, picks the items to trace.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="traced_jobs",
                to="jobs.script",
            ),
        ),
        migrations.CreateModel(
            name="HistoricalJob",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(db_index=True, max_length=200)),
                ("description", models.TextField(blank=True)),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("migration", "Migration"),
                            ("sync", "Sync"),
                            ("computation", "Computation"),
                            ("comparison", "Comparison"),
                            ("deletion", "Deletion"),
                            ("script", "Script"),
                        ],
                        default="migration",
                        max_length=16,
                    ),
                ),
                ("source_tag", models.CharField(blank=True, max_length=200)),
                ("source_options", models.JSONField(blank=True, default=dict)),
                ("target_tag", models.CharField(blank=True, max_length=200)),
                ("target_options", models.JSONField(blank=True, default=dict)),
                (
                    "roots",
                    models.TextField(
                        blank=True, help_text="A clause. With no roots, all items are taken."
                    ),
                ),
                (
                    "root_ids",
                    connectors.models.fields.AnyTextJSONField(
                        blank=True, default=list, help_text="Ids, in place of a clause."
                    ),
                ),
                (
                    "references",
                    models.JSONField(
                        blank=True, default=list, help_text="Reference types to follow."
                    ),
                ),
                (
                    "expand_strong",
                    models.BooleanField(default=True, help_text="Take what the items require."),
                ),
                (
                    "filter_while",
                    models.TextField(blank=True, help_text="Expand only through matching items."),
                ),
                (
                    "filter_after",
                    models.TextField(blank=True, help_text="Keep only matching items."),
                ),
                (
                    "conflict",
                    models.CharField(
                        choices=[
                            ("protect", "Protect"),
                            ("ignore", "Ignore"),
                            ("overwrite", "Overwrite"),
                            ("overwrite_if_newer", "Overwrite If Newer"),
                            ("overwrite_if_differs", "Overwrite If Differs"),
                        ],
                        default="protect",
                        help_text="What to do with a target item that Motion did not write, or that has changed.",
                        max_length=24,
                    ),
                ),
                ("system_item_overwrite_allowed", models.BooleanField(default=False)),
                (
                    "mark_failed_by_reference",
                    models.BooleanField(
                        default=True,
                        help_text="Hold back an item when one that it requires has failed.",
                    ),
                ),
                (
                    "permissions",
                    models.CharField(
                        choices=[("source", "Source"), ("target", "Target")],
                        default="source",
                        help_text="Keep the source's permissions, or let the target give its own.",
                        max_length=8,
                    ),
                ),
                (
                    "compare",
                    models.JSONField(
                        blank=True, default=list, help_text="What a comparison goes by."
                    ),
                ),
                (
                    "mirror",
                    models.BooleanField(
                        default=False,
                        help_text="Also repair edits made on the target, and remove extras there.",
                    ),
                ),
                (
                    "transactional",
                    models.BooleanField(default=False, help_text="Sync all of it or nothing."),
                ),
                (
                    "batch_size",
                    models.PositiveIntegerField(
                        default=50,
                        help_text="How many items a sync takes at a time.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2000),
                        ],
                    ),
                ),
                (
                    "allow_deletes",
                    models.PositiveBigIntegerField(
                        default=0, help_text="How many deletes never need a confirmation."
                    ),
                ),
                (
                    "keep_originals",
                    models.PositiveIntegerField(
                        default=30,
                        help_text="For how many days an undo can restore what is replaced. With 0, none is saved.",
                        validators=[django.core.validators.MaxValueValidator(36500)],
                    ),
                ),
                (
                    "read_back",
                    models.BooleanField(
                        default=False, help_text="Check each item after its write."
                    ),
                ),
                (
                    "retries",
                    models.PositiveSmallIntegerField(
                        default=3,
                        help_text="After a passing fault.",
                        validators=[django.core.validators.MaxValueValidator(20)],
                    ),
                ),
                (
                    "patience",
                    models.PositiveIntegerField(
                        default=60,
                        help_text="Seconds to wait for a system that has gone away.",
                        validators=[django.core.validators.MaxValueValidator(86400)],
                    ),
                ),
                (
                    "runners",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="The most processes at once. By default all workers, or four in a command.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(64),
                        ],
                    ),
                ),
                (
                    "audit",
                    models.CharField(
                        choices=[("none", "None"), ("audit", "Audit"), ("trace", "Trace")],
                        default="audit",
                        max_length=8,
                    ),
                ),
                (
                    "log_level",
                    models.CharField(
                        choices=[
                            ("debug", "Debug"),
                            ("info", "Info"),
                            ("warning", "Warning"),
                            ("error", "Error"),
                        ],
                        default="info",
                        max_length=8,
                    ),
                ),
                (
                    "schedule",
                    models.JSONField(blank=True, default=dict, help_text="When it runs by itself."),
                ),
                (
                    "trigger_statuses",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Items with these are handed on as that job's roots.",
                    ),
                ),
                (
                    "report",
                    models.JSONField(blank=True, default=dict, help_text="Who hears how it went."),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="connectors.connector",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="connectors.connector",
                    ),
                ),
                (
                    "trigger_job",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="Starts after this one has succeeded.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "rules",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="Reshapes and validates each item.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.ruleset",
                    ),
                ),
                (
                    "error_script",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="Gets each item that fails, and may ask for a retry.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.script",
                    ),
                ),
                (
                    "script",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="Edits, compares or processes each item, by the job's type.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.script",
                    ),
                ),
                (
                    "trace_script",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="With `audit: trace`, picks the items to trace.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.script",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical job",
                "verbose_name_plural": "historical jobs",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="SharedContent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("content_hash", models.CharField(max_length=64)),
                (
                    "execution",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shared_contents",
                        to="jobs.execution",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="SideCreation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("target_id", models.TextField()),
                ("place", models.CharField(max_length=200)),
                ("execution_id", models.BigIntegerField()),
                (
                    "pair",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="side_creations",
                        to="jobs.pair",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StoredChunk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("folder", models.CharField(db_index=True, max_length=200)),
                ("name", models.CharField(max_length=200)),
                ("start", models.BigIntegerField(help_text="Its position in the file.")),
                ("data", models.BinaryField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("folder"), models.F("name"), models.F("start"), name="one_chunk"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="SyncState",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("client", models.CharField(max_length=16)),
                (
                    "position",
                    models.BigIntegerField(default=0, help_text="The catalog's update number."),
                ),
                (
                    "standings",
                    models.BinaryField(
                        default=b"", help_text="Of the items at that position, packed."
                    ),
                ),
                (
                    "unsettled",
                    models.BigIntegerField(default=0, help_text="How many of those are due."),
                ),
                (
                    "oldest_due",
                    models.BigIntegerField(help_text="Their lowest update number.", null=True),
                ),
                (
                    "routes",
                    models.JSONField(
                        default=list, help_text="The routes taken so far, with their types."
                    ),
                ),
                (
                    "computed_at",
                    models.DateTimeField(help_text="When that position was read.", null=True),
                ),
                (
                    "version",
                    models.BigIntegerField(
                        default=0, help_text="Goes up when a sync or a person acts."
                    ),
                ),
                (
                    "writer",
                    models.BigIntegerField(
                        default=0, help_text="The execution that began this version."
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sync_state",
                        to="jobs.job",
                    ),
                ),
                (
                    "pair",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sync_states",
                        to="jobs.pair",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.IntegerField()),
                (
                    "phase",
                    models.CharField(
                        choices=[
                            ("scan", "Scan"),
                            ("compute", "Compute"),
                            ("checksum", "Checksum"),
                            ("transform", "Transform"),
                            ("validate", "Validate"),
                            ("decide", "Decide"),
                            ("check", "Check"),
                            ("begin", "Begin"),
                            ("stage", "Stage"),
                            ("write", "Write"),
                            ("delete", "Delete"),
                            ("catch_up", "Catch Up"),
                            ("compare", "Compare"),
                            ("process", "Process"),
                            ("finish", "Finish"),
                            ("verify", "Verify"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "after",
                    models.IntegerField(help_text="It waits for all tasks up to this number."),
                ),
                (
                    "first",
                    models.BigIntegerField(
                        default=0, help_text="The position of its first job item."
                    ),
                ),
                (
                    "end",
                    models.BigIntegerField(default=0, help_text="The position after its last."),
                ),
                ("done", models.BooleanField(default=False)),
                ("fence", models.IntegerField(default=0, help_text="Goes up with each lease.")),
                ("started_at", models.DateTimeField(null=True)),
                (
                    "items",
                    models.IntegerField(default=0, help_text="That it took up, the last time."),
                ),
                ("written", models.IntegerField(default=0)),
                ("bytes", models.BigIntegerField(default=0)),
                (
                    "execution",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
                        to="jobs.execution",
                    ),
                ),
                (
                    "runner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="tasks",
                        to="jobs.runner",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("value", models.TextField()),
                ("position", models.BigIntegerField()),
                ("previous", models.BigIntegerField(help_text="The position before.")),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("synced", "Synced"),
                            ("adopted", "Adopted"),
                            ("uploaded", "Uploaded"),
                            ("rolled_back", "Rolled Back"),
                            ("undone", "Undone"),
                        ],
                        max_length=12,
                    ),
                ),
                ("execution_id", models.BigIntegerField(null=True)),
                ("username", models.TextField()),
                ("recorded_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", connectors.models.fields.RowKeyField(primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("verified", "Verified"),
                            ("source_changed", "Changed at the source since"),
                            ("target_changed", "Changed or corrupted on the target"),
                            ("missing", "Missing from the target"),
                            ("failed", "Failed"),
                            ("conflict", "In conflict"),
                            ("partially_imported", "Partially imported"),
                            ("unseen", "Not seen by the scan"),
                            ("excluded", "Excluded"),
                            ("not_matched", "Matched by no route"),
                            ("kept", "Kept as the target has it"),
                            ("unsupported", "Has nothing that the target can hold"),
                            ("outside", "Outside the job's selection"),
                            ("out_of_scope", "No longer reached by the connector"),
                            ("unscanned", "Part of the source that could not be listed"),
                            ("left", "Left the source, still on the target"),
                            ("orphaned", "Orphaned on the target"),
                            ("extra", "Extra on a mirror"),
                            ("unreached", "No longer reached, still on the target"),
                            ("target_only", "Only on the target"),
                        ],
                        help_text="Empty until it is read.",
                        max_length=20,
                    ),
                ),
                ("source_id", models.TextField(db_default="")),
                ("target_id", models.TextField(db_default="")),
                ("type", models.TextField(db_default="")),
                ("size", models.BigIntegerField(db_default=0)),
                ("source_checksum", models.CharField(db_default="", max_length=64)),
                ("target_checksum", models.CharField(db_default="", max_length=64)),
                (
                    "last_execution",
                    models.BigIntegerField(
                        help_text="The one that it failed in, or else that wrote it.", null=True
                    ),
                ),
                ("remark", models.TextField(db_default="")),
                (
                    "execution",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="findings",
                        to="jobs.execution",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "indexes": [
                    models.Index(fields=["execution", "kind", "id"], name="finding_by_kind")
                ],
            },
        ),
        migrations.CreateModel(
            name="FormerAddress",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tag", models.CharField(max_length=200)),
                ("key", models.CharField(max_length=200)),
                ("role", models.TextField()),
                ("item", models.TextField(help_text="Its id now.")),
                (
                    "target",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="connectors.connector",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("target"),
                        models.F("tag"),
                        models.F("key"),
                        name="one_former_address",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="FormerLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("link_id", models.BigIntegerField()),
                ("place", models.CharField(max_length=200)),
                ("target_id", models.TextField()),
                (
                    "state",
                    models.TextField(
                        help_text="Its fields, holds and awaited references, as JSON."
                    ),
                ),
                (
                    "execution",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="former_links",
                        to="jobs.execution",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("execution"),
                        models.F("place"),
                        models.F("link_id"),
                        name="one_former_link",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ScheduleState",
            fields=[
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="schedule_state",
                        serialize=False,
                        to="jobs.job",
                    ),
                ),
                (
                    "schedule",
                    models.JSONField(
                        default=dict, help_text="The job's, when `due_at` was worked out."
                    ),
                ),
                ("due_at", models.DateTimeField(null=True)),
                ("tried_at", models.DateTimeField(help_text="When it last came due.", null=True)),
                (
                    "remark",
                    models.TextField(blank=True, help_text="Why nothing was launched then."),
                ),
                ("refused", models.BooleanField(default=False)),
                ("paused_at", models.DateTimeField(null=True)),
                ("paused_by", models.TextField(blank=True)),
                ("pause_reason", models.TextField(blank=True)),
                (
                    "suspended",
                    models.ForeignKey(
                        help_text="It outlasted the allowed hours, and waits for the next.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.execution",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Correction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "excluded",
                    models.BooleanField(help_text="False overrules an Exclusion.", null=True),
                ),
                ("own_revision", models.BigIntegerField(null=True)),
                ("original_revision", models.BigIntegerField(null=True)),
                (
                    "attributes",
                    models.TextField(blank=True, help_text="Target attributes, encoded."),
                ),
                (
                    "body",
                    models.TextField(
                        blank=True, help_text="To write in place of the source's; escaped."
                    ),
                ),
                (
                    "original",
                    models.CharField(
                        blank=True, help_text="The edited body's fingerprint.", max_length=32
                    ),
                ),
                ("edited_at", models.DateTimeField(null=True)),
                (
                    "changed_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="A sync then looks again."
                    ),
                ),
                (
                    "catalog_item",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="connectors.catalogitem",
                    ),
                ),
                (
                    "duplicate_of",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="connectors.catalogitem",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="corrections",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("job"), models.F("catalog_item"), name="one_correction_per_item"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="JobItem",
            fields=[
                ("id", connectors.models.fields.RowKeyField(primary_key=True, serialize=False)),
                ("via_reference", models.TextField(db_default="")),
                ("source_id", models.TextField()),
                ("name", models.TextField()),
                ("type", models.TextField()),
                ("size", models.BigIntegerField()),
                (
                    "revision",
                    models.BigIntegerField(help_text="Of the catalog item, when it was selected."),
                ),
                (
                    "newer_data",
                    models.TextField(help_text="The item, if newer than its scan.", null=True),
                ),
                (
                    "content_hash",
                    models.CharField(
                        db_default="", help_text="Empty until it is read.", max_length=64
                    ),
                ),
                ("level", models.IntegerField(db_default=0)),
                (
                    "cycle",
                    models.IntegerField(
                        help_text="Shared by items that require each other.", null=True
                    ),
                ),
                (
                    "requires",
                    models.TextField(db_default="", help_text="Positions, separated by spaces."),
                ),
                (
                    "removal",
                    models.CharField(
                        choices=[
                            ("linked", "the item that it is linked to"),
                            ("copy", "its copy at a place that it has left"),
                            ("own", "the item itself, which is from the target's catalog"),
                        ],
                        db_default="",
                        max_length=6,
                    ),
                ),
                (
                    "partner",
                    models.BigIntegerField(
                        help_text="The catalog item that it was, or is now.", null=True
                    ),
                ),
                (
                    "route",
                    models.SmallIntegerField(
                        help_text="Of the first that matches, from 0.", null=True
                    ),
                ),
                (
                    "reshaped",
                    models.TextField(
                        db_default="", help_text="What the rules made of it, encoded."
                    ),
                ),
                (
                    "faults",
                    models.TextField(
                        db_default="", help_text="What is wrong by attribute, as JSON."
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("computed", "Computed"),
                            ("excluded", "Excluded"),
                            ("exported", "Exported"),
                            ("transformed", "Transformed"),
                            ("validated", "Validated"),
                            ("imported", "Imported"),
                            ("partially_imported", "Partially Imported"),
                            ("unchanged", "Unchanged"),
                            ("skipped", "Skipped"),
                            ("not_matched", "Not Matched"),
                            ("conflict", "Conflict"),
                            ("failed", "Failed"),
                            ("failed_by_reference", "Failed By Reference"),
                            ("deleted", "Deleted"),
                            ("not_present", "Not Present"),
                            ("orphaned", "Orphaned"),
                            ("equal", "Equal"),
                            ("different", "Different"),
                            ("missing", "Missing"),
                            ("extra", "Extra"),
                            ("processed", "Processed"),
                        ],
                        db_default="computed",
                        max_length=24,
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[("create", "Create"), ("update", "Update"), ("delete", "Delete")],
                        db_default="",
                        max_length=8,
                    ),
                ),
                (
                    "step",
                    models.CharField(
                        db_default="", help_text="The step that failed.", max_length=12
                    ),
                ),
                ("error", models.TextField(db_default="")),
                (
                    "cause",
                    models.TextField(
                        db_default="", help_text="The error, without what is its own."
                    ),
                ),
                ("note", models.TextField(db_default="")),
                (
                    "blocks",
                    models.BooleanField(
                        db_default=False, help_text="What requires it cannot arrive."
                    ),
                ),
                ("target_id", models.TextField(db_default="")),
                (
                    "place",
                    models.TextField(
                        db_default="", help_text="The target id, as the target folds it."
                    ),
                ),
                ("target_stamp", models.TextField(db_default="")),
                (
                    "digest",
                    models.TextField(
                        db_default="", help_text="The target's content after the write."
                    ),
                ),
                (
                    "checksums",
                    models.TextField(
                        db_default="", help_text="SHA-256 by attachment name, as JSON."
                    ),
                ),
                (
                    "target_attributes",
                    models.TextField(db_default="", help_text="Where the target chose some."),
                ),
                (
                    "target_size",
                    models.BigIntegerField(db_default=0, help_text="Of what a plan would replace."),
                ),
                (
                    "differences",
                    models.TextField(db_default="", help_text="Names and both values, as JSON."),
                ),
                (
                    "catalog_item",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="connectors.catalogitem",
                    ),
                ),
                (
                    "execution",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="jobs.execution",
                    ),
                ),
                (
                    "via",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        help_text="The item through which it came in. A root has none.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="connectors.catalogitem",
                    ),
                ),
                (
                    "via_item",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        help_text="The nearest job item on its way in. That is `via`, unless a filter took it out.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.jobitem",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "indexes": [
                    models.Index(fields=["execution", "status", "id"], name="job_item_by_status"),
                    models.Index(
                        fields=["execution", "catalog_item"], name="job_item_by_catalog_item"
                    ),
                    models.Index(
                        condition=models.Q(
                            ("action", "update"), ("action", "delete"), _connector="OR"
                        ),
                        fields=["execution", "status", "action", "id"],
                        name="job_item_by_action",
                    ),
                    models.Index(
                        condition=models.Q(
                            ("status", "failed"),
                            ("status", "failed_by_reference"),
                            ("status", "conflict"),
                            ("status", "partially_imported"),
                            ("status", "orphaned"),
                            ("status", "different"),
                            ("status", "missing"),
                            ("status", "extra"),
                            _connector="OR",
                        ),
                        fields=["execution", "status", "cause", "id"],
                        name="job_item_by_cause",
                    ),
                    models.Index(
                        condition=models.Q(("content_hash", ""), _negated=True),
                        fields=["execution", "content_hash"],
                        name="job_item_by_content",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Original",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("place", models.CharField(max_length=200)),
                ("target_id", models.TextField()),
                (
                    "catalog_item_id",
                    models.BigIntegerField(help_text="A side creation has none.", null=True),
                ),
                ("type", models.TextField()),
                ("size", models.BigIntegerField()),
                ("stamp", models.TextField()),
                ("digest", models.TextField()),
                ("references", models.TextField(help_text="Their types and places, as JSON.")),
                (
                    "claims",
                    models.TextField(
                        help_text="The remnant or side creation that it was, as JSON."
                    ),
                ),
                (
                    "heir",
                    models.CharField(help_text="The place that the item went to.", max_length=200),
                ),
                (
                    "moved",
                    models.BooleanField(help_text="Its attachments are there, and were not saved."),
                ),
                (
                    "pack",
                    models.TextField(help_text="The file in the storage. Empty if it is not kept."),
                ),
                ("start", models.BigIntegerField(help_text="Of its record in that file.")),
                ("length", models.BigIntegerField()),
                (
                    "execution",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="originals",
                        to="jobs.execution",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["execution", "heir"], name="original_by_heir")],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("place"), models.F("execution"), name="one_original_per_place"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Orphan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source_id", models.TextField()),
                ("target_id", models.TextField()),
                ("place", models.CharField(max_length=200)),
                (
                    "referrers",
                    models.JSONField(default=list, help_text="The target ids of the first few."),
                ),
                ("remark", models.TextField()),
                (
                    "update_number",
                    models.BigIntegerField(help_text="Of the token when it was first found."),
                ),
                ("since", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="orphans",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("job"), models.F("place"), name="one_orphan_per_place"
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="pair",
            constraint=models.UniqueConstraint(
                models.F("catalog"),
                models.F("target"),
                models.F("target_tag"),
                name="one_pair_per_tags",
            ),
        ),
        migrations.AddIndex(
            model_name="link",
            index=models.Index(fields=["pair", "place"], name="link_by_place"),
        ),
        migrations.AddIndex(
            model_name="link",
            index=models.Index(
                condition=models.Q(("unresolved", ""), _negated=True),
                fields=["pair", "id"],
                name="unresolved_links",
            ),
        ),
        migrations.AddConstraint(
            model_name="remnant",
            constraint=models.UniqueConstraint(
                models.F("pair"), models.F("place"), name="one_remnant_per_place"
            ),
        ),
        migrations.AddConstraint(
            model_name="resolution",
            constraint=models.UniqueConstraint(
                models.F("job"),
                models.F("catalog_item"),
                models.F("removal"),
                name="one_resolution_per_item",
            ),
        ),
        migrations.AddConstraint(
            model_name="reversal",
            constraint=models.UniqueConstraint(
                models.F("undo"), models.F("place"), name="one_reversal_per_place"
            ),
        ),
        migrations.AddIndex(
            model_name="sharedcontent",
            index=models.Index(fields=["execution", "id"], name="shared_by_execution"),
        ),
        migrations.AddConstraint(
            model_name="sharedcontent",
            constraint=models.UniqueConstraint(
                models.F("execution"), models.F("content_hash"), name="one_group_per_content"
            ),
        ),
        migrations.AddIndex(
            model_name="sidecreation",
            index=models.Index(fields=["pair", "place"], name="side_creation_by_place"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(fields=["execution", "done", "number"], name="open_tasks"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(
                    ("phase", "write"), ("phase", "delete"), ("phase", "catch_up"), _connector="OR"
                ),
                fields=["id", "execution"],
                name="batches",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("written__gt", 0)),
                fields=["started_at", "written", "bytes"],
                name="throughput",
            ),
        ),
    ]
