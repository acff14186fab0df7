import json
import re
import threading
from datetime import datetime
from decimal import Decimal
from inspect import isclass
from pathlib import Path

import httpx
import pytest
from jsonschema import Draft202012Validator

from connectors import errors
from connectors.adapter import Adapter, Target
from connectors.adapters.remote import RemoteAdapter
from connectors.description import Attribute, Description, ItemType
from connectors.errors import Away, ItemError, Orphaned, Retry, Stop
from connectors.item import Attachment, Item, Reference, Unseen
from connectors.mentions.bodies import Bodies
from connectors.mentions.mention import Mention
from connectors.mentions.translation import Referent, Translation
from connectors.remote import content, openapi
from connectors.remote.operations import LOCAL, OPERATIONS
from connectors.writing import Change, Written
from tests.connectors.remote import tiny_connector
from tests.connectors.remote.conftest import transfer
from tests.jobs.memory import MemoryAdapter
from tests.servers.connector import TOKEN
from tests.trees import contents, make_tree

VALUES = [None, 2**70, -0.0, float("inf"), Decimal("1.50"), b"\0", "\0", datetime(2020, 2, 29)]
PUBLISHED = json.loads((Path(__file__).parents[3] / "docs/remote-openapi.json").read_text())


def check_against_the_document(traffic):
    def validate(data, part):
        schema = part["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": PUBLISHED["components"]}).validate(data)

    for method, path, request, reply in traffic:
        template = re.sub(r"sessions/\w+", "sessions/{session}", f"/{path}")
        entry = PUBLISHED["paths"][template][method.lower()]
        if request is not None:
            validate(request, entry["requestBody"])
        pieces = {"content": {"application/json": {"schema": openapi.reference("Pieces")}}}
        validate(reply, pieces if path.endswith("/content") else entry["responses"]["200"])


@pytest.fixture
def tiny():
    files = {"a.txt": b"hello", "empty": b"", "large": bytes(range(256)) * 9000}
    with tiny_connector.TinyConnector(files, TOKEN) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.settings = {"url": f"http://127.0.0.1:{server.server_port}", "token": TOKEN}
        yield server
        server.shutdown()


def test_all_of_the_contract_crosses_or_is_known_to_stay():
    public = {name for name in vars(Adapter) | vars(Target) if not name.startswith("_")}
    in_about = {"Options", "capabilities", "default_tag", "logs_contents"}
    assert public - in_about - {"Settings", "relays"} == OPERATIONS.keys() | LOCAL


def test_the_published_document_is_the_one_that_is_served(memory):
    server, headers = memory(), {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False, verify=False) as http:
        served, health = http.get("/openapi.json").json(), http.get("/health").json()
        assert "speaks version 1" in http.post("/v2/sessions").text
        malformed = http.post("/v1/sessions", json={"transfer": {"id": 7}})
    assert served == PUBLISHED, "Run: motion connector --openapi > docs/remote-openapi.json"
    assert health == {"healthy": True, "health": "In memory"}
    assert malformed.status_code == 400
    assert "transfer: id: Expected a JSON string." in malformed.text
    for name in re.findall(r'"#/components/schemas/(\w+)"', json.dumps(served)):
        assert name in served["components"]["schemas"]


def test_real_traffic_follows_the_document(engine, serve, sqlite, tmp_path, traffic):
    schema = "CREATE TABLE t (id INTEGER PRIMARY KEY, up REFERENCES t, at DATETIME, raw BLOB);"
    rows = sqlite(f"{schema} INSERT INTO t VALUES (1, 1, '2020-02-29 23:59:58', x'00ff');")
    share = make_tree(tmp_path / "share", {"d/a": "one", "b": "two"})
    for kind, ends in {
        "filesystem": ({"path": str(share)}, {"path": str(tmp_path / "copy")}),
        "database": ({"url": rows.url}, {"url": sqlite(schema).url}),
    }.items():
        for end, settings in zip(("from", "to"), ends, strict=True):
            engine.connect(f"{end} {kind}", "remote", **serve(kind, settings).settings)
        done = engine.run(name=kind, source=f"from {kind}", target=f"to {kind}")
        assert done.status == "completed"
    called = {path.rpartition("/")[2] for _, path, _, _ in traffic}
    assert called > {"about", "scan", "read", "content", "place", "write", "answer", "commit"}
    check_against_the_document(traffic)


def test_a_connector_on_the_standard_library_is_a_source(engine, tiny, tmp_path, traffic):
    engine.connect("source", "remote", **tiny.settings)
    engine.connect("target", "filesystem", path=tmp_path / "copy")
    assert engine.run().counts == {"imported": 3}
    assert {path.name: path.read_bytes() for path in (tmp_path / "copy").iterdir()} == tiny.files
    tiny.files["a.txt"] = b"edited"
    assert engine.run().actions == {"update": 1}
    check_against_the_document(traffic)
    with pytest.raises(errors.Refused, match="source"):
        engine.run(name="back", source="target", target="source")


def test_a_connector_that_breaks_the_protocol_is_named(tiny, monkeypatch):
    def remote():
        return RemoteAdapter(RemoteAdapter.Settings.read(tiny.settings))

    with remote() as source:
        [item] = source.read([tiny_item := next(source.scan())])
        reply = tiny_connector.Handler.reply
        cutting = lambda self, body, tail=b"", **rest: reply(self, body, tail[:-1], **rest)  # noqa: E731
        monkeypatch.setattr(tiny_connector.Handler, "reply", cutting)
        with pytest.raises(Away, match="cut short"):
            list(item.attachments[0].chunks())
        tiny.read = lambda request: [{"id": "a.txt"}]
        with pytest.raises(Stop, match=r"`read` does not follow .* type: It is missing"):
            source.read([tiny_item])
        tiny.read = lambda request: []
        with pytest.raises(Stop, match="a result for each"):
            source.read([tiny_item])
    tiny.about["protocol"] = 2
    with pytest.raises(Stop, match=r"speaks version 2 .* version 1. Upgrade the engine"):
        remote().check()


def test_values_and_errors_cross_as_they_are(engine, memory):
    system = engine.target
    system.put("\udcff$date", VALUES)
    system.items["\udcff$date"].attributes["$date"] = {"$date": "text"}
    system.unseen = [Unseen("a/", "Shut.", prefix=True)]
    kinds = [k for k in vars(errors).values() if isclass(k) and issubclass(k, Exception)]
    faults = [kind("Why.") for kind in kinds] + [Retry("Why.", 1.5), Orphaned("Why.", ["a"])]
    with memory().open() as source:
        item, unseen = source.scan()
        assert repr((item, unseen)) == repr((system.items[item.id], *system.unseen))
        for fault in faults:
            system.faults["check"].append(fault)
            with pytest.raises(type(fault)) as caught:
                source.check()
            crossed = [caught.value]
            if isinstance(fault, ItemError):
                system.faults[item.id].append(fault)
                crossed += source.read([item])
            for each in crossed:
                assert (type(each), str(each), vars(each)) == (type(fault), "Why.", vars(fault))


def test_a_target_gets_callbacks_translations_and_attachments(memory, monkeypatch):
    described = Description([ItemType("page", [Attribute("text", format="html")])])
    page = Item("1", "page", "one", "s", attributes={"text": '<a href="/old">'})
    page.references = [Reference("mentions", "2")]
    page.attachments = [Attachment("a", lambda: [b"ab", b"c"]), Attachment("b", lambda: [b"d"])]
    link, seen, written = Mention("url", "/old"), {}, Written("t1", "digest")

    def write(self, changes):
        [change] = changes
        first, second = change.item.attachments
        seen["bytes"] = [b"".join(each.chunks()) for each in (second, first, first)]
        seen["text"] = change.translation.rewrite(change.item).attributes["text"]
        seen["referent"] = change.translation.referents[link].item.id
        seen["links"], seen["open"] = change.links, change.open_versions()
        return [written]

    monkeypatch.setattr(MemoryAdapter, "write", write)
    monkeypatch.setattr(MemoryAdapter, "commit", lambda _: setattr(written, "stamp", "late") or {})
    with memory().open(transfer=transfer(described)) as target:
        referents = {link: Referent(Item("t2", "page", "two", "s"), "page")}
        change = Change(page, "t1", links={"2": "t2", "3": "t3"})
        change.translation = Translation(Bodies(described), referents, {link: "/new"})
        # It asks the very session that is waiting for it.
        change.open_versions = lambda: {target.check()}
        [result] = target.write([change])
        assert result.stamp == ""
        target.commit()
    assert result.stamp == "late"
    assert seen == {
        "bytes": [b"d", b"abc", b"abc"],
        "text": '<a href="/new">',
        "referent": "t2",
        "links": {"2": "t2"},
        "open": {"In memory"},
    }


def test_scans_and_attachments_come_in_pages_and_leave_nothing_behind(
    serve, tmp_path, monkeypatch, traffic
):
    monkeypatch.setattr(content, "PAGE", 1000)
    monkeypatch.setattr(content, "CHUNK_SIZE", 500)
    share = make_tree(tmp_path, {str(n): str(n) * 2500 for n in range(8)})
    server = serve("filesystem", {"path": str(share)})
    with server.open() as source:
        scan = source.scan()
        first = next(scan)
        assert not any(path.endswith("/more") for _, path, _, _ in traffic)
        one, other = source.read([first, next(scan)])
        pairs = zip(one.attachments[0].chunks(), other.attachments[0].chunks(), strict=True)
        streamed = [b"".join(chunks).decode() for chunks in zip(*pairs, strict=True)]
        assert streamed == [contents(share)[each.id] for each in (one, other)]
        assert len(list(scan)) == 6
        next(source.scan())
        del one, other, pairs
        source.check()
        [session] = server.service.sessions._open.values()
        assert session._calls.shelf._held == {}
