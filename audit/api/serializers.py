import json
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.reverse import reverse

from audit.accounts import keeping_an_administrator
from audit.errors import did_you_mean
from audit.models import ItemRecord, Revision, Trace
from audit.roles import Role, give_role, role_of
from audit.sampling import READ_AT_ONCE
from audit.traces import body_difference


class AllItemsSerializer(serializers.Serializer):
    all = serializers.BooleanField(
        default=False, help_text=f"Read every item, also of more than {READ_AT_ONCE:,}."
    )


class SampledSerializer(serializers.Serializer):
    sample = serializers.IntegerField(
        allow_null=True, help_text="How many items were picked at random. Null if all were read."
    )


class StrictSerializer(serializers.Serializer):
    """Refuses unknown keys, so that a misspelt `dry_run` does not become a real run."""

    def to_internal_value(self, data: Any) -> Any:
        for key in data if isinstance(data, Mapping) else ():
            if key not in self.fields:
                hint = did_you_mean(key, self.fields)
                raise serializers.ValidationError({key: [f"Unknown key. {hint}"]})
        return super().to_internal_value(data)


@extend_schema_field({"type": "string", "format": "uri"})
class URLField(serializers.Field):
    """The URL of a view of the API. Keywords name the attributes that fill its path, after `pk`."""

    def __init__(self, view_name: str, **attributes: str) -> None:
        super().__init__(source="*", read_only=True)
        self.view_name, self.attributes = view_name, {"pk": "pk"} | attributes

    def to_representation(self, value: Any) -> str:
        path = {name: attrgetter(attribute)(value) for name, attribute in self.attributes.items()}
        return reverse(f"api:{self.view_name}", kwargs=path, request=self.context["request"])


@extend_schema_field({"type": "object", "additionalProperties": {}})
class StoredJSONField(serializers.ReadOnlyField):
    """An object that is stored as its text."""

    def to_representation(self, value: str) -> Any:
        return json.loads(value or "{}")


class RevisionSerializer(serializers.ModelSerializer):
    url = URLField("revision-detail")
    changes = StoredJSONField(help_text="The old and the new value, by field.")

    class Meta:
        model = Revision
        fields = ["url", *(field.name for field in Revision._meta.fields)]


class ItemRecordSerializer(serializers.ModelSerializer):
    url = URLField("itemrecord-detail")
    checksums = StoredJSONField(help_text="SHA-256 by attachment name.")

    class Meta:
        model = ItemRecord
        fields = ["url", *(field.name for field in ItemRecord._meta.fields)]


class TraceSerializer(serializers.ModelSerializer):
    item = StoredJSONField()
    fetched_checksums = StoredJSONField()
    transformed_checksums = StoredJSONField()
    difference = serializers.SerializerMethodField(help_text="The bodies' unified diff, in lines.")

    class Meta:
        model = Trace
        exclude = ["record"]

    def get_difference(self, trace: Trace) -> list[str]:
        return body_difference(trace)


class ItemRecordDetailSerializer(ItemRecordSerializer):
    trace = TraceSerializer(read_only=True, allow_null=True)

    class Meta(ItemRecordSerializer.Meta):
        fields = [*ItemRecordSerializer.Meta.fields, "trace"]


class RoleField(serializers.ChoiceField):
    def get_attribute(self, instance: User) -> Role | None:
        return role_of(instance)


class UserSerializer(StrictSerializer, serializers.ModelSerializer):
    url = URLField("user-detail")
    role = RoleField(
        Role.choices, allow_null=True, help_text="Null for a user who is inactive or has none."
    )
    password = serializers.CharField(
        write_only=True,
        required=False,
        trim_whitespace=False,
        max_length=1000,
        help_text="A user who has none can use tokens, and cannot sign in.",
    )

    class Meta:
        model = User
        fields = [
            *("id", "url", "username", "password", "role", "is_active"),
            *("first_name", "last_name", "email", "last_login", "date_joined"),
        ]
        read_only_fields = ["last_login", "date_joined"]

    def validate_role(self, role: str | None) -> str | None:
        # An inactive user's null can be sent back as it came, and changes nothing.
        if role is None and (self.instance is None or role_of(self.instance)):
            raise serializers.ValidationError(f"Choose from: {', '.join(Role.values)}.")
        return role

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "password" in attrs:
            user = self.instance or User(username=attrs["username"])
            try:
                validate_password(attrs["password"], user)
            except ValidationError as error:
                raise serializers.ValidationError({"password": error.messages}) from None
        return attrs

    def create(self, validated_data: dict[str, Any]) -> User:
        user = User()
        user.set_unusable_password()
        return self.update(user, validated_data)

    def update(self, instance: User, validated_data: dict[str, Any]) -> User:
        role = validated_data.pop("role", None)
        if password := validated_data.pop("password", None):
            instance.set_password(password)
        with keeping_an_administrator():
            super().update(instance, validated_data)
            if role:
                give_role(instance, role)
        return instance
