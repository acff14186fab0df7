"""What the change log names. Whenever that may not be all, it is not used."""

from collections.abc import Iterator

from connectors import values
from connectors.adapters.cmis import acls
from connectors.adapters.cmis.browser import ALFRESCO, NUXEO, Json
from connectors.adapters.cmis.schema import BASES, RELATIONSHIP
from connectors.adapters.cmis.tree import OBJECT_ID, PAGE, Tree
from connectors.errors import ItemError

# With more changed objects than this, a listing is no slower, and needs no memory.
_MOST = 5000


class _Doubt(ItemError):
    """The log does not tell what has changed."""


def position(tree: Tree) -> str:
    if not _is_reliable(tree):
        return ""
    token = tree.browser.fresh_info().get("latestChangeLogToken")
    try:
        return values.dumps([token, _surroundings(tree)]) if token else ""
    except ItemError:
        return ""


def _is_reliable(tree: Tree) -> bool:
    browser, choice = tree.browser, tree.browser.settings["change_log"]
    if choice == "ignore" or not browser.can("Changes"):
        return False
    needed = {*BASES.values(), *[RELATIONSHIP] * bool(tree.schema.relationships)}
    covers = needed.issubset(browser.info.get("changesOnType") or ())
    # Nuxeo calls its log complete, though moves and changes of access are not in it.
    is_complete = browser.info.get("changesIncomplete") is False and browser.product != NUXEO
    return choice == "trust" or (covers and is_complete)


def _surroundings(tree: Tree) -> str:
    """What can change every item without an event below the root."""
    assert tree.root is not None
    acl = tree.root.acl
    access = acl and [acls.recorded(acls.grants_of(acl.aces)), acl.is_exact]
    return values.fingerprint([access, tree.schema.describe().record()])


def changed(tree: Tree, since: str, until: str) -> set[str] | None:
    (start, before), (end, now) = values.loads(since), values.loads(until)
    if before != now:
        return None
    try:
        events: set[tuple[str, bool]] = set()
        for event in _events(tree, start) if start != end else ():
            is_security = event["changeEventInfo"]["changeType"] == "security"
            events.add((_object_of(event), is_security))
            if len(events) > _MOST:
                return None
        # After a restore from a backup, the token lies beyond the log's end.
        if start != end and not events:
            return None
        return {_item_of(tree, *event) for event in events}
    except ItemError:
        # An expired token is refused, each product with another exception.
        return None


def _events(tree: Tree, token: str) -> Iterator[Json]:
    """A page starts with the last event of the one before, which does no harm."""
    while True:
        page = tree.browser.get("contentChanges", changeLogToken=token, maxItems=PAGE)
        yield from page.get("objects") or ()
        if not page.get("hasMoreItems"):
            return
        if page.get("changeLogToken") in (None, token):
            raise _Doubt
        token = page["changeLogToken"]


def _object_of(event: Json) -> str:
    if id := (event.get("succinctProperties") or {}).get(OBJECT_ID):
        return id
    raise _Doubt


def _item_of(tree: Tree, id: str, is_security: bool) -> str:
    if tree.browser.product == ALFRESCO and ";" in id:
        return id.rpartition(";")[0].rpartition("/")[2]
    node = tree.fetch(id)
    # What is gone may have been a folder, a version or a relationship, and nothing says whose.
    if node is None or (node.is_folder and is_security and node.path is not None):
        raise _Doubt
    if node.properties["cmis:baseTypeId"] == RELATIONSHIP:
        return tree.series_of(node.properties["cmis:sourceId"])
    return node.id
