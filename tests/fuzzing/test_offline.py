"""A damaged archive gives what was written or an error, and a malformed one no traceback."""

import json
from contextlib import contextmanager, suppress

import pytest
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st

from connectors import values
from connectors.adapters.offline.ledger import sealed
from connectors.errors import ItemError, Refused
from connectors.item import Body, Reference, Unseen
from tests.connectors.adapters.test_offline import NOON, Shelf, page
from tests.fuzzing.mutations import ANY_TEXT, examples, grafted, spliced

ITEMS = [
    page("a", b"text " * 99, modified=NOON, path="/a", attributes={"value": [1, b"\0"]}),
    page("b", body=Body("xml", "<a/>"), references=[Reference("parent", "a")], categories=["c"]),
]
ITEMS[1].attributes, ITEMS[1].addresses = {"value": ""}, {"https://old.example/b": "page"}
KEYS = st.sampled_from(
    ["values", "body", "deferred", "size", "version_of", "created", "locale", "sites", "format"]
)
LEAVES = st.sampled_from(
    [
        *(None, True, 0, -1, 1.5, 10**30, float("inf"), "", "a", "\udcff\0", "../0", [], [[]]),
        *(
            [1],
            ["a"],
            [["a", 1]],
            {},
            {"a": 1},
            {"$decimal": "x"},
            {"$uuid": 1},
            {"$bytes": "AA=="},
        ),
        *(
            {"$datetime": "2020-01-01"},
            {"$datetime": "0001-01-01T00:00+23:00"},
            {"$dict": [[1, 1]]},
        ),
        json.loads("[" * 150 + "]" * 150),
    ]
)
VALUES = st.recursive(
    st.one_of(
        *(st.none(), st.booleans(), st.integers(), st.floats(), st.decimals(), st.binary()),
        *(ANY_TEXT, st.datetimes(), st.dates(), st.times(), st.timedeltas(), st.uuids()),
    ),
    lambda inner: st.lists(inner) | st.dictionaries(ANY_TEXT | st.just("$date"), inner),
    max_leaves=4,
)


def contents(shelf, tag=""):
    with shelf.open(tag) as source:
        source.check(), source.tags(), source.store(), source.describe()
        found = [each for each in source.scan() if not isinstance(each, Unseen)]
        return list(map(content_of, source.read(found)))


def content_of(item):
    if isinstance(item, ItemError):
        raise item
    files = [b"".join(each.chunks()) for each in item.attachments]
    return values.dumps([item.id, item.attributes, item.references, item.body, files])


@contextmanager
def restoring(shelf):
    kept = {path: path.read_bytes() for path in shelf.files()}
    try:
        yield
    finally:
        for path, data in kept.items():
            path.write_bytes(data)


@pytest.mark.parametrize("zip", [True, False])
def test_damaged_bytes_never_give_other_content(tmp_path, zip):
    shelf = Shelf(tmp_path, zip)
    shelf.export(ITEMS)

    @examples(60)
    @given(st.sampled_from(sorted(shelf.files())), st.data())
    def check(path, data):
        with restoring(shelf), suppress(Refused, ItemError):
            sound, byte = path.read_bytes(), data.draw(st.binary(min_size=1, max_size=1))
            at = data.draw(st.integers(0, len(sound) - 1))
            # A ZIP file of another size is refused at once.
            changed = st.just(sound[:at] + byte + sound[at + 1 :])
            path.write_bytes(data.draw(changed | spliced(st.just(sound), st.binary(max_size=4))))
            assert contents(shelf) == list(map(content_of, ITEMS))

    check()


def lines_of(path):
    return list(map(json.loads, path.read_bytes().splitlines()[:-1]))


def seal(path, records):
    lines = list(sealed(json.dumps(record).encode() + b"\n" for record in records))
    path.write_bytes(b"".join(lines))
    return json.loads(lines[-1])["sha256"]


@pytest.mark.parametrize("name", ["header.jsonl", "part-000001/index.jsonl", "manifest.jsonl"])
def test_malformed_records_with_right_checksums_crash_no_execution(engine, tmp_path, name):
    shelf = Shelf(tmp_path / "archive", zip=False)
    snapshot = shelf.export(ITEMS, missing=[Unseen("c", "It is locked.")])
    engine.connect("source", "offline", path=shelf.path)
    engine.connect("target", "offline", path=tmp_path / "copy")
    path, manifest = snapshot / name, snapshot / "manifest.jsonl"

    @examples(10)
    @given(grafted(lines_of(path), KEYS, LEAVES))
    def check(records):
        with restoring(shelf), transaction.atomic():
            facts, unseen = lines_of(manifest)
            checksum = seal(path, records)
            if name == "header.jsonl":
                seal(manifest, [facts | {"header": checksum}, unseen])
            elif path != manifest:
                facts["parts"]["part-000001"]["sha256"] = checksum
                seal(manifest, [facts, unseen])
            with suppress(Refused, ItemError):
                contents(shelf, snapshot.name)
                assert "log has the details" not in engine.run(source_tag=snapshot.name).error
            transaction.set_rollback(True)

    check()


@examples(30)
@given(
    ANY_TEXT.filter(bool), st.dictionaries(ANY_TEXT, VALUES), ANY_TEXT, st.binary(), st.booleans()
)
def test_any_item_comes_back(tmp_path_factory, id, attributes, body, content, zip):
    shelf = Shelf(tmp_path_factory.mktemp("archive"), zip)
    item = page(id, content, attributes=attributes, body=Body("json", body))
    shelf.export([item])
    assert contents(shelf) == [content_of(item)]
