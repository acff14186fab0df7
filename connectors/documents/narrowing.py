"""What keeps a copy that is already on the target from being more open than its source."""

from collections.abc import Iterable, Sequence

from connectors.description import Description
from connectors.documents import access, permissions
from connectors.documents.permissions import ALLOW, DENY, READ, RIGHTS, Entry
from connectors.documents.vocabulary import FOLDER
from connectors.errors import ItemError, LeftInPlace
from connectors.item import Item
from connectors.values import Value, fingerprint
from connectors.writing import Change, Transfer

NARROWED = "Its copy has lost the access that the source does not give."
STILL_OPEN = "Its copy on the target may be more open than the source: close it by hand."
KEPT_CLOSED = (
    "Later versions stay in it, so it has only the access that both they and the original had."
)


def has_narrowed(before: Item, now: Item, source: Description) -> bool:
    """Whether anybody has lost access between two scans of an item."""
    old, new = access.listed(before), access.listed(now)
    if old is None and new is None:
        # A password hides a change of status from the reason.
        was, has = ((access.restriction(i, source), i.approval_status) for i in (before, now))
        return has[0] is not None and has != was
    try:
        return bool(permissions.excess(permissions.parse(old), permissions.parse(new)))
    except ItemError:
        return old != new


def may_have_narrowed(item: Item, original: Item, source: Description) -> bool:
    """False where no write of the item takes access away, as for a published post."""
    is_listed = any(access.listed(each) is not None for each in (item, original))
    return is_listed or access.is_of_files(source) or bool(access.restriction(original, source))


def website_digest(content: Value, shown: Value, *, is_shown: bool) -> str:
    """`content` is what withdrawing an item leaves as it is, and `shown` the rest."""
    return f"{fingerprint(content)}:{'shown' if is_shown else 'hidden'}:{fingerprint(shown)}"


def was_withdrawn(before: str, now: str) -> bool:
    """Whether nothing else has happened between two of `website_digest`."""
    content = before.partition(":")[0]
    return before.startswith(f"{content}:shown:") and now.startswith(f"{content}:hidden:")


def ceiling(change: Change, transfer: Transfer) -> list[Entry] | None:
    """The most that the copy of a failed item may allow, without denials. None for no limit."""
    try:
        entries = access.demanded(change, transfer)
    except ItemError:
        entries = _sound_entries(change)
    if entries is None:
        return None
    # Anybody may be in a group that is denied, and who is denied may be in any group.
    denied = {right for entry in entries if entry.effect == DENY for right in entry.rights}
    left = {*RIGHTS} - denied
    allowed = (entry for entry in entries if entry.effect == ALLOW)
    return permissions.merged(e._replace(rights=e.rights & left) if denied else e for e in allowed)


def _sound_entries(change: Change) -> list[Entry]:
    """As where a mapping list lacks one name. None at all if a faulty entry may be a denial."""
    lists = [access.listed(item) for item in (change.item, change.unshaped or change.item)]
    if DENY + ":" in str(lists).lower() or not isinstance(lists[0], list):
        return []
    entries = []
    for text in lists[0]:
        try:
            entries.append(Entry.parse(text))
        except ItemError:
            continue
    return entries


def failure(change: Change, error: ItemError, outcome: str) -> ItemError:
    """`outcome` says what became of the copy's access."""
    held = change.existing
    # What a folder holds has lists of its own, which must get their turn.
    stays = held and held.type == FOLDER and held.path == change.item.path
    return (LeftInPlace if stays else ItemError)(f"{error} {outcome}".strip())


def new_readers(held: Iterable[Entry], wanted: Iterable[Entry]) -> list[Entry]:
    """The entries by which `wanted` lets somebody read whom `held` does not."""
    return [entry for entry in permissions.excess(wanted, held) if READ in entry.rights]


def require_none_closed(labels: Sequence[str]) -> None:
    """For the versions that a document holds, and that its new readers may not see."""
    if labels:
        raise ItemError(
            f"Its new permissions would open version {', '.join(labels)} on the target, which the "
            "source no longer has or shows to fewer people. Remove that version on both sides, "
            "keep `acl` as narrow by a rule, or give the job `permissions: target`."
        )
