"""One class for each format, under the name that a description gives it.

No text is parsed and written out again. A scan gives edits, which are spliced into the original.
"""

from connectors.mentions.formats.html import Html
from connectors.mentions.formats.json import Json
from connectors.mentions.formats.php import Php
from connectors.mentions.formats.wagtail import Wagtail
from connectors.mentions.formats.wordpress import WordPress
from connectors.mentions.mention import Format

FORMATS: dict[str, type[Format]] = {
    "html": Html,
    "wordpress": WordPress,
    "wagtail": Wagtail,
    "json": Json,
    "php": Php,
}
