"""Which of WordPress's meta keys are custom fields."""

import re
from typing import Any

from connectors.adapters.wordpress.vocabulary import MEDIUM, MENU_ITEM, META
from connectors.adapters.wxr.records import Record
from connectors.mentions.formats import php_text
from connectors.values import Value

# True only of the old site, or of one moment. WordPress makes them again as it needs them.
_HOUSEKEEPING = re.compile(
    r"_edit_(lock|last)|_pingme|_encloseme|_oembed_(time_)?[0-9a-f]{32}"
    r"|_wp_trash_meta_\w+|_wp_desired_post_slug"
)
# These become attributes, references and addresses of the vocabulary.
_OF_ANY_POST = {"_thumbnail_id", "_wp_page_template", "_wp_old_slug", "_wp_old_date"}
_MENU_ITEM = ("type", "menu_item_parent", "object_id", "object", "target", "classes", "xfn", "url")
_OF_KIND = {
    MEDIUM: {"_wp_attached_file", "_wp_attachment_metadata", "_wp_attachment_image_alt"},
    MENU_ITEM: {f"_menu_item_{name}" for name in _MENU_ITEM},
}


def is_housekeeping(key: str) -> bool:
    return bool(_HOUSEKEEPING.fullmatch(key))


def is_field(kind: str, key: str) -> bool:
    return not (key in _OF_ANY_POST or key in _OF_KIND.get(kind, ()) or is_housekeeping(key))


def array(record: Record, key: str) -> dict[str, Any]:
    """A serialized array, with its scalars as text. Empty for anything else."""
    [value] = php_text.parse(record.custom(key), 0) or [None]
    return value if isinstance(value, dict) else {}


def fields(kind: str, record: Record) -> dict[str, Value]:
    """As attributes. A key that is repeated has a list of its values."""
    return {
        META + key: values[0] if len(values) == 1 else values
        for key, values in record.meta.items()
        if is_field(kind, key)
    }
