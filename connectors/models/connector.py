from collections.abc import Mapping
from typing import Any

from django.core.validators import MinValueValidator
from django.db import models
from simple_history.models import HistoricalRecords

from connectors import secrets, variables
from connectors.adapter import Adapter
from connectors.description import Description
from connectors.errors import Refused
from connectors.guarding import Guarded
from connectors.mentions.website import Website
from connectors.models.fields import AnyTextJSONField
from connectors.registry import adapter_class
from connectors.sensitive import Sensitive
from connectors.writing import Transfer

# After any tag, or alone for the default one, it names the view of that tag's tombstones.
DELETED = "-deleted"


def is_deleted_tag(tag: str) -> bool:
    return tag.endswith(DELETED)


class Connector(models.Model):
    """A configured adapter."""

    name = models.CharField(max_length=200, unique=True)
    description = models.TextField(blank=True)
    adapter = models.CharField(max_length=100)
    settings = AnyTextJSONField(default=dict, blank=True)
    encrypted_secrets = models.TextField(blank=True, editable=False)
    secrets_version = models.IntegerField(default=0, editable=False, help_text="Shows changes.")
    read_only = models.BooleanField(default=False, help_text="Never write to this connector.")
    read_only_tags = models.JSONField(default=list, blank=True, help_text="Never write these tags.")
    sensitive = models.JSONField(
        default=list, blank=True, help_text="Attributes whose values Motion never stores or shows."
    )
    website = AnyTextJSONField(
        default=dict, blank=True, help_text="Further sites, bodies and addresses, for links."
    )
    max_connections = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="How many runners may use it at once, over all executions.",
    )
    rate_limit = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0.001)],
        help_text="How many items a second may be read from it or written to it.",
    )

    healthy = models.BooleanField(null=True, editable=False)
    health = models.TextField(blank=True, editable=False)
    metadata = AnyTextJSONField(default=dict, editable=False)
    checked_at = models.DateTimeField(null=True, editable=False)

    history = HistoricalRecords(
        excluded_fields=["encrypted_secrets", "healthy", "health", "metadata", "checked_at"]
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def adapter_class(self) -> type[Adapter]:
        return adapter_class(self.adapter)

    @property
    def secrets(self) -> dict[str, str]:
        return secrets.decrypt(self.encrypted_secrets) if self.encrypted_secrets else {}

    @secrets.setter
    def secrets(self, values: dict[str, str]) -> None:
        if values != self.secrets:
            self.encrypted_secrets = secrets.encrypt(values) if values else ""
            self.secrets_version += 1

    @property
    def runner_limit(self) -> int | None:
        """A rate is kept by one runner pacing itself."""
        return 1 if self.rate_limit else self.max_connections

    @property
    def site(self) -> Website:
        return Website.read(self.website)

    def tag_or_default(self, tag: str) -> str:
        return self.live_tag(tag) + DELETED * is_deleted_tag(tag)

    def live_tag(self, tag: str) -> str:
        """The adapter's own tag behind it."""
        return tag.removesuffix(DELETED) or self.adapter_class.default_tag

    def sensitive_in(self, description: Description) -> Sensitive:
        return Sensitive(self.sensitive, description)

    def open(
        self,
        tag: str = "",
        options: Mapping[str, Any] | None = None,
        transfer: Transfer | None = None,
    ) -> Adapter:
        kind = self.adapter_class
        try:
            if is_deleted_tag(self.live_tag(tag)):
                raise Refused(f"Unknown tag {tag!r}. Tombstones have no tombstones.")
            if transfer and is_deleted_tag(tag):
                raise Refused(f"Tag {tag!r} lists what was deleted, so it cannot be a target.")
            tag = tag.removesuffix(DELETED)
            settings = kind.Settings.read(variables.expand(self.settings | self.secrets))
            adapter = kind(settings, tag, kind.Options.read(options or {}), transfer)
        except Refused as refusal:
            raise Refused(f"Connector {self.name!r}: {refusal}") from None
        return adapter if transfer else Guarded(adapter, self.sensitive, self.site)
