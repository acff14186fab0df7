import socket
import ssl
from urllib.parse import quote

import pytest

from connectors.adapters.storage.backend import Content, Wanted
from connectors.errors import Away, Refused, Retry, Stop
from tests.servers.certificates import certificates
from tests.servers.proxy import Proxy, Reply
from tests.servers.webdav import PASSWORD, USERNAME
from tests.trees import contents, make_tree


def test_copy_takes_a_url_with_tls_and_shows_no_password(motion, apache, share, tmp_path):
    make_tree(tmp_path / "photos", {"a#1.txt": "one"})
    secret = quote(PASSWORD, safe="")
    url = f"webdav+{share.tls_url}/new/100%25 sure".replace("//", f"//{USERNAME}:{secret}@")
    motion.env["SSL_CERT_FILE"] = str(apache.tls.ca_file)
    result = motion("copy", "photos", url)
    said = result.stdout + result.stderr
    assert contents(share.folder / "new/100% sure") == {"a#1.txt": "one"}
    assert "cannot keep: modification times" in said
    assert secret not in said
    assert PASSWORD not in said


def test_a_certificate_is_verified(dav, apache, share, tmp_path):
    assert dav(url=share.tls_url, ca_file=str(apache.tls.ca_file)).check()
    for ca_file in ("", str(certificates(tmp_path).ca_file)):
        with pytest.raises(Stop, match=r"cannot be trusted.*`ca_file`") as stop:
            dav(url=share.tls_url, ca_file=ca_file).check()
        assert stop.type is Stop
    another = certificates(tmp_path / "another", "127.0.0.2")
    context, front = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Proxy(share.url)
    context.load_cert_chain(another.certificate, another.key)
    front.socket = context.wrap_socket(front.socket, server_side=True)
    with front, pytest.raises(Stop, match="address mismatch"):
        dav(url=front.url.replace("http:", "https:"), ca_file=str(another.ca_file)).check()
    with pytest.raises(Stop, match="does not speak TLS"):
        dav(url=share.url.replace("http:", "https:")).check()


def test_a_refused_sign_in_names_the_remedy(dav, apache):
    with pytest.raises(Stop, match=r"refused the sign-in\. Check `user` and `password`"):
        dav(password="wrong").check()
    with apache.share("digest") as other:
        with pytest.raises(Stop, match="Set `authentication` to digest"):
            dav(url=other.url).check()
        backend = dav(url=other.url, authentication="digest").backend
        # The first request only fetches the challenge, and a stream cannot be sent twice.
        with pytest.raises(Retry):
            backend.put("a", Content(iter([b"one"]), 3), Wanted(), None)
        backend.put("a", Content(iter([b"one"]), 3), Wanted(), None)
        assert contents(other.folder) == {"a": "one"}


def test_a_token_is_sent_as_bearer(proxy, dav):
    proxy.hook = lambda _: Reply(401, headers={"WWW-Authenticate": "Negotiate, NTLM"})
    with pytest.raises(Stop, match="Windows authentication"):
        dav(authentication="bearer", password="t0ken").check()
    assert proxy.requests[0].headers["Authorization"] == "Bearer t0ken"
    with pytest.raises(Refused, match="password: Expected a token"):
        dav(authentication="bearer", password="t0ken\n")


def test_no_redirect_is_followed(proxy, dav, share):
    make_tree(share.folder, {"a": "one"})
    with Proxy(share.url) as other:
        away = Reply(302, headers={"Location": f"{other.url}/login/?token=secret"})
        proxy.hook = lambda request: away if request.method == "GET" else None
        backend = dav().backend
        with pytest.raises(OSError, match=r"redirects to .*/login/, which"):
            list(backend.stream(backend.stat("a")))
        proxy.hook = lambda _: away
        with pytest.raises(Stop, match=r"redirects to .*/login/, which.*`url`"):
            dav().check()
        assert other.requests == []


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (Reply(200, b"<html>Sign in</html>"), Stop, "not a WebDAV folder"),
        (Reply(405), Stop, "not a WebDAV folder"),
        (Reply(503), Away, "not available"),
    ],
)
def test_a_fault_of_the_whole_server_is_no_fault_of_a_file(proxy, dav, reply, kind, words):
    proxy.hook = lambda _: reply
    with pytest.raises(Stop, match=words) as stop:
        dav().backend.stat("a")
    assert stop.type is kind


def test_a_url_of_a_file_is_refused(dav, share):
    make_tree(share.folder, {"a": "one"})
    with pytest.raises(Stop, match="is a file, not a folder"):
        dav(url=f"{share.url}/a").check()


def test_a_silent_server_is_away(dav):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        adapter = dav(url=f"http://127.0.0.1:{silent.getsockname()[1]}")
        adapter.settings["timeout"] = 0.05
        with pytest.raises(Away, match="timed out"):
            adapter.check()


def test_it_waits_as_long_as_a_busy_server_asks(proxy, dav, monkeypatch):
    replies, waits = [Reply(429, headers={"Retry-After": "7"})] * 2, []
    monkeypatch.setattr("time.sleep", waits.append)
    proxy.hook = lambda _: replies.pop() if replies else None
    assert dav().check()
    assert waits == [7, 7]


def test_one_folder_has_one_location_and_nextcloud_is_known_by_its_url(dav):
    spellings = ("https://Host.invalid:443/a b/", "webdav+https://host.invalid/a%20b")
    assert {dav(url=url).backend.location() for url in spellings} == {spellings[1]}
    assert dav(url=spellings[0]).settings["server"] == "standard"
    assert dav(url="https://host.invalid/remote.php/dav").settings["server"] == "nextcloud"
