import gzip
import os
import tracemalloc
from datetime import UTC, datetime

import pytest

from connectors.errors import ItemError, Stop
from connectors.item import Item, Unseen
from tests.servers.proxy import Reply
from tests.trees import make_tree

FILE = "<resourcetype/><getcontentlength>1</getcontentlength>"
FOLDER = "<resourcetype><collection/></resourcetype>"


def response(href, properties=FILE, status=200):
    state = f"<status>HTTP/1.1 {status} X</status>"
    inner = f"<propstat><prop>{properties}</prop>{state}</propstat>" if properties else state
    return f"<response><href>{href}</href>{inner}</response>"


def listing(*responses):
    return f'<multistatus xmlns="DAV:">{"".join(responses)}</multistatus>'


def answer_listings(proxy, body):
    reply = Reply(207, body.encode())
    proxy.hook = lambda request: reply if request.headers["Depth"] == "1" else None


def scanned(adapter):
    return {each.id: each for each in adapter.scan()}


def content(adapter, item):
    return b"".join(adapter.read([item])[0].attachments[0].chunks())


def test_files_are_read_as_they_lie_on_the_server(dav, share):
    files = {"a.gz": gzip.compress(b"packed"), "a%2Fb": b"1", "caf\udce9": b"2", "a\nb": b"3"}
    make_tree(share.folder, files)
    adapter = dav()
    assert {id: content(adapter, item) for id, item in scanned(adapter).items()} == files


def test_a_folder_that_cannot_be_listed_is_unseen_and_the_rest_is_read(dav, share):
    make_tree(share.folder, {"shut/a": "", "others/a": "", "site/index.html": "", "open/a": ""})
    (share.folder / "shut").chmod(0o111)
    found = scanned(dav())
    (share.folder / "shut").chmod(0o755)
    unseen = {id: each.reason for id, each in found.items() if isinstance(each, Unseen)}
    assert unseen.keys() == {"shut/", "others/", "site/"}
    assert "may not be allowed to read it" in unseen["shut/"]
    assert "account has no access" in unseen["others/"]
    assert "DirectoryIndex" in unseen["site/"]
    assert isinstance(found["open/a"], Item)


def test_a_stamp_outlasts_a_weak_etag_and_shows_an_edit_with_the_time_put_back(proxy, dav, share):
    path = make_tree(share.folder, {"a": "one"}) / "a"
    # Apache's ETag is weak for as long as the file's time is not a second past.
    os.utime(path, (4e9, 4e9))
    before = scanned(dav())["a"].stamp
    assert any(b'W/"' in request.send().body for request in proxy.requests)

    def strengthen(request):
        reply = request.send()
        return Reply(reply.status, reply.body.replace(b'W/"', b'"'))

    proxy.hook = strengthen
    assert scanned(dav())["a"].stamp == before
    path.write_text("two")
    os.utime(path, (4e9, 4e9))
    assert scanned(dav())["a"].stamp != before
    # Without the hash, it shows in the time of the inode's last change.
    changed = datetime.fromtimestamp(int(path.stat().st_ctime), UTC)
    assert f"{changed:%Y-%m-%dT%H:%M:%SZ}" in scanned(dav(detect="time"))["a"].stamp


def test_a_script_that_the_server_runs_is_not_taken_for_the_file(proxy, dav, share):
    make_tree(share.folder, {"a.php": "<?php echo 1;"})
    for output in (b"1", b"1" * 99):
        reply = Reply(200, output)
        proxy.hook = lambda request, reply=reply: reply if request.method == "GET" else None
        adapter = dav()
        with pytest.raises(ItemError, match="may run or convert"):
            content(adapter, scanned(adapter)["a.php"])


def test_other_servers_spellings_are_understood(proxy, dav):
    root = proxy.target.path
    times = (
        "<getlastmodified>Tue, 02 Jan 2024 03:04:05 GMT</getlastmodified>"
        "<creationdate>2020-01-02T03:04:05.678Z</creationdate>"
    )
    body = listing(
        response(f"https://inside.invalid:8443{root.upper()}/a b#c+d", FILE + times),
        response(f"{root}/no-size", "<resourcetype/><getlastmodified>?</getlastmodified>"),
        response(f"{root}/hidden", "", 403),
        response(root, FOLDER),
    )
    answer_listings(proxy, f"\ufeff{body}")
    found = scanned(dav(server="windows", detect="time"))
    assert found.keys() == {"a b#c+d", "no-size", "hidden", "hidden/"}
    assert found["a b#c+d"].modified == datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)
    assert found["a b#c+d"].created == datetime(2020, 1, 2, 3, 4, 5, 678000, tzinfo=UTC)
    assert found["no-size"].modified is None
    assert "forbids" in found["hidden"].reason
    assert found["hidden/"].prefix


def test_a_listing_that_cannot_be_trusted_is_not_taken_for_a_short_one(proxy, dav, tmp_path):
    root, own = proxy.target.path, response(proxy.target.path, FOLDER)
    (tmp_path / "secret").write_text("secret")
    entity = f'<!DOCTYPE m [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    outside = ["/elsewhere/a", f"{root}x/a", f"{root}/../a", f"{root}/%2e%2e", f"{root}/a%2Fb"]
    for body, words in [
        *((listing(own, response(href)), "which is not there") for href in outside),
        (entity + listing(own, response(f"{root}/&e;")), "has a DTD"),
        (listing(own, response(f"{root}/a"))[:-9], "cut short"),
        (listing(response(f"{root}/a"), response(root, "", 507)), "more than the server will list"),
        ("<html/>", "says nothing"),
    ]:
        answer_listings(proxy, body)
        with pytest.raises(Stop, match=words):
            scanned(dav(detect="time"))
    assert {request.path for request in proxy.requests} == {f"{root}/"}


def test_a_long_listing_is_read_in_flat_memory(proxy, dav):
    root, padding = proxy.target.path, f"<displayname>{'x' * 4000}</displayname>"
    answer_listings(proxy, listing(*(response(f"{root}/{n}", FILE + padding) for n in range(2000))))
    backend = dav().backend
    backend.stat("")
    tracemalloc.start()
    count = sum(1 for _ in backend.list(""))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 2000
    assert peak < 3_000_000
