from typing import Any

from rest_framework import serializers

from audit.serializers import TextListField, fault_of
from jobs.scheduling.hours import Window
from jobs.scheduling.keys import KeysSerializer
from jobs.scheduling.timetable import next_runs, zone_named


class ScheduleSerializer(KeysSerializer):
    """When a job runs by itself. Without keys, it does not."""

    cron = serializers.CharField(required=False, max_length=200, help_text="Such as `0 2 * * *`.")
    pattern = serializers.CharField(
        required=False, max_length=200, help_text="`h:m:s W/D/M`, in place of a cron line."
    )
    timezone = serializers.CharField(
        required=False, max_length=100, help_text="Such as `Europe/Lisbon`. UTC by default."
    )
    hours = TextListField(
        required=False,
        max_length=20,
        help_text="When it may run, such as `22:00-06:00` or `Sat-Sun`. Always by default.",
    )
    enabled = serializers.BooleanField(
        required=False,
        help_text="True by default.",
        error_messages={"invalid": "Expected true or false."},
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs:
            return attrs
        if ("cron" in attrs) == ("pattern" in attrs):
            raise serializers.ValidationError({"cron": "Give either a cron line or a pattern."})
        key = "cron" if "cron" in attrs else "pattern"
        with fault_of("timezone"):
            zone_named(attrs.get("timezone", "UTC"))
        with fault_of("hours"):
            for text in attrs.get("hours", ()):
                Window.parse(text)
        # Only a pattern has colons, so a form needs just one field for both.
        if ":" in attrs.get("cron", ""):
            attrs = {"pattern": attrs.pop("cron"), **attrs}
        with fault_of(key):
            fires = next_runs(attrs | {"hours": []}, 1)
        if not fires:
            raise serializers.ValidationError({key: "It never fires. Check its day and month."})
        if not next_runs(attrs, 1):
            message = "The schedule never fires within these hours. Change one or the other."
            raise serializers.ValidationError({"hours": message})
        return attrs
