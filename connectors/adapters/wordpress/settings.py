import re

from django import forms

from connectors.http_settings import HttpSettings, UrlField
from connectors.settings import SecretField

# What people copy from their browser along with the site's address.
_BELOW_THE_ROOT = re.compile(r"(?<!/)/(wp-admin|wp-login\.php|wp-json|index\.php)(/.*)?$")


class WordPressSettings(HttpSettings):
    username = forms.CharField(help_text="The login of an administrator.")
    password = SecretField(
        help_text="An application password, from Users > Profile. Not the one for signing in."
    )
    media_url = UrlField(
        required=False, help_text="Where media is served from, if that is another host: a CDN."
    )

    field_order = ["url", "username", "password", "media_url"]

    def clean_url(self) -> str:
        return _BELOW_THE_ROOT.sub("", self.cleaned_data["url"])
