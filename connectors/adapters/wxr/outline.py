"""What is known of an export as a whole."""

import re
from dataclasses import dataclass, field

from connectors.adapters.wordpress import vocabulary
from connectors.adapters.wordpress.vocabulary import COMMENT, MENU, USER, Family
from connectors.description import Description


@dataclass
class Outline:
    # Each file's `opening`.
    openings: list[str] = field(default_factory=list)
    version: str = ""
    # The site's roots, and the folders elsewhere that serve its media.
    sites: list[str] = field(default_factory=list)
    media_roots: list[str] = field(default_factory=list)
    # Its permalinks are paths, and not `?p=7`.
    pretty: bool = False
    # The keys of the custom fields, by family and by WordPress's name for the type.
    kinds: dict[Family, dict[str, list[str]]] = field(default_factory=dict)
    counts: dict[Family, int] = field(default_factory=dict)
    # As `Extent` gives them.
    is_partial: bool = False
    scope: str = ""
    remarks: list[str] = field(default_factory=list)

    @property
    def site(self) -> str:
        return self.sites[0] if self.sites else ""

    @property
    def site_name(self) -> str:
        return name_of_site(self.site)

    def type_of(self, family: str, kind: str) -> str:
        if family == "term":
            return vocabulary.term_type(kind, self.kinds.get("post", ()))
        return f"{kind}_post" if family == "post" and kind in (USER, COMMENT, MENU) else kind

    def describe(self) -> Description:
        types = [
            vocabulary.item_type(family, self.type_of(family, kind), keys, own=kind)
            for family, kinds in sorted(self.kinds.items())
            for kind, keys in sorted(kinds.items())
        ]
        return vocabulary.describe(types, [*self.sites, *self.media_roots])


def name_of_site(root: str) -> str:
    """The same after the site has moved to HTTPS, or has dropped its `www.`."""
    return re.sub(r"^\w*:?//(www\.)?", "", root.casefold())
