import uuid

import django.core.validators
import django.db.models.deletion
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import connectors.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Catalog",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tag", models.CharField(max_length=200)),
                ("uid", models.UUIDField(default=uuid.uuid4, editable=False)),
                (
                    "pin",
                    models.CharField(
                        blank=True, help_text="What a moving tag stood for.", max_length=200
                    ),
                ),
                ("location", models.TextField(blank=True)),
                ("instance", models.TextField(blank=True)),
                ("scope", models.TextField(blank=True)),
                (
                    "position",
                    models.TextField(blank=True, help_text="How far it has followed a change log."),
                ),
                (
                    "bound",
                    models.BooleanField(default=False, help_text="Links rely on its location."),
                ),
                ("encoded_description", models.TextField(blank=True)),
                (
                    "length",
                    models.BigIntegerField(
                        default=0, help_text="Items ever found, tombstones included."
                    ),
                ),
                ("update_number", models.BigIntegerField(default=0)),
                (
                    "scanned_at",
                    models.DateTimeField(help_text="When its last finished scan began.", null=True),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Connector",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                ("description", models.TextField(blank=True)),
                ("adapter", models.CharField(max_length=100)),
                ("settings", connectors.models.fields.AnyTextJSONField(blank=True, default=dict)),
                ("encrypted_secrets", models.TextField(blank=True, editable=False)),
                (
                    "secrets_version",
                    models.IntegerField(default=0, editable=False, help_text="Shows changes."),
                ),
                (
                    "read_only",
                    models.BooleanField(default=False, help_text="Never write to this connector."),
                ),
                (
                    "read_only_tags",
                    models.JSONField(blank=True, default=list, help_text="Never write these tags."),
                ),
                (
                    "sensitive",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Attributes whose values Motion never stores or shows.",
                    ),
                ),
                (
                    "website",
                    connectors.models.fields.AnyTextJSONField(
                        blank=True,
                        default=dict,
                        help_text="Further sites, bodies and addresses, for links.",
                    ),
                ),
                (
                    "max_connections",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="How many runners may use it at once, over all executions.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "rate_limit",
                    models.FloatField(
                        blank=True,
                        help_text="How many items a second may be read from it or written to it.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0.001)],
                    ),
                ),
                ("healthy", models.BooleanField(editable=False, null=True)),
                ("health", models.TextField(blank=True, editable=False)),
                (
                    "metadata",
                    connectors.models.fields.AnyTextJSONField(default=dict, editable=False),
                ),
                ("checked_at", models.DateTimeField(editable=False, null=True)),
                (
                    "learnt",
                    connectors.models.fields.AnyTextJSONField(
                        default=dict,
                        editable=False,
                        help_text="The traits last heard of an adapter that relays.",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Navigator",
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
                    "roots",
                    models.TextField(
                        blank=True,
                        help_text="A clause. With none, the tree starts at items that are under no other.",
                    ),
                ),
                (
                    "references",
                    models.JSONField(
                        blank=True, default=list, help_text="Reference types to follow."
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="CatalogItem",
            fields=[
                ("id", connectors.models.fields.RowKeyField(primary_key=True, serialize=False)),
                (
                    "key",
                    models.CharField(
                        help_text="The id, as `text.index_key` gives it.", max_length=200
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("present", "Present"),
                            ("unseen", "Unseen"),
                            ("out_of_scope", "Out Of Scope"),
                            ("deleted", "Deleted"),
                        ],
                        max_length=12,
                    ),
                ),
                ("update_number", models.BigIntegerField()),
                (
                    "revision",
                    models.BigIntegerField(
                        help_text="The catalog's base plus the update that set `data`."
                    ),
                ),
                ("stamp", models.TextField()),
                ("size", models.BigIntegerField()),
                ("data", models.TextField()),
                ("systemid", models.TextField()),
                ("name", models.TextField()),
                ("objecttypename", models.TextField()),
                ("lastmodificationtime", models.DateTimeField(null=True)),
                ("lastmodifier", models.TextField(null=True)),
                ("creationtime", models.DateTimeField(null=True)),
                ("creator", models.TextField(null=True)),
                ("path", models.TextField(null=True)),
                ("placementpath", models.TextField(null=True)),
                ("locale", models.TextField(null=True)),
                ("systemitem", models.BooleanField()),
                ("approvalstatus", models.TextField(null=True)),
                (
                    "catalog",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="connectors.catalog",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CatalogReference",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("type", models.TextField()),
                ("to_key", models.CharField(max_length=200)),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="references",
                        to="connectors.catalogitem",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CatalogRevision",
            fields=[
                ("id", connectors.models.fields.RowKeyField(primary_key=True, serialize=False)),
                ("data", models.TextField()),
                (
                    "catalog",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="connectors.catalog",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="catalog",
            name="connector",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="catalogs",
                to="connectors.connector",
            ),
        ),
        migrations.CreateModel(
            name="HistoricalConnector",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(db_index=True, max_length=200)),
                ("description", models.TextField(blank=True)),
                ("adapter", models.CharField(max_length=100)),
                ("settings", connectors.models.fields.AnyTextJSONField(blank=True, default=dict)),
                (
                    "secrets_version",
                    models.IntegerField(default=0, editable=False, help_text="Shows changes."),
                ),
                (
                    "read_only",
                    models.BooleanField(default=False, help_text="Never write to this connector."),
                ),
                (
                    "read_only_tags",
                    models.JSONField(blank=True, default=list, help_text="Never write these tags."),
                ),
                (
                    "sensitive",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Attributes whose values Motion never stores or shows.",
                    ),
                ),
                (
                    "website",
                    connectors.models.fields.AnyTextJSONField(
                        blank=True,
                        default=dict,
                        help_text="Further sites, bodies and addresses, for links.",
                    ),
                ),
                (
                    "max_connections",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="How many runners may use it at once, over all executions.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "rate_limit",
                    models.FloatField(
                        blank=True,
                        help_text="How many items a second may be read from it or written to it.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0.001)],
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
                "verbose_name": "historical connector",
                "verbose_name_plural": "historical connectors",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalNavigator",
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
                    "roots",
                    models.TextField(
                        blank=True,
                        help_text="A clause. With none, the tree starts at items that are under no other.",
                    ),
                ),
                (
                    "references",
                    models.JSONField(
                        blank=True, default=list, help_text="Reference types to follow."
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
                "verbose_name": "historical navigator",
                "verbose_name_plural": "historical navigators",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Scan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(choices=[("full", "Full"), ("delta", "Delta")], max_length=8),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("completed", "Completed"),
                            ("completed_with_errors", "Completed With Errors"),
                            ("failed", "Failed"),
                        ],
                        default="running",
                        max_length=24,
                    ),
                ),
                ("started_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("seen", models.BigIntegerField(default=0)),
                ("added", models.BigIntegerField(default=0)),
                ("changed", models.BigIntegerField(default=0)),
                ("deleted", models.BigIntegerField(default=0)),
                (
                    "update_number",
                    models.BigIntegerField(default=0, help_text="The catalog's, at the end."),
                ),
                (
                    "latest_change",
                    models.DateTimeField(help_text="By the times of what it stored.", null=True),
                ),
                ("unseen", models.JSONField(default=list)),
                (
                    "remarks",
                    models.JSONField(
                        default=list, help_text="Those of a run's scan are its notes."
                    ),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "catalog",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scans",
                        to="connectors.catalog",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="SelfTest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("passed", "Passed"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=8,
                    ),
                ),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("scope", models.TextField(blank=True, help_text="What the checks ran on.")),
                ("results", connectors.models.fields.AnyTextJSONField(default=list)),
                (
                    "scratch",
                    models.TextField(
                        blank=True, help_text="The scratch folder, until it is removed."
                    ),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "connector",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="selftest",
                        to="connectors.connector",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ValueIndex",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "signature",
                    models.CharField(
                        help_text="A hash of the term and the time zone.", max_length=32
                    ),
                ),
                (
                    "update_number",
                    models.BigIntegerField(default=0, help_text="Changes up to this one are in."),
                ),
                (
                    "kinds",
                    models.CharField(
                        blank=True, help_text="A letter per kind ever seen.", max_length=16
                    ),
                ),
                (
                    "catalog",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="value_indexes",
                        to="connectors.catalog",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="IndexedValue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("item", models.BigIntegerField()),
                ("kind", models.CharField(max_length=1)),
                ("key", models.TextField(help_text="Text that sorts as the value does.")),
                (
                    "index",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="connectors.valueindex",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ValueList",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "catalog",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="value_lists",
                        to="connectors.catalog",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ListedValue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=1)),
                ("prefix", models.CharField(help_text="The start of the key.", max_length=500)),
                ("key", models.TextField()),
                (
                    "list",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="connectors.valuelist",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CatalogAddress",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="The same for all spellings of the address.", max_length=200
                    ),
                ),
                ("address", models.TextField()),
                ("systemid", models.TextField()),
                ("role", models.TextField()),
                (
                    "catalog",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="addresses",
                        to="connectors.catalog",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("catalog"), models.F("key"), name="one_item_per_address"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="catalogitem",
            index=models.Index(fields=["catalog", "key"], name="catalog_item_by_key"),
        ),
        migrations.AddIndex(
            model_name="catalogitem",
            index=models.Index(fields=["catalog", "update_number"], name="catalog_item_by_update"),
        ),
        migrations.AddIndex(
            model_name="catalogreference",
            index=models.Index(fields=["to_key"], name="reference_by_far_end"),
        ),
        migrations.AddConstraint(
            model_name="catalog",
            constraint=models.UniqueConstraint(
                models.F("connector"), models.F("tag"), name="one_catalog_per_tag"
            ),
        ),
        migrations.AddConstraint(
            model_name="valueindex",
            constraint=models.UniqueConstraint(
                models.F("catalog"), models.F("signature"), name="one_index_per_term"
            ),
        ),
        migrations.AddIndex(
            model_name="indexedvalue",
            index=models.Index(fields=["index", "item"], name="indexed_value_by_item"),
        ),
        migrations.AddIndex(
            model_name="listedvalue",
            index=models.Index(fields=["list", "prefix"], name="listed_value_by_prefix"),
        ),
    ]
