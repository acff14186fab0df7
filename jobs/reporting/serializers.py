import re
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from rest_framework import serializers

from audit.errors import did_you_mean
from audit.serializers import TextListField
from jobs.models import Delivery
from jobs.reporting.summaries import FAILURE, SUCCESS
from jobs.scheduling.keys import KeysSerializer

OUTCOMES = (SUCCESS, FAILURE)


class ReportSerializer(KeysSerializer):
    """Who hears how a job's runs went. Without keys, nobody does."""

    mail = TextListField(required=False, max_length=50, help_text="Addresses.")
    webhook = serializers.CharField(
        required=False, max_length=2000, help_text="The name of one that the environment sets up."
    )
    when = TextListField(required=False, help_text="`success`, `failure`, or by default both.")

    def validate_mail(self, addresses: list[str]) -> list[str]:
        for address in addresses:
            try:
                validate_email(address)
            except ValidationError:
                message = f"{address!r} is no mail address. Give one, or a list: [a@…, b@…]."
                raise serializers.ValidationError(message) from None
        return addresses

    def validate_webhook(self, name: str) -> str:
        # The value is not repeated, since a URL may hold a secret.
        if not re.fullmatch(r"\w{1,50}", name, re.ASCII):
            raise serializers.ValidationError(
                "Give a name of letters, digits and underscores, such as `ops`. Its URL and secret "
                "go into the environment, as MOTION_WEBHOOK_OPS_URL and MOTION_WEBHOOK_OPS_SECRET."
            )
        return name.lower()

    def validate_when(self, outcomes: list[str]) -> list[str]:
        for name in set(outcomes) - set(OUTCOMES):
            raise serializers.ValidationError(
                f"Unknown outcome {name!r}. {did_you_mean(name, OUTCOMES)}"
            )
        return outcomes

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if set(attrs) == {"when"}:
            raise serializers.ValidationError({"mail": "Give addresses, a webhook, or both."})
        return attrs


class DeliverySerializer(serializers.ModelSerializer):
    """A report that has not arrived yet."""

    job = serializers.CharField(source="job.name", read_only=True)

    class Meta:
        model = Delivery
        fields = [
            *("id", "job", "execution", "medium", "receiver"),
            *("created_at", "attempts", "due_at", "error"),
        ]
        read_only_fields = fields
