"""What every adapter must do."""

from collections import Counter
from dataclasses import astuple
from urllib.parse import quote

from connectors import values
from connectors.conformance.checks import Checklist
from connectors.conformance.trial import (
    Trial,
    attachment_checksums,
    expect,
    in_full,
    read,
    scanned,
)
from connectors.description import Description

checks = Checklist(writes=False)


@checks.add()
def answers_and_lists_its_tags(trial: Trial) -> None:
    source = trial.stocked_source()
    answer = source.check()
    expect(answer and "\n" not in answer, f"`check` must answer in one line, not {answer!r}.")
    expect(source.tag in [tag.name for tag in source.tags()], f"`tags` omits {source.tag!r}.")
    expect(source.pin() == source.tag, "A pinned tag must pin to itself.")


@checks.add()
def store_is_stable(trial: Trial) -> None:
    store = trial.stocked_source().store()
    expect(store.location, "The store has no location.")
    expect(trial.source().store() == store, "Two instances describe the same store differently.")


@checks.add()
def secrets_are_not_shown(trial: Trial) -> None:
    source = trial.stocked_source()
    shown = {
        "store": " ".join(map(str, astuple(source.store()))),
        "check": source.check(),
        "describe": repr(source.describe()),
    }
    names = source.Settings.secret_names()
    # A trial system's password may well be its user's name.
    public = " ".join(str(value) for name, value in trial.settings.items() if name not in names)
    for name in names:
        if (secret := trial.settings.get(name)) and secret not in public:
            for method, text in shown.items():
                leaked = secret in text or quote(secret, safe="") in text
                expect(not leaked, f"`{method}` gives away the setting `{name}`.")


@checks.add()
def description_survives_the_codec(trial: Trial) -> None:
    description = trial.stocked_source().describe()
    stored = Description.from_record(values.loads(values.dumps(description.record())))
    expect(stored == description, "The description changes when stored. Use lists, not tuples.")


@checks.add()
def description_covers_the_items(trial: Trial) -> None:
    source = trial.stocked_source()
    description = source.describe()
    types = {kind.name: kind for kind in description.item_types}
    forward = {kind.name for kind in description.reference_types if not kind.reverse_of}
    for reverse in description.reference_types:
        expect(
            not reverse.reverse_of or (reverse.reverse_of in forward and not reverse.strong),
            f"Reference type {reverse.name!r} must be weak and reverse a described type.",
        )
    for item in in_full(source, scanned(source)):
        expect(item.type in types, f"{item.id!r} has the undescribed type {item.type!r}.")
        unknown = set(item.attributes) - {a.name for a in types[item.type].attributes}
        expect(not unknown, f"{item.id!r} has undescribed attributes: {sorted(unknown)}.")
        unknown = {reference.type for reference in item.references} - forward
        expect(not unknown, f"{item.id!r} has undescribed or reverse references: {unknown}.")


@checks.add()
def scan_gives_each_item_once(trial: Trial) -> None:
    items = scanned(trial.stocked_source())
    expect(items, "The scan gave no items.")
    repeated = [id for id, times in Counter(item.id for item in items).items() if times > 1]
    expect(not repeated, f"The scan gave these ids more than once: {repeated}.")


@checks.add()
def times_carry_a_zone(trial: Trial) -> None:
    for item in scanned(trial.stocked_source()):
        for time in filter(None, (item.modified, item.created)):
            expect(time.utcoffset() is not None, f"{item.id!r} has a time without a zone.")


@checks.add()
def stamps_are_stable(trial: Trial) -> None:
    source = trial.stocked_source()
    items = scanned(source)
    stamps = {item.id: item.stamp for item in items}
    expect(all(stamps.values()), "Every item needs a stamp.")
    for item in in_full(source, items):
        expect(item.stamp == stamps[item.id], f"`scan` and `read` stamp {item.id!r} differently.")
        attachment_checksums(item)
    expect(trial.stamps() == stamps, "A second scan gives other stamps, though nothing changed.")


@checks.add()
def read_needs_no_scan_and_keeps_order(trial: Trial) -> None:
    items = scanned(trial.stocked_source())
    read(trial.source(), items[1::2] + items[::2])


@checks.add()
def whole_items_leave_nothing_out(trial: Trial) -> None:
    source = trial.stocked_source()
    whole = [item for item in scanned(source) if item.whole]
    for item, full in zip(whole, read(source, whole), strict=True):
        same = values.fingerprint(item.attributes) == values.fingerprint(full.attributes)
        expect(
            same and item.references == full.references and not (full.body or full.attachments),
            f"The scan calls {item.id!r} whole, but `read` gives more.",
        )


@checks.add()
def attachments_can_be_read_again(trial: Trial) -> None:
    source = trial.stocked_source()
    for item in in_full(source, scanned(source)):
        for attachment in item.attachments:
            next(attachment.chunks(), None)
        expect(
            attachment_checksums(item) == attachment_checksums(item),
            f"An attachment of {item.id!r} does not start from the beginning each time.",
        )
