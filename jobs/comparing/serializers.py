import json
from typing import Any

from rest_framework import serializers

from jobs.comparing.lines import Line


class DifferencesField(serializers.JSONField):
    """`aspects`, `fields` and how many `more`. Values are in the form of `connectors.values`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options | {"read_only": True, "allow_null": True})

    def to_representation(self, value: Any) -> Any:
        if not value:
            return None
        record = json.loads(value)
        for field in record["fields"]:
            field["lines"] = [Line(*line)._asdict() for line in field["lines"]]
        return record


class PlanSerializer(serializers.Serializer):
    """For `planning.summary`."""

    creates = serializers.IntegerField()
    updates = serializers.IntegerField()
    moves = serializers.IntegerField()
    deletes = serializers.IntegerField()
    conflicts = serializers.IntegerField()
    adoptions = serializers.IntegerField()
    collisions = serializers.IntegerField()
    missing_dependencies = serializers.IntegerField()
    invalid = serializers.IntegerField()
    held_back = serializers.IntegerField(help_text="They require an item that cannot arrive.")
    bytes_to_move = serializers.IntegerField()
    bytes_to_save = serializers.IntegerField(help_text="Of the originals that an undo needs.")
    room = serializers.IntegerField(allow_null=True, help_text="Free bytes for them, if known.")
    has_room = serializers.BooleanField()
    hold = serializers.CharField(help_text="Why the delete guard would hold it, if it would.")
