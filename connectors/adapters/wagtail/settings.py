from django import forms

from connectors.http_settings import HttpSettings, UrlField
from connectors.settings import FlagField, SecretField, SettingsForm
from connectors.tables.settings import NamesField


class WagtailSettings(HttpSettings):
    field_order = ["url", "token", "api_path", "blocks", "media_url"]

    token = SecretField(help_text="From `manage.py api_tokens create`.")
    api_path = forms.RegexField(
        r"^/?\w[\w./-]*$", initial="api/v3", help_text="Where the API is, below `url`."
    )
    blocks = NamesField(
        "{photo: image, card.link: page}",
        help_text="What StreamField blocks hold, where the schema does not tell: page, image, "
        "document, a snippet's type, number, html or heading.",
    )
    media_url = UrlField(required=False, help_text="Where images are served, if not at `url`.")


class WagtailOptions(SettingsForm):
    root = forms.CharField(
        required=False,
        help_text="The page that others go under, as an id or a path. By default the home page.",
    )
    adopt_home = FlagField(
        initial=True,
        help_text="Let `root` stand for a Wagtail source's home page. Otherwise that is copied.",
    )
    collection = forms.IntegerField(
        initial=1, min_value=1, help_text="The id of the collection for images and documents."
    )
    private_collection = forms.IntegerField(
        required=False,
        min_value=1,
        help_text="The id of a collection that needs a login, for those that are private.",
    )
