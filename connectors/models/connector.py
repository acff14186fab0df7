from collections.abc import Mapping
from typing import Any

from django.core.validators import MinValueValidator
from django.db import models
from simple_history.models import HistoricalRecords

from connectors import secrets, values, variables
from connectors.adapter import Adapter
from connectors.description import Capabilities, Description
from connectors.errors import Refused
from connectors.guarding import Guarded
from connectors.mentions.website import Website
from connectors.models.fields import AnyTextJSONField
from connectors.registry import adapter_class
from connectors.sensitive import Sensitive
from connectors.settings import SettingsForm
from connectors.traits import Notation, Traits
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
    learnt = AnyTextJSONField(
        default=dict, editable=False, help_text="The traits last heard of an adapter that relays."
    )

    history = HistoricalRecords(
        excluded_fields=[
            *("encrypted_secrets", "healthy", "health", "metadata", "checked_at", "learnt")
        ]
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def adapter_class(self) -> type[Adapter]:
        return adapter_class(self.adapter)

    @property
    def traits(self) -> Traits:
        """Contacts nothing. Until it has learnt better, one that relays passes for a target."""
        if not self.adapter_class.relays:
            return self.adapter_class.declared_traits()
        return Traits.from_record(self.learnt) if self.learnt else Traits(Capabilities())

    @property
    def knows_traits(self) -> bool:
        """If not, refuse nothing by them. An execution learns them before it starts."""
        return not self.adapter_class.relays or self.learnt.get("with") == self._address

    def learn_traits(self, *, store: bool = True) -> None:
        if self.adapter_class.relays:
            with self._adapter("") as adapter:
                self.learnt = adapter.traits().record() | {"with": self._address}
            if store:
                Connector.objects.filter(pk=self.pk).update(learnt=self.learnt)

    @property
    def _address(self) -> str:
        return values.fingerprint(self.settings)

    @property
    def options_form(self) -> type[SettingsForm]:
        kind = self.adapter_class
        return self.traits.options_form() if kind.relays else kind.Options

    @property
    def notation(self) -> Notation:
        return self.traits.notation if self.adapter_class.relays else Notation.of(self._cleaned())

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
        return tag.removesuffix(DELETED) or self.traits.default_tag

    def sensitive_in(self, description: Description) -> Sensitive:
        return Sensitive(self.sensitive, description)

    def open(
        self,
        tag: str = "",
        options: Mapping[str, Any] | None = None,
        transfer: Transfer | None = None,
    ) -> Adapter:
        if is_deleted_tag(self.live_tag(tag)):
            raise self._refusal(f"Unknown tag {tag!r}. Tombstones have no tombstones.")
        if transfer and is_deleted_tag(tag):
            raise self._refusal(f"Tag {tag!r} lists what was deleted, so it cannot be a target.")
        tag = self.live_tag(tag) if self.learnt else tag.removesuffix(DELETED)
        adapter = self._adapter(tag, options, transfer)
        return adapter if transfer else Guarded(adapter, self.sensitive, self.site)

    def _adapter(
        self, tag: str, options: Mapping[str, Any] | None = None, transfer: Transfer | None = None
    ) -> Adapter:
        kind = self.adapter_class
        try:
            return kind(self._cleaned(), tag, kind.Options.read(options or {}), transfer)
        except Refused as refusal:
            raise self._refusal(str(refusal)) from None

    def _cleaned(self) -> dict[str, Any]:
        return self.adapter_class.Settings.read(variables.expand(self.settings | self.secrets))

    def _refusal(self, reason: str) -> Refused:
        return Refused(f"Connector {self.name!r}: {reason}")
