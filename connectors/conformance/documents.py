"""What document systems must do about names and permissions."""

from dataclasses import replace

from connectors.conformance.checks import Checklist
from connectors.conformance.trial import Trial, expect, read
from connectors.description import ItemType
from connectors.documents import permissions
from connectors.documents.permissions import ACL, ATTRIBUTE
from connectors.errors import ItemError
from connectors.item import Item
from connectors.writing import Transfer, Written

checks = Checklist(writes=True)


# Names


@checks.add(needs="unique_names")
def a_free_name_has_a_place_of_its_own(trial: Trial) -> None:
    target, first = trial.target(), trial.samples.original
    items = [*trial.samples.items, replace(first, id="twin")]
    *places, twin = [trial.place(target, item) for item in items]
    expect(all(places) and len(set(places)) == len(places), f"The places are {places}.")
    expect(twin == trial.place(target, first), "Two items with one name have different places.")


@checks.add(needs="unique_names")
def a_taken_name_is_offered_and_not_taken_again(trial: Trial) -> None:
    samples = trial.samples
    written = trial.migrate(samples.items)
    with trial.begin() as target:
        change = trial.change(target, replace(samples.edited, id="twin"))
        offered = change.existing and change.existing.id
        expect(offered == written[samples.edited.id].id, f"`place` offers {offered!r}.")
        [result] = target.write([replace(change, target_id=None, existing=None)])
        trial.commit(target)
    expect(isinstance(result, ItemError), f"A second item of one name gave {result!r}.")
    trial.expect_holds(samples.items, written)


# Permissions


def _listing(item: Item, entries: list[str]) -> Item:
    return replace(item, attributes=item.attributes | {ACL: entries})


def _at_the_top(trial: Trial) -> Item:
    item = trial.samples.original
    return replace(item, path=f"/{item.name}", references=[])


def _from_lists(trial: Trial) -> Transfer:
    """From a source that reads permissions."""

    def listed(kind: ItemType) -> ItemType:
        return replace(kind, attributes=[*kind.attributes, ATTRIBUTE])

    transfer = trial.transfer()
    types = list(map(listed, transfer.source.item_types))
    return replace(transfer, source=replace(transfer.source, item_types=types))


def _attempt(
    trial: Trial, item: Item, transfer: Transfer | None = None, unshaped: Item | None = None
) -> Written | ItemError:
    with trial.begin(transfer or _from_lists(trial)) as target:
        [result] = target.write([replace(trial.change(target, item), unshaped=unshaped)])
        trial.commit(target)
    if isinstance(result, Written):
        trial.links[item.id] = result.id
    return result


def _held(trial: Trial, item: Item) -> list[permissions.Entry]:
    with trial.target() as target:
        [full] = read(target, [trial.find(target, item)])
    expect(full.attributes.get(ACL) is not None, f"`read` gives no `acl` for {full.id!r}.")
    return permissions.parse(full.attributes[ACL])


def _expect_no_wider(trial: Trial, item: Item) -> None:
    more = permissions.excess(_held(trial, item), permissions.parse(item.attributes[ACL]))
    expect(not more, f"{item.id!r} is more open than its list, by {permissions.spell(more)}.")


def _expect_absent(trial: Trial, item: Item) -> None:
    left = [each.id for each in trial.added(trial.source()) if each.name == item.name]
    expect(not left, f"{item.id!r} failed, but is there as {left}.")


@checks.add(given="lists")
def an_item_gets_its_list_and_follows_it(trial: Trial) -> None:
    first, second = trial.samples.lists
    for entries in (first, second, first):
        item = _listing(_at_the_top(trial), entries)
        result = _attempt(trial, item)
        expect(isinstance(result, Written), f"Setting {entries} failed: {result}")
        _expect_no_wider(trial, item)
        less = permissions.excess(permissions.parse(entries), _held(trial, item))
        expect(not less, f"{item.id!r} lacks {permissions.spell(less)}.")


@checks.add(given="lists")
def an_item_that_is_too_open_differs(trial: Trial) -> None:
    narrow, wide = _narrow_and_wide(trial)
    _attempt(trial, item := _listing(_at_the_top(trial), wide))
    target = trial.target(_from_lists(trial))
    expect(not target.compare(trial.change(target, item)), "It differs from its own list.")
    expect(target.compare(trial.change(target, _listing(item, narrow))), "`compare` missed it.")


@checks.add(given="lists")
def a_copy_that_is_too_open_can_be_restricted(trial: Trial) -> None:
    narrow, wide = _narrow_and_wide(trial)
    _attempt(trial, item := _listing(_at_the_top(trial), wide))
    closed = replace(_listing(item, narrow), attachments=[])
    with trial.begin(_from_lists(trial)) as target:
        expect(not target.is_too_open(trial.change(target, item)), "Its own list is too open.")
        change = trial.change(target, closed)
        expect(target.is_too_open(change), "`is_too_open` missed it.")
        expect(len(target.restrict([change])) == 1, "`restrict` must give a sentence for each.")
    _expect_no_wider(trial, closed)


def _narrow_and_wide(trial: Trial) -> tuple[list[str], list[str]]:
    first, second = trial.samples.lists
    is_wider = permissions.excess(permissions.parse(second), permissions.parse(first))
    return (first, second) if is_wider else (second, first)


@checks.add(given="lists")
def an_item_inherits_nothing_beyond_its_list(trial: Trial) -> None:
    samples, (narrow, wide) = trial.samples, _narrow_and_wide(trial)
    with trial.begin(_from_lists(trial)) as target:
        trial.write(target, [_listing(i, wide) for i in samples.items if samples.is_container(i)])
        trial.commit(target)
    item = _listing(samples.original, narrow)
    if isinstance(_attempt(trial, item), Written):
        _expect_no_wider(trial, item)
    else:
        _expect_absent(trial, item)


@checks.add(given="lists")
def a_list_that_rules_drop_still_holds(trial: Trial) -> None:
    bare, (narrow, _) = _at_the_top(trial), _narrow_and_wide(trial)
    transfer = replace(trial.transfer(), unshaped=_from_lists(trial).source)
    result = _attempt(trial, bare, transfer, unshaped=(item := _listing(bare, narrow)))
    expect(isinstance(result, Written), f"Writing it failed: {result}")
    _expect_no_wider(trial, item)


@checks.add(given="lists")
def a_denial_is_set_or_fails_the_item(trial: Trial) -> None:
    narrow, wide = _narrow_and_wide(trial)
    [more, *_] = permissions.excess(permissions.parse(wide), permissions.parse(narrow))
    item = _listing(_at_the_top(trial), [*wide, str(more._replace(effect=permissions.DENY))])
    if isinstance(_attempt(trial, item), Written):
        _expect_no_wider(trial, item)
    else:
        _expect_absent(trial, item)


@checks.add(given="lists")
def restrictions_that_cannot_be_kept_fail_the_item(trial: Trial) -> None:
    unreadable = _at_the_top(trial)
    unknown = _listing(unreadable, [*trial.samples.lists[0], "allow:user:motion-nobody-7f3a:read"])
    for item, why in ((unreadable, "could not be read"), (unknown, "names an unknown user")):
        result = _attempt(trial, item)
        if (closed := trial.samples.closed) and isinstance(result, Written):
            _expect_no_wider(trial, _listing(item, closed))
            continue
        expect(isinstance(result, ItemError), f"An item arrived whose list {why}.")
        _expect_absent(trial, item)
    result = _attempt(trial, unknown, replace(_from_lists(trial), keep_permissions=False))
    expect(isinstance(result, Written), f"It fails even with `permissions: target`: {result}")
