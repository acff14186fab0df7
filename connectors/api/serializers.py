"""What the API adds to the serializers that it shares with project files and commands."""

from typing import Any

from django.utils.http import urlencode
from rest_framework import serializers

from audit.api.serializers import AllItemsSerializer, SampledSerializer, StrictSerializer, URLField
from connectors import operations, values
from connectors import serializers as shared
from connectors.adapter import Target
from connectors.item import Item
from connectors.models import CatalogItem, Scan, SelfTest
from connectors.registry import adapter_class
from connectors.serializers import ConnectorNameField, EscapedTextField
from connectors.text import escape


class DefinitionSerializer(serializers.Serializer):
    name = serializers.CharField()
    required = serializers.BooleanField()  # type: ignore[assignment]
    default = serializers.JSONField(allow_null=True)
    help = serializers.CharField()


class SettingSerializer(DefinitionSerializer):
    secret = serializers.BooleanField()


class AdapterSerializer(serializers.Serializer):
    name = serializers.CharField()
    can_write = serializers.BooleanField()
    default_tag = serializers.CharField()
    settings = SettingSerializer(many=True)
    options = DefinitionSerializer(many=True, help_text="What a job may set.")

    def to_representation(self, instance: str) -> dict[str, Any]:
        kind = adapter_class(instance)
        secrets = kind.Settings.secret_names()
        settings = operations.definitions(kind.Settings)
        return {
            "name": instance,
            "can_write": issubclass(kind, Target),
            "default_tag": kind.default_tag,
            "settings": [each | {"secret": each["name"] in secrets} for each in settings],
            "options": operations.definitions(kind.Options),
        }


class ConnectorSerializer(shared.ConnectorSerializer):
    """Secrets go in among the `settings` and never come out. One that is left out is kept."""

    url = URLField("connector-detail")

    class Meta(shared.ConnectorSerializer.Meta):
        fields = ["url", *shared.ConnectorSerializer.Meta.fields]


class ConnectorTrialSerializer(ConnectorSerializer):
    """A connector that is not saved, so any name will do."""

    name = serializers.CharField(required=False, max_length=200)


class TagSerializer(serializers.Serializer):
    name = serializers.CharField()
    read_only = serializers.BooleanField()  # type: ignore[assignment]


class ServedSerializer(serializers.Serializer):
    read_only = serializers.BooleanField()  # type: ignore[assignment]
    scripts = serializers.BooleanField(help_text="Whether job scripts may run there.")


class InspectionSerializer(serializers.Serializer):
    """Tags, types and metadata are there only if the system answered."""

    healthy = serializers.BooleanField(
        allow_null=True, help_text="Null for a target that has yet to be created."
    )
    health = serializers.CharField()
    default_tag = serializers.CharField()
    capabilities = serializers.DictField(child=serializers.BooleanField(), allow_null=True)
    options = DefinitionSerializer(many=True)
    served = ServedSerializer(required=False, help_text="What a remote connector's operator set.")
    tags = TagSerializer(many=True, required=False)
    item_types = serializers.ListField(child=serializers.DictField(), required=False)
    reference_types = serializers.ListField(child=serializers.DictField(), required=False)
    metadata = serializers.DictField(required=False)


class TagChoiceSerializer(serializers.Serializer):
    tag = serializers.CharField(
        default="", allow_blank=True, max_length=200, help_text="By default the connector's own."
    )


class RefreshSerializer(StrictSerializer, TagChoiceSerializer):
    pass


class ScanOrderSerializer(StrictSerializer, TagChoiceSerializer):
    full = serializers.BooleanField(default=False, help_text="Compare items whatever their stamps.")


class ScanSerializer(shared.ScanSerializer):
    url = URLField("scan-detail", connector_id="catalog.connector_id")

    class Meta:
        model = Scan
        fields = ["url", *shared.ScanSerializer.Meta.fields]


class SelfTestSerializer(shared.SelfTestSerializer):
    url = URLField("connector-last-selftest", pk="connector_id")

    class Meta:
        model = SelfTest
        fields = ["url", *shared.SelfTestSerializer.Meta.fields]


class ClauseSerializer(StrictSerializer, TagChoiceSerializer):
    clause = serializers.CharField(allow_blank=True, help_text="An empty one matches all items.")


class MatchCountSerializer(serializers.Serializer):
    count = serializers.IntegerField()


class ShareSerializer(serializers.Serializer):
    label = EscapedTextField()  # type: ignore[assignment]
    items = serializers.IntegerField(allow_null=True, help_text="Null in a sample.")
    bytes = serializers.IntegerField(allow_null=True, help_text="Null in a sample.")
    percent = serializers.FloatField(help_text="Of the items that were read.")


class SummaryChoiceSerializer(TagChoiceSerializer, AllItemsSerializer):
    pass


class CatalogSummarySerializer(SampledSerializer):
    tag = serializers.CharField(source="catalog.tag")
    scanned_at = serializers.DateTimeField(source="catalog.scanned_at")
    update_number = serializers.IntegerField(source="catalog.update_number")
    types = ShareSerializer(many=True)
    sizes = ShareSerializer(many=True)
    ages = ShareSerializer(many=True)


class CatalogItemSerializer(serializers.ModelSerializer):
    pk = serializers.IntegerField(read_only=True)
    url = URLField("catalogitem-detail", connector_id="catalog.connector_id")
    id = EscapedTextField(source="systemid", help_text="The source's id.")
    name = EscapedTextField()
    type = EscapedTextField(source="objecttypename")
    path = EscapedTextField()
    modified = serializers.DateTimeField(source="lastmodificationtime", allow_null=True)
    modifier = EscapedTextField(source="lastmodifier")
    created = serializers.DateTimeField(source="creationtime", allow_null=True)
    creator = EscapedTextField()
    placement_path = EscapedTextField(source="placementpath")
    locale = EscapedTextField()
    system = serializers.BooleanField(source="systemitem")
    approval_status = EscapedTextField(source="approvalstatus")

    class Meta:
        model = CatalogItem
        fields = [
            *("pk", "url", "id", "name", "type", "path", "size", "modified", "modifier"),
            *("created", "creator", "placement_path", "locale", "system", "approval_status"),
            *("state", "update_number"),
        ]


class ReferenceSerializer(serializers.Serializer):
    type = serializers.CharField()
    to = serializers.CharField()


class CatalogItemDetailSerializer(CatalogItemSerializer):
    attributes = serializers.SerializerMethodField()
    references = ReferenceSerializer(source="item.references", many=True)

    class Meta(CatalogItemSerializer.Meta):
        fields = [*CatalogItemSerializer.Meta.fields, "attributes", "references"]

    def get_attributes(self, row: CatalogItem) -> dict[str, Any]:
        return values.encode(row.item.attributes)


class BodySerializer(serializers.Serializer):
    format = serializers.ChoiceField(["xml", "json"])
    text = serializers.CharField()


class AttachmentSerializer(serializers.Serializer):
    name = serializers.CharField()
    size = serializers.IntegerField(allow_null=True)
    url = serializers.SerializerMethodField()

    def get_url(self, attachment: Any) -> str:
        query = urlencode({"name": escape(attachment.name)})
        return self.context["request"].build_absolute_uri(f"../attachment/?{query}")


class ContentSerializer(serializers.Serializer):
    """An item as the source has it now, with the values that a scan leaves out."""

    attributes = serializers.SerializerMethodField()
    body = BodySerializer(allow_null=True)
    attachments = AttachmentSerializer(many=True)

    def get_attributes(self, item: Item) -> dict[str, Any]:
        return values.encode(item.attributes)


class AttachmentChoiceSerializer(serializers.Serializer):
    name = serializers.CharField(trim_whitespace=False)


class NavigatorSerializer(shared.NavigatorSerializer):
    url = URLField("navigator-detail")

    class Meta(shared.NavigatorSerializer.Meta):
        fields = ["url", *shared.NavigatorSerializer.Meta.fields]


class BranchChoiceSerializer(TagChoiceSerializer):
    connector = ConnectorNameField(help_text="Its name.")
    parent = serializers.IntegerField(  # type: ignore[assignment]
        required=False, min_value=0, help_text="An item's `pk`. Without one, the roots."
    )
    offset = serializers.IntegerField(
        default=0, min_value=0, max_value=2**32, help_text="Set by the `next` link."
    )


class NodeSerializer(serializers.Serializer):
    item = CatalogItemSerializer()
    has_children = serializers.BooleanField()


class BranchSerializer(serializers.Serializer):
    next = serializers.URLField(allow_null=True)
    results = NodeSerializer(many=True)
