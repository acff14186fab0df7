"""What a WordPress site can keep for no item of a source, said once."""

from connectors.adapters.wordpress import fitting
from connectors.adapters.wordpress.drafts import INTERNAL_META
from connectors.adapters.wordpress.names import LOWEST
from connectors.adapters.wordpress.site import Kind, Site
from connectors.adapters.wordpress.vocabulary import MEDIUM, META, USER
from connectors.description import Description
from connectors.errors import Stop
from connectors.writing import Transfer


def review(site: Site, transfer: Transfer) -> list[str]:
    source = transfer.source
    kinds = {each.name: fitting.kind_for(site, each.name) for each in source.item_types}
    if not (any(kinds.values()) or source.untyped or transfer.scripted):
        raise Stop(
            f"The site has none of the source's types: {', '.join(kinds)}. Give the job rules "
            f"whose `type` is one of {', '.join(site.kinds)}."
        )
    from_wordpress = source.metadata.get("system") == "wordpress"
    notes = _of_wordpress(source) if from_wordpress else _of_another_system(site, source)
    for each in source.item_types:
        kind = kinds[each.name]
        if names := [a.name for a in each.attributes if kind and not _has_place(kind, a.name)]:
            notes.append(f"WordPress has no place for these of {each.name}: {', '.join(names)}.")
    own = site.kinds.values()
    if names := [n for n in source.untyped if not any(_has_place(kind, n) for kind in own)]:
        notes.append(f"WordPress has no place for {', '.join(names)}.")
    if transfer.scripted:
        notes.append("An attribute that the script adds is kept only if WordPress has that field.")
    if missing := [
        name for name, kind in kinds.items() if not (kind or name in fitting.NO_CONTENT)
    ]:
        notes.append(f"The site's REST API has no type {', '.join(missing)}, so such items fail.")
    types = {kind.type for kind in kinds.values() if kind}
    if USER in types:
        notes.append(
            f"A new user is a {LOWEST}, with a password that nobody knows. If Motion deletes one "
            f"later, posts of theirs that the REST API hides go to {site.account['username']}."
        )
    if MEDIUM in types:
        notes.append("WordPress serves a file to whoever has its address, even a private medium's.")
    if not site.can("unfiltered_html"):
        notes.append("The account may not post unfiltered HTML, so scripts and frames are removed.")
    notes.append(
        "WordPress mails authors about approved comments, and notifies the sites that new posts "
        "link to, unless that is turned off in Settings > Discussion."
    )
    return notes


def _of_wordpress(source: Description) -> list[str]:
    names = {each.name for kind in source.item_types for each in kind.attributes}
    own = ", or its own bookkeeping, such as _edit_last" * any(map(INTERNAL_META.fullmatch, names))
    return [f"WordPress takes no item's id, guid or modification time{own}."]


def _of_another_system(site: Site, source: Description) -> list[str]:
    notes = [
        "WordPress takes no item's id or modification time, and dates only to the second. Where an "
        f"item does not say, it is a draft by {site.account['username']}, closed to comments."
    ]
    fields = (fitting.reference_fields(kind) for kind in site.kinds.values())
    known = {name for each in fields for pair in each.items() for name in pair}
    forward = (kind.name for kind in source.reference_types if not kind.reverse_of)
    if names := [name for name in forward if name.lower() not in known]:
        notes.append(f"WordPress has no place for the references {', '.join(names)}.")
    return notes


def _has_place(kind: Kind, name: str) -> bool:
    """A custom field or a standard one that the site lacks is reported on each item."""
    if name.startswith(META) or name.lower() in fitting.attributes_of(kind):
        return True
    return kind.family == "post" and fitting.named_reference(kind, name) != ""
