from zoneinfo import ZoneInfo

from connectors.http_settings import UrlField
from connectors.settings import PathField, SettingsForm, TimeZoneField


class OptionalZoneField(TimeZoneField):
    def clean(self, value: str | None) -> ZoneInfo | None:  # type: ignore[override]
        return super().clean(value) if value else None


class WxrSettings(SettingsForm):
    path = PathField(
        help_text="The XML file from WordPress's Tools, Export. For a split export, its folder or "
        "a pattern such as blog.*.xml."
    )
    uploads = PathField(required=False, help_text="A copy of the site's wp-content/uploads folder.")
    media_url = UrlField(
        required=False, help_text="That folder's URL, for the files that `uploads` does not have."
    )
    ca_file = PathField(
        required=False, help_text="The certificate of your own authority, for `media_url`."
    )
    timezone = OptionalZoneField(
        required=False, help_text="The site's time zone, for posts without a GMT date."
    )
