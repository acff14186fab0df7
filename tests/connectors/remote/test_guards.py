import socket

import httpx
import pytest

from connectors import selftest
from connectors.adapters.remote import RemoteAdapter
from connectors.adapters.remote.adapter import as_seen_by
from connectors.conformance import CHECKS, file_samples
from connectors.description import Store, Tag
from connectors.errors import Away, ItemError, Refused, Stop
from connectors.item import Item, Unseen
from connectors.remote.operations import OPERATIONS
from connectors.sensitive import marks_in
from connectors.writing import Change, Written
from motion.serving.connector import Tls
from tests.connectors.remote.conftest import transfer
from tests.jobs.memory import MemoryAdapter
from tests.servers.certificates import certificates
from tests.trees import make_tree, snapshot


def test_every_request_needs_the_token(memory):
    server = memory()
    with pytest.raises(Stop, match=r"401 .* The token is wrong"):
        server.open(token="another-token-of-enough-characters").check()
    with httpx.Client(base_url=server.url, trust_env=False, verify=False) as http:
        replies = [http.get(path) for path in ("/about", "/health", "/openapi.json", "/absent")]
        replies.append(http.post("/v1/sessions", json={}))
    assert {reply.status_code for reply in replies} == {401}


def test_the_certificate_is_checked(memory, tmp_path):
    made = certificates(tmp_path)
    server = memory(tls=Tls(made.certificate, made.key))
    # One that says nothing holds nobody up.
    with (
        socket.create_connection(("127.0.0.1", server.port)),
        server.open(ca_file=str(made.ca_file), timeout=5) as source,
    ):
        assert source.check() == "In memory"
    with pytest.raises(Stop, match="cannot be trusted"):
        server.open().check()
    with pytest.raises(Away, match="must start with https://"):
        server.open(url=server.url.replace("https", "http")).check()
    with pytest.raises(Refused, match="belong together"):
        Tls(made.ca_file, made.key)


def test_clear_text_to_another_machine_is_a_choice():
    settings = {"url": "http://files.invalid:8700", "token": "x"}
    with pytest.raises(Refused, match="allow_clear_text"):
        RemoteAdapter.Settings.read(settings)
    assert RemoteAdapter.Settings.read(settings | {"allow_clear_text": "yes"})


@pytest.mark.parametrize(
    "how",
    [{"read_only": True}, {"fields": {"read_only": True}}, {"fields": {"read_only_tags": ["x"]}}],
)
def test_the_serving_side_refuses_writes(how, serve, tmp_path):
    share = make_tree(tmp_path, {"a": "one"})
    before, server = snapshot(share), serve("filesystem", {"path": str(share)}, **how)
    # A folder is the same under every tag.
    with server.open("y", transfer=transfer()) as target:
        found, change = target.find(["a"])["a"], Change(file_samples().items[0], "b")
        for name, arguments in {
            **dict.fromkeys(["begin", "commit", "sweep"], ()),
            **dict.fromkeys(["write", "restore", "seal"], ([change],)),
            **dict.fromkeys(["make_scratch", "remove_scratch"], ("motion-selftest-0",)),
            "delete": ([found],),
        }.items():
            with pytest.raises(Stop, match="read-only"):
                target.call(name, *arguments)
        assert target.samples() is None
        assert target.tags() == [Tag("default", read_only=target.traits().read_only)]
    assert snapshot(share) == before


def test_all_that_follows_looking_in_the_contract_counts_as_a_write():
    names = list(OPERATIONS)
    harmless = {n for n in names[names.index("mend") :] if not OPERATIONS[n].writes}
    assert harmless == {"rollback", "samples"}


def test_sensitive_marks_hold_without_the_engines_help(serve, sqlite):
    people = sqlite("CREATE TABLE p (id INTEGER PRIMARY KEY, pin); INSERT INTO p VALUES (1, 77);")
    server = serve("database", {"url": people.url}, fields={"sensitive": ["pin"]})
    for role in (None, transfer()):
        with server.open(transfer=role) as source:
            assert marks_in(source.describe()) == {"p.pin"}
            assert list(source.select("SELECT id FROM p")) == [1]
            with pytest.raises(Refused, match="sensitive"):
                list(source.select("SELECT pin FROM p"))
            with pytest.raises(Refused, match="sensitive"):
                source.look_up("SELECT * FROM p", {})


def test_secrets_stay_on_the_serving_side(engine, serve, monkeypatch, traffic, caplog):
    monkeypatch.setenv("PASSWORD", "swordfish")
    monkeypatch.setattr(MemoryAdapter, "remarks", lambda self: ["As swordfish."], raising=False)
    server = serve("memory", {}, fields={"secrets": {"system": "${PASSWORD}"}})
    system = MemoryAdapter({"system": "swordfish"}).system
    system.faults["check"] += [Stop("swordfish is wrong."), KeyError("swordfish")]
    system.unseen = [Unseen("a", "Not for swordfish.")]
    with server.open() as source:
        with pytest.raises(Stop, match=r"\(hidden\) is wrong"):
            source.check()
        with pytest.raises(Stop, match="failed in `check` with KeyError"):
            source.check()
        assert list(source.scan())
        assert source.remarks()
    assert "KeyError" in caplog.text
    assert "swordfish" not in caplog.text + repr(traffic)


def test_a_selftest_writes_only_in_its_scratch_place(engine, serve, tmp_path, monkeypatch):
    share = make_tree(tmp_path, {"kept/a": "one"})
    before, server = snapshot(share), serve("filesystem", {"path": str(share)})
    chosen = [check for check in CHECKS if check.name == "items_come_back_as_written"]
    monkeypatch.setattr(selftest, "CHECKS", chosen)
    record = selftest.run(engine.connect("far", "remote", **server.settings))
    assert (record.counts, record.error) == ({"passed": 1}, "")
    with server.open() as target, pytest.raises(Stop, match="not the name of a self-test's"):
        target.remove_scratch("kept")
    with pytest.raises(Stop, match="does not know that scratch place"):
        server.open(scratch="kept").check()
    with pytest.raises(Refused, match="path: Unknown setting"):
        server.open(options={"path": "/"}).check()
    assert snapshot(share) == before


def test_a_batch_is_split_to_fit_and_an_item_that_cannot_fails_alone(engine, memory):
    values = {"a": "a" * 4000, "huge": "h" * 20_000, "b": "b" * 4000, "c": "c" * 4000}
    for id, value in values.items():
        engine.source.put(id, value)
    with memory(limits={"message": 10_000}).open(transfer=transfer()) as target:
        results = target.write([Change(item, id) for id, item in engine.source.items.items()])
        assert list(map(type, results)) == [Written, ItemError, Written, Written]
        assert "--message-size" in str(results[1])
        target.commit()
        engine.target.put("huge", values["huge"])
        assert list(map(type, target.scan())) == [Item, Item, Item, Unseen]
        with pytest.raises(Stop, match="--message-size"):
            target.find(list(values))


def test_a_served_store_is_not_taken_for_a_local_one(engine, serve, tmp_path):
    share = make_tree(tmp_path, {"sub/a": ""})
    server = serve("filesystem", {"path": str(share)})
    with server.open() as source:
        far = source.store()
    assert far.location == far.path == f"//far:{share}"
    local = Store(str(share), far.instance, far.scope, str(share))
    assert as_seen_by("far", far) == local
    for other in (as_seen_by("far", local), as_seen_by("near", far)):
        assert other.path is None
        assert other.location != local.location
    engine.connect("source", "remote", **server.settings)
    engine.connect("target", "remote", **serve("filesystem", {"path": f"{share}/sub"}).settings)
    with pytest.raises(Refused, match="overlaps"):
        engine.run()


def test_a_folder_that_is_served_from_the_engines_machine_is_known(engine, serve, tmp_path):
    share = make_tree(tmp_path, {"sub/a": ""})
    server = serve("filesystem", {"path": str(share)}, machine=socket.gethostname())
    engine.connect("source", "remote", **server.settings)
    engine.connect("target", "filesystem", path=share / "sub")
    with pytest.raises(Refused, match="overlaps"):
        engine.run()


@pytest.mark.parametrize("inner", ["", "inner"])
def test_a_served_mirror_spares_what_a_local_job_wrote(engine, serve, tmp_path, inner):
    library = tmp_path / "library"
    server = serve("filesystem", {"path": str(library)}, machine=socket.gethostname())
    engine.connect("source", "filesystem", path=make_tree(tmp_path / "one", {"a": "one"}))
    engine.connect("target", "remote", **server.settings)
    engine.run(type="sync", mirror=True, allow_deletes=9)
    engine.connect("two", "filesystem", path=make_tree(tmp_path / "two", {"b": "two"}))
    engine.connect("local", "filesystem", path=library / inner)
    engine.run(name="local", source="two", target="local")
    assert engine.run().status == "completed"
    assert (library / inner / "b").exists()


def test_a_served_bucket_holds_its_folders(engine, serve, monkeypatch):
    places = {"source": "s3://bucket/", "target": "s3://bucket/inner/"}
    monkeypatch.setattr(MemoryAdapter, "store", lambda self: Store(places[self.settings["system"]]))
    for end in places:
        engine.connect(end, "remote", **serve("memory", {"system": end}).settings)
    with pytest.raises(Refused, match="overlaps"):
        engine.run()
