from collections.abc import Mapping
from typing import Any

from rest_framework import serializers

from audit.serializers import require_known_keys


class KeysSerializer(serializers.Serializer):
    """A JSON field of optional keys. It holds just those that were given a value."""

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, Mapping):
            message = f"Expected keys and values. The keys are {', '.join(self.fields)}."
            raise serializers.ValidationError({"non_field_errors": [message]})
        require_known_keys(data, self.fields)
        return super().to_internal_value({k: v for k, v in data.items() if v not in ("", [])})

    def to_representation(self, instance: Any) -> Any:
        # In the order of the fields, which PostgreSQL does not keep.
        return {key: instance[key] for key in self.fields if key in instance}
