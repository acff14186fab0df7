from datetime import datetime

from django import forms
from django.core.exceptions import ValidationError

from connectors.http_settings import HttpSettings, UrlField
from connectors.settings import SecretField, TextListField, TimeZoneField

WEB = "web"


class ContentSettings(HttpSettings):
    url = UrlField(help_text="What comes before /idcplg, such as https://example.com/cs.")
    username = forms.CharField(help_text="An account that may read every security group.")
    password = SecretField()
    query = forms.CharField(
        required=False,
        help_text="Only what this search finds, such as dDocType <matches> `Image`.",
    )
    sync_field = forms.CharField(
        required=False, help_text="The custom field that flags an item. Without one, all count."
    )
    sync_values = TextListField(
        initial=["true", "1", "yes"], help_text="The flag's values that mean yes, in any case."
    )
    renditions = TextListField(
        initial=[WEB], help_text="Those to offer beside the primary: web, and any by their names."
    )
    public_groups = TextListField(help_text="The security groups that anybody may read.")
    date_format = forms.CharField(
        initial="%m/%d/%y %I:%M %p", help_text="How the account's locale writes a time."
    )
    timezone = TimeZoneField(initial="UTC", help_text="The zone of those times.")
    gone_codes = TextListField(
        initial=["-1", "-16"], help_text="The status codes for an item with no released revision."
    )

    def clean_renditions(self) -> list[str]:
        names = [WEB if n.casefold() == WEB else n for n in self.cleaned_data["renditions"]]
        for name in names:
            if ":" in name or name.casefold() in ("alternate", "content"):
                raise ValidationError(
                    f"Motion cannot read {name!r}. It reads the primary and web renditions, and "
                    "those that an item lists by name, but no alternate, video or conversion."
                )
        return [name for name in dict.fromkeys(names) if name.casefold() != "primary"]

    def clean_date_format(self) -> str:
        pattern, day = self.cleaned_data["date_format"], datetime(2001, 2, 3)
        try:
            if datetime.strptime(day.strftime(pattern), pattern).date() == day.date():
                return pattern
        except ValueError:
            pass
        raise ValidationError("Expected a pattern with day, month and year, as in %d.%m.%Y %H:%M.")
