from django import forms
from django.core.exceptions import ValidationError

from connectors.http_settings import HttpSettings, UrlField
from connectors.settings import SecretField, TextListField

CAS, SATELLITE = "cas", "satellite"
DATABASE, INDEX = "dbbasic", "lucene"


class SitesSettings(HttpSettings):
    url = UrlField(help_text="What comes before /REST, such as https://example.com/sites.")
    username = forms.CharField(help_text="An account with REST rights, for Motion alone.")
    password = SecretField()
    sign_in = forms.ChoiceField(
        choices=[(CAS, CAS), (SATELLITE, SATELLITE)], initial=CAS, help_text="Who gives tickets."
    )
    cas_url = UrlField(required=False, help_text="Where CAS is, if not at /cas on the same host.")
    sites = TextListField(help_text="The sites to work in. A new asset is shared to them all.")
    types = TextListField(help_text="The asset types to work with, such as Document_C.")
    key_field = forms.CharField(
        initial="name", help_text="The attribute by which an item's asset is recognised."
    )
    referring_types = TextListField(
        help_text="Asset types to read through before a delete, for what refers to the asset."
    )
    max_size = forms.IntegerField(
        initial=32, min_value=1, help_text="How many MB of blobs one asset may have."
    )
    search_engine = forms.ChoiceField(
        choices=[(DATABASE, DATABASE), (INDEX, INDEX)],
        initial=DATABASE,
        help_text="What lists assets: the database, or the index, which lags.",
    )
    index_lag = forms.IntegerField(
        initial=60, min_value=0, help_text="How many seconds a new asset may take to be found."
    )
    name_prefix = forms.CharField(
        required=False, help_text="Goes before each name. Scans see only assets that have it."
    )
    selftest_type = forms.CharField(
        required=False, help_text="The type of asset that a self-test may create, as Type/Subtype."
    )

    def clean_sites(self) -> list[str]:
        return self._some("sites")

    def clean_types(self) -> list[str]:
        return self._some("types")

    def _some(self, name: str) -> list[str]:
        if not self.cleaned_data[name]:
            raise ValidationError("Name at least one.")
        return list(dict.fromkeys(self.cleaned_data[name]))
