import os
from urllib.parse import unquote

import httpx
import pytest

from connectors.adapters.storage.backend import Content, Wanted
from connectors.conformance import file_samples
from connectors.errors import Conflict, Orphaned
from tests.jobs.conftest import by_id
from tests.servers.proxy import DROP, Reply
from tests.servers.webdav import PASSWORD, USERNAME
from tests.trees import contents, make_tree

LOCK = (
    '<lockinfo xmlns="DAV:"><lockscope><exclusive/></lockscope>'
    "<locktype><write/></locktype></lockinfo>"
)


@pytest.fixture
def somebody(share):
    """Another client of the share."""
    options = {"auth": (USERNAME, PASSWORD), "trust_env": False, "verify": False}
    with httpx.Client(base_url=share.url, **options) as client:
        yield client


def errors(execution):
    return {id: error for id, error in by_id(execution, "error").items() if error}


def test_names_arrive_as_they_are_or_are_refused(upload, share, tmp_path):
    names = ["100%", "a%41", "a#b", "a?b=c", " a b ", "a+b", "é日本", "a;b&<c>", "%2e%2e", "a.gz"]
    names += [item.name for item in file_samples().items if item.id.count("/") == 1]
    files = {f"%41 #?/{name}": "one" for name in names}
    expected = contents(make_tree(tmp_path / "source", files))
    refused = [".DAV", ".davfs.tmp1", "..\\up", "..;"]
    make_tree(tmp_path / "source", dict.fromkeys(refused, ""))
    failed = errors(upload())
    assert failed.keys() == set(refused)
    assert all("cannot hold" in error for error in failed.values())
    assert contents(share.folder) == expected
    make_tree(tmp_path / "source", dict.fromkeys(files, "edited"))
    upload()
    assert contents(share.folder) == expected | dict.fromkeys(files, "edited")


def test_what_is_locked_or_too_large_fails_alone(upload, share, somebody, tmp_path):
    source = make_tree(tmp_path / "source", {"a": "one", "b": "one", "shut/": None})
    upload()
    tokens = {
        path: somebody.request("LOCK", path, content=LOCK, headers={"Depth": "0"})
        for path in ("a", "shut/")
    }
    make_tree(source, {"a": "two", "b": "two", "shut/c": "two", "small/d": b"x" * 5_000_000})
    failed = errors(upload())
    assert failed.keys() == {"a", "shut/c", "small/d"}
    assert "locked" in failed["a"]
    assert "locked" in failed["shut/c"]
    assert "larger than the server takes" in failed["small/d"]
    held = {id: text for id, text in contents(share.folder).items() if ".DAV" not in id}
    assert held == {"a": "one", "b": "two", "shut": None, "small": None}
    for path, reply in tokens.items():
        somebody.request("UNLOCK", path, headers={"Lock-Token": reply.headers["Lock-Token"]})
    assert errors(upload()).keys() == {"small/d"}


def test_a_full_disk_or_a_lost_reply_leaves_nothing_half_done(proxy, upload, share, tmp_path):
    make_tree(tmp_path / "source", {"a": "fits", "b": "too much"})
    losses = [DROP]

    def hook(request):
        if request.body == b"too much":
            request.body, request.headers = (
                b"too",
                {"Authorization": request.headers["Authorization"]},
            )
            request.send()
            return Reply(507)
        return losses.pop() if losses and request.method == "MOVE" else None

    proxy.hook = hook
    failed = errors(upload())
    assert failed.keys() == {"b"}
    assert "quota is full" in failed["b"]
    assert contents(share.folder) == {"a": "fits"}


def test_what_changes_at_the_last_moment_is_left_alone(proxy, dav, share, somebody):
    backend = dav().backend
    for name in ("new", "a", "b"):
        somebody.put(name, content="one")
    somebody.request("MKCOL", "folder/")
    a, b, folder = map(backend.stat, ("a", "b", "folder"))
    somebody.put("a", content="edited")
    somebody.delete("b")
    somebody.request("MKCOL", "b/")
    with pytest.raises(FileExistsError):
        backend.rename("new", "a", replace=None)
    for old in (a, b):
        with pytest.raises(Conflict):
            backend.rename("new", old.id, replace=old)
        with pytest.raises(Conflict):
            backend.remove(old)

    def slip_in(request):
        if request.method == "DELETE":
            make_tree(share.folder, {"folder/late": "theirs"})
            # The clock of a file system may not have moved since the folder was made.
            os.utime(share.folder / "folder", (1e9, 1e9))

    proxy.hook = slip_in
    with pytest.raises(Conflict):
        backend.remove(folder)
    with pytest.raises(Orphaned):
        backend.remove(folder)
    kept = {"a": "edited", "b": None, "folder": None, "folder/late": "theirs", "new": "one"}
    assert contents(share.folder) == kept


def test_a_server_that_compares_no_etags_of_folders_still_deletes_them(proxy, dav, share):
    proxy.hook = lambda request: Reply(412) if "If" in request.headers else None
    backend = dav().backend
    backend.mkdir("empty", Wanted())
    backend.remove(backend.stat("empty"))
    assert contents(share.folder) == {}


def test_a_stream_of_unknown_length_is_sent_with_its_length(proxy, dav, share):
    dav().backend.put("a", Content(iter([b"one", b"two"])), Wanted(), None)
    assert proxy.requests[0].headers["Content-Length"] == "6"
    assert contents(share.folder) == {"a": "onetwo"}


def test_nextcloud_gets_files_in_place_with_their_times(proxy, upload, share, tmp_path):
    def set_time(request):
        if seconds := request.headers["X-OC-Mtime"]:
            request.send()
            os.utime(share.folder.parent / unquote(request.path[1:]), (int(seconds),) * 2)

    proxy.hook = set_time
    for text, seconds in (("one", 1e9), ("two", 1.1e9)):
        source = make_tree(tmp_path / "source", {"a": text, "b.part": ""})
        os.utime(source / "a", (seconds, seconds))
        assert errors(upload({"server": "nextcloud"})).keys() == {"b.part"}
        assert contents(share.folder) == {"a": text}
        assert (share.folder / "a").stat().st_mtime == seconds
    created, updated = (each for each in proxy.requests if each.method in ("PUT", "MOVE"))
    assert created.headers["If-None-Match"] == "*"
    assert updated.headers["If-Match"][0] == '"'


def test_windows_gets_no_name_that_it_would_alter(upload, share, tmp_path):
    refused = {"Smile.jpg", "smile.jpg", "a:b", "dot.", "nul.txt"}
    make_tree(tmp_path / "source", dict.fromkeys([*refused, "null.txt"], ""))
    assert errors(upload({"server": "windows"})).keys() == refused
    assert contents(share.folder) == {"null.txt": ""}
