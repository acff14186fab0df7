import errno
import multiprocessing
import os
import random
import resource
import shutil
import signal
import time
import tracemalloc
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import pytest

from audit import limits
from connectors import conformance, values
from connectors.adapters.offline import OfflineAdapter, index
from connectors.description import Attribute, Description, ItemType, ReferenceType, Store, Tag
from connectors.errors import ItemError, Refused, Retry, Stop
from connectors.item import CHUNK_SIZE, Attachment, Body, Item, Reference, Unseen
from connectors.writing import Change, Transfer

NOON = datetime(2024, 6, 1, 12, tzinfo=UTC)
DESCRIPTION = Description(
    [
        ItemType("page", [Attribute("price", "decimal", details={"step": Decimal("0.10")})]),
        ItemType("folder", container=True),
    ],
    [ReferenceType("parent", strong=True), ReferenceType("child", reverse_of="parent")],
    {"since": date(2020, 1, 1)},
)
ORIGIN = Store("db://shop", "instance", "scope", "/srv/shop.db")


def transfer(number=0, **changes):
    started = NOON + timedelta(hours=number)
    return replace(Transfer(f"{number:x}", started, DESCRIPTION, ORIGIN, mark="ab"), **changes)


def page(id, content=None, **fields):
    attachments = [] if content is None else [Attachment("content", lambda: [content])]
    return Item(id, "page", id, "stamp", **{"attachments": attachments} | fields)


def content(item):
    return b"".join(item.attachments[0].chunks())


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)


class Shelf:
    """An archive, and the engine's ways with it."""

    def __init__(self, path, zip=True):
        self.path, self.zip = path, zip

    def open(self, tag="", transfer=None):
        settings = OfflineAdapter.Settings.read({"path": str(self.path), "zip": self.zip})
        return OfflineAdapter(settings, tag, transfer=transfer)

    def begin(self, number=0, **changes):
        target = self.open(transfer=transfer(number, **changes))
        target.begin()
        return target

    def export(self, *batches, number=0, missing=(), end=True, **changes):
        with self.begin(number, **changes) as target:
            for batch in batches:
                for result in target.write([Change(item) for item in batch]):
                    assert not isinstance(result, ItemError)
                target.commit()
            if end:
                target.end(missing)
            return self.path / target.pin()

    def scan(self, tag=""):
        with self.open(tag) as source:
            return {item.id: item for item in source.scan()}

    def read(self, *ids):
        return list(self.open().read([page(id) for id in ids]))

    def part(self, snapshot, number):
        return snapshot / f"part-{number:06}{'.zip' if self.zip else ''}"

    def files(self):
        return [path for path in self.path.rglob("*") if path.is_file()]


@pytest.fixture(params=[True, False], ids=["zip", "plain"])
def shelf(request, tmp_path):
    return Shelf(tmp_path / "new" / "archive", request.param)


@pytest.fixture
def zipped(tmp_path):
    return Shelf(tmp_path / "archive")


@pytest.mark.parametrize("check", conformance.CHECKS, ids=str)
def test_conformance(shelf, check):
    settings = {"path": str(shelf.path), "zip": shelf.zip}
    result = check.run(conformance.Subject(OfflineAdapter, lambda: nullcontext(settings)))
    assert result.status != conformance.Status.FAILED, result.message


# What an archive holds


def test_every_piece_of_an_item_comes_back(shelf):
    item = Item(
        "caf\udce9/../\0",
        "page",
        "näme",
        "stamp",
        path="/../../etc",
        modified=NOON.astimezone(timezone(timedelta(hours=9))),
        created=NOON - timedelta(microseconds=1),
        modifier="ann",
        creator="",
        placement_path="/x",
        locale="pt_PT",
        system=True,
        approval_status="draft",
        attributes={"price": Decimal("1.50"), "tags": ["up", "up"], "raw": b"\0", "none": None},
        references=[Reference("parent", "\udcff"), Reference("parent", "\udcff")],
        body=Body("xml", "<p>\0\udc80\r\n</p>"),
        attachments=[Attachment("../a", lambda: [b"1", b"2"]), Attachment("", list)],
    )
    shelf.export([item])
    [back] = shelf.read(item.id)
    assert [(a.name, b"".join(a.chunks())) for a in back.attachments] == [
        ("../a", b"12"),
        ("", b""),
    ]
    assert replace(back, stamp="stamp", size=0, attachments=item.attachments) == item
    assert values.dumps(back.attributes) == values.dumps(item.attributes)
    assert shelf.open().describe() == DESCRIPTION


def test_no_id_or_name_becomes_a_path(shelf, tmp_path):
    shelf.export([page("../../evil", attachments=[Attachment("../evil", lambda: [b"x"])])])
    names = [str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")]
    names += [name for path in tmp_path.rglob("*.zip") for name in ZipFile(path).namelist()]
    assert not [name for name in names if "evil" in name]


def test_a_scan_leaves_bulky_values_for_read(shelf):
    attributes = {"photo": b"x" * 100_000, "title": "Cat"}
    shelf.export([page("big", attributes=attributes), page("small", attributes={"title": "Dog"})])
    big, small = shelf.scan().values()
    assert (big.attributes, big.whole, small.whole) == ({"title": "Cat"}, False, True)
    assert big.size > 100_000
    assert shelf.read("big")[0].attributes == attributes


@pytest.mark.parametrize(
    "fields",
    [
        {"attributes": {"odd": object()}},
        {"body": Body("json", "x" * 5000)},
        {"references": [Reference("parent", "x" * 5000)]},
    ],
)
def test_an_item_that_cannot_be_held_fails_alone(zipped, monkeypatch, fields):
    monkeypatch.setattr(limits, "OFFLINE_RECORD_BYTES", 4000)
    with zipped.begin() as target:
        bad, _ = target.write([Change(page("bad", b"x", **fields)), Change(page("good", b"y"))])
        target.commit()
        target.end([])
    assert isinstance(bad, ItemError)
    assert list(zipped.scan()) == ["good"]


def test_a_broken_attachment_leaves_none_of_its_bytes(shelf):
    def breaking():
        yield b"SECRET"
        raise Retry("It changed.")

    attachments = [Attachment("first", lambda: [b"SECRET"]), Attachment("second", breaking)]
    with shelf.begin() as target:
        items = [page("a", b"a"), page("b", attachments=attachments), page("c", b"c")]
        target.write([Change(item) for item in items])
        target.commit()
        target.end([])
    assert not any(b"SECRET" in path.read_bytes() for path in shelf.files())
    assert [content(item) for item in shelf.read("a", "c")] == [b"a", b"c"]


def test_a_later_part_supersedes_an_earlier_one(shelf):
    shelf.export([page("a", b"old"), page("b")], [page("a", b"new")])
    assert [item.id for item in shelf.open().scan()] == ["b", "a"]
    assert content(shelf.read("a")[0]) == b"new"


def test_attachments_stay_readable_across_more_parts_than_are_kept_open(zipped, monkeypatch):
    monkeypatch.setattr(index, "_OPEN_PARTS", 1)
    zipped.export([page("a", b"a" * 2 * CHUNK_SIZE)], [page("b", b"b")])
    a, b = zipped.read("a", "b")
    stream = a.attachments[0].chunks()
    next(stream)
    assert content(b) == b"b"
    assert b"".join(stream) == b"a" * CHUNK_SIZE


def test_only_what_shrinks_is_deflated(zipped):
    snapshot = zipped.export(
        [page("a", b"text " * 999), page("b", random.Random(0).randbytes(999))]
    )
    with ZipFile(zipped.part(snapshot, 1)) as part:
        assert part.testzip() is None
        assert [m.compress_type for m in part.filelist[:2]] == [ZIP_DEFLATED, ZIP_STORED]


def test_attachments_stream(shelf):
    large = Attachment("content", lambda: (bytes(CHUNK_SIZE) for _ in range(32)))
    tracemalloc.start()
    try:
        shelf.export([page("a", attachments=[large])])
        size = sum(map(len, shelf.read("a")[0].attachments[0].chunks()))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert size == 32 * CHUNK_SIZE
    assert peak < 8 * CHUNK_SIZE


def test_everything_is_private(shelf, tmp_path):
    umask = os.umask(0)
    try:
        shelf.export([page("a", b"a")])
        shelf.begin().write([Change(page("b", b"b"))])
    finally:
        os.umask(umask)
    for path in tmp_path.rglob("*"):
        assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600), path


# Stamps and stores


@pytest.mark.parametrize(
    ("fields", "difference"),
    [
        ({"modified": NOON}, "modified"),
        ({"attributes": {"n": 1.0}}, "n"),
        ({"attributes": {"n": 1, "m": None}}, "m"),
        ({"references": [Reference("parent", "b")]}, "references"),
        ({"body": Body("json", "")}, "body"),
        ({"attachments": [Attachment("content", lambda: [b"y"])]}, "attachments"),
    ],
)
def test_any_change_shows_in_the_stamp_and_the_comparison(zipped, fields, difference):
    item = page("a", b"x", attributes={"n": 1})
    zipped.export([item])
    before = zipped.scan()["a"]
    changed = replace(item, **fields)
    assert zipped.open(transfer=transfer()).compare(Change(changed, "a", before)) == [difference]
    zipped.export([changed], number=1)
    assert zipped.scan()["a"].stamp != before.stamp


def test_stamps_ignore_the_sources_stamp_the_layout_and_a_containers_time(zipped):
    item, folder = page("a", b"x"), Item("f", "folder", "f", "stamp", modified=NOON)
    zipped.export([item, folder])
    before = {id: item.stamp for id, item in zipped.scan().items()}
    later = replace(folder, modified=NOON + timedelta(days=1))
    Shelf(zipped.path, zip=False).export([later], [replace(item, stamp="other")], number=1)
    assert {id: item.stamp for id, item in zipped.scan().items()} == before
    assert zipped.scan()["f"].modified == later.modified


@pytest.mark.parametrize(
    "changes",
    [
        {"selection": "other"},
        {"source_store": replace(ORIGIN, scope="other")},
        {"source_store": replace(ORIGIN, instance="other")},
    ],
)
def test_another_selection_or_origin_is_another_scope(zipped, changes):
    zipped.export()
    before = zipped.open().store()
    zipped.export(number=1, **changes)
    after = zipped.open().store()
    assert after.scope != before.scope
    assert replace(after, scope=before.scope) == before


@pytest.mark.parametrize("what", ["archive", "snapshot", "renamed snapshot in a folder"])
def test_it_can_be_moved_to_another_place_and_zone(shelf, tmp_path, monkeypatch, what):
    older = shelf.export([page("old")])
    snapshot = shelf.export([page("a", b"a", modified=NOON)], number=1)
    store, items = shelf.open().store(), shelf.scan()
    os.utime(older, (2e9, 2e9))
    moved = Shelf(tmp_path / "moved")
    moved.path.mkdir()
    if what == "renamed snapshot in a folder":
        older.rename(moved.path / "z")
        snapshot.rename(moved.path / "a")
    else:
        (shelf.path if what == "archive" else snapshot).rename(moved.path)
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "Pacific/Auckland")
            time.tzset()
            assert moved.open().pin() == snapshot.name
            assert moved.scan(snapshot.name) == items
            assert content(moved.read("a")[0]) == b"a"
    finally:
        time.tzset()
    assert moved.open().store() == replace(store, path=str(moved.path))


# Tags


def test_a_tag_is_the_start_in_utc(zipped):
    elsewhere = transfer(started=NOON.astimezone(timezone(timedelta(hours=-7))))
    assert zipped.open(transfer=elsewhere).pin().startswith("20240601T120000.000000Z-")


def test_latest_is_the_newest_complete_snapshot(shelf):
    complete = shelf.export([page("a"), page("b")]).name
    lacking = shelf.export([page("a")], number=1, missing=[Unseen("b/", "Denied.", True)]).name
    unfinished = shelf.export([page("a")], number=2, end=False).name
    source = shelf.open()
    assert source.pin() == complete
    assert f"{unfinished} is not complete" in source.check()
    assert source.tags() == [Tag("latest"), Tag(unfinished), Tag(lacking), Tag(complete, True)]
    assert shelf.scan(lacking)["b/"] == Unseen("b/", "Denied.", True)
    with pytest.raises(Stop, match="is unfinished"):
        shelf.scan(unfinished)
    shelf.export([page("b")], number=1)
    assert shelf.open().pin() == lacking


def test_a_resume_after_the_end_does_not_bring_back_an_older_snapshot(zipped):
    zipped.export([page("old")])
    zipped.export([page("new")], number=1)
    zipped.begin(1).discard()
    assert list(zipped.scan()) == ["new"]


def test_a_runner_that_outlives_the_end_cannot_commit(shelf):
    late = shelf.begin()
    late.write([Change(page("late"))])
    snapshot = shelf.export([page("a")])
    with pytest.raises(Stop, match="has ended"):
        late.commit()
    assert len(os.listdir(snapshot)) == 3


def test_another_executions_snapshot_is_read_only(zipped):
    snapshot = zipped.export([page("a")])
    with pytest.raises(Stop, match="read-only"):
        zipped.open(snapshot.name, transfer(1)).begin()
    with pytest.raises(Stop, match="is a snapshot"):
        Shelf(snapshot).begin(1)


def test_a_source_without_that_snapshot_is_refused(zipped):
    with pytest.raises(Stop, match="does not exist"):
        zipped.open().check()
    zipped.export(end=False)
    with pytest.raises(Stop, match="no complete snapshot"):
        zipped.open().check()
    with pytest.raises(Stop, match=r"no snapshot '\.\.'"):
        zipped.open("..").check()


def test_a_target_below_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Stop, match="not a folder"):
        Shelf(tmp_path / "file" / "archive").open(transfer=transfer()).check()


# Crashes and several runners


def in_processes(*jobs):
    processes = [multiprocessing.get_context("fork").Process(target=job) for job in jobs]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def test_parallel_runners_lose_no_part(shelf):
    def runner(name):
        return lambda: shelf.export(*([page(f"{name}{n}", b"x")] for n in range(15)), end=False)

    assert in_processes(*map(runner, "abc")) == [0, 0, 0]
    shelf.export()
    assert len(shelf.scan()) == 45


def test_sweep_removes_a_killed_runners_part_and_no_other(shelf):
    def killed():
        target = shelf.begin()
        target.write([Change(page("lost", b"x"))])
        os.kill(os.getpid(), signal.SIGKILL)

    assert in_processes(killed) == [-signal.SIGKILL]
    other = shelf.begin(1, mark="cd")
    other.write([Change(page("other", b"x"))])
    resumed = shelf.begin()
    assert list(shelf.path.rglob(".staged-ab-*"))
    resumed.sweep()
    assert not list(shelf.path.rglob(".staged-ab-*"))
    assert resumed.find(["lost"]) == {}
    other.commit()
    assert list(other.find(["other"])) == ["other"]


def test_a_runner_notices_that_its_snapshot_started_again(zipped):
    zipped.export([page("old")], end=False)
    runner = zipped.begin()
    assert list(runner.find(["old", "new"])) == ["old"]
    zipped.begin().discard()
    zipped.export([page("new")], end=False)
    assert list(runner.find(["old", "new"])) == ["new"]


def test_a_full_disk_stops_the_execution_and_leaves_no_part(shelf, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    target = shelf.begin()
    target.write([Change(page("a", b"a"))])
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Stop, match="No space left"):
        target.commit()
    assert {path.name for path in shelf.files()} == {"header.jsonl", "unfinished"}


def test_running_out_of_room_within_an_attachment_stops_the_execution(shelf):
    def cramped():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        with pytest.raises(Stop, match="cannot be written"):
            shelf.export([page("a", b"a"), page("b", random.Random(0).randbytes(99_000))])

    assert in_processes(cramped) == [0]
    assert {path.name for path in shelf.files()} == {"header.jsonl", "unfinished"}


# Damage

HARMS = {
    "missing": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-80]),
    "extended": lambda path: path.write_bytes(path.read_bytes() + b"{}\n"),
    "altered": lambda path: flip(path, 100),
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("file", ["header.jsonl", "manifest.jsonl", "part"])
def test_damage_stops_the_scan_and_names_the_file(shelf, file, harm):
    shelf.export([page("older")])
    snapshot = shelf.export([page("a")], [page("b")], number=1)
    path = shelf.part(snapshot, 2) if file == "part" else snapshot / file
    path = path / "index.jsonl" if path.is_dir() else path
    HARMS[harm](path)
    with pytest.raises(Stop, match="damaged") as refusal:
        next(shelf.open().scan())
    assert str(path) in str(refusal.value)
    digests = shelf.open(snapshot.name, transfer(1)).digest(["a", "b"])
    assert str(path) in str(digests["b"])
    assert isinstance(digests["a"], str) == (file == "part")


def test_no_flipped_bit_in_a_zip_gives_wrong_content_or_a_crash(zipped):
    text = b"text " * 99
    path = zipped.part(zipped.export([page("a", text)]), 1)
    sound, items = path.read_bytes(), zipped.scan()
    for offset in range(len(sound)):
        path.write_bytes(sound)
        flip(path, offset)
        with zipped.open() as source:
            try:
                assert list(source.scan()) == [items["a"]]
                assert content(next(source.read([items["a"]]))) == text
            except (Stop, ItemError) as error:
                assert str(path) in str(error)  # noqa: PT017


@pytest.mark.parametrize("name", ["part-000001.zip", "manifest.jsonl"])
def test_a_sound_file_from_another_snapshot_is_damage(zipped, name):
    older, newer = zipped.export([page("a")]), zipped.export([page("b")], number=1)
    shutil.copy(older / name, newer / name)
    with pytest.raises(Stop, match=name):
        zipped.scan()


def test_damage_to_an_older_snapshot_does_not_matter(zipped):
    (zipped.export([page("old")]) / "header.jsonl").unlink()
    zipped.export([page("new")], number=1)
    assert list(zipped.scan()) == ["new"]


@pytest.mark.parametrize("number", [1, 2])
def test_a_snapshot_that_lost_a_part_cannot_end(zipped, number):
    snapshot = zipped.export([page("a")], [page("b")], end=False)
    zipped.part(snapshot, number).unlink()
    with pytest.raises(Stop, match=f"part-00000{number} is missing"):
        zipped.export([page("c")])


def test_a_damaged_attachment_fails_only_its_item(shelf):
    snapshot = shelf.export([page("a", b"PRECIOUS"), page("b", b"sound")])
    verifier = shelf.open(snapshot.name, transfer())
    before = verifier.digest(["a", "b"])
    [path] = [path for path in shelf.files() if b"PRECIOUS" in path.read_bytes()]
    flip(path, path.read_bytes().index(b"PRECIOUS"))
    assert list(shelf.scan()) == ["a", "b"]
    a, b = shelf.read("a", "b")
    assert content(b) == b"sound"
    with pytest.raises(ItemError, match="part-000001"):
        content(a)
    after = verifier.digest(["a", "b"])
    assert isinstance(after["a"], ItemError)
    assert after["b"] == before["b"]


def test_digest_reads_the_index_again(shelf):
    snapshot = shelf.export([page("a")])
    verifier = shelf.open(snapshot.name, transfer())
    assert isinstance(verifier.digest(["a"])["a"], str)
    part = shelf.part(snapshot, 1)
    flip(part if shelf.zip else part / "index.jsonl", 100)
    assert isinstance(verifier.digest(["a"])["a"], ItemError)


def test_an_overlong_record_is_damage(zipped, monkeypatch):
    zipped.export([page("a" * 3000)])
    monkeypatch.setattr(limits, "OFFLINE_RECORD_BYTES", 4000)
    with pytest.raises(Stop, match="longer than 4000 bytes"):
        zipped.scan()


def test_a_newer_format_is_refused(zipped):
    (zipped.export() / "header.jsonl").write_text('{"format":"motion-offline","version":2}\n')
    with pytest.raises(Stop, match=r"version 2 .* Upgrade Motion"):
        zipped.open().check()


# motion copy


@pytest.mark.parametrize(
    ("url", "settings"),
    [
        ("offline:out/100%25", {"path": "/base/out/100%25"}),
        ("offline:/srv/out", {"path": "/srv/out"}),
        ("offline:///srv/my%20archive", {"path": "/srv/my archive"}),
        ("offline", None),
        ("sqlite:///offline:x", None),
    ],
)
def test_copy_arguments(url, settings):
    assert OfflineAdapter.settings_for(url, Path("/base")) == settings


@pytest.mark.parametrize("url", ["offline:", "offline://host/path"])
def test_a_copy_argument_without_a_folder_is_refused(url):
    with pytest.raises(Refused, match="offline:PATH"):
        OfflineAdapter.settings_for(url, Path("/base"))
