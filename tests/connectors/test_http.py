import gzip
import ipaddress
import ssl
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from connectors import fencing
from connectors.errors import Away, ItemError, Refused, Retry, Stop, Unsure
from connectors.http import ATTEMPTS, LONGEST_WAIT, Http, Rejected
from connectors.http_settings import HttpSettings
from connectors.item import Attachment
from tests.servers.proxy import DROP, Proxy, Reply


def answering(*replies):
    """A server that gives these replies in turn, and then the last one again."""
    waiting = list(replies)
    return Proxy("http://127.0.0.1", lambda _: waiting.pop(0) if waiting[1:] else waiting[0])


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    return slept


@pytest.mark.parametrize(
    ("typed", "fault"),
    [
        ("https://ann:hunter2@blog.example", "cannot hold a user name or a password"),
        ("https://ann:hun/ter2@blog.example", "Expected a URL"),
        ("blog.example", "Expected a URL"),
        ("ftp://blog.example", "Expected a URL"),
        ("https://blog.example:http", "Expected a URL"),
        ("https://blog.example/?token=hunter2", "root of the site"),
    ],
)
def test_a_url_that_is_no_root_is_refused_without_being_quoted(typed, fault):
    with pytest.raises(Refused, match=fault) as refusal:
        HttpSettings.read({"url": typed})
    assert "ter2" not in str(refusal.value)


def test_a_url_is_tidied():
    assert HttpSettings.read({"url": " HTTPS://Blog.Example/News/ "})["url"] == (
        "https://blog.example/News"
    )


@pytest.mark.parametrize(
    ("method", "status", "outcome", "sent"),
    [
        ("GET", 401, Stop, 1),
        ("GET", 404, Rejected, 1),
        ("GET", 502, Retry, ATTEMPTS),
        ("POST", 500, Rejected, 1),
        ("POST", 429, Retry, ATTEMPTS),
        ("POST", 503, Retry, ATTEMPTS),
        ("POST", 502, Unsure, 1),
        ("POST", 504, Unsure, 1),
    ],
)
def test_a_status_says_what_to_do_next_and_gives_no_secret_away(method, status, outcome, sent):
    with answering(Reply(status, b"No good: hunter2")) as server:
        http = Http(server.url, token="hunter2", explain=lambda reply: reply.text)
        with closing(http), pytest.raises(outcome, match=f"{status}.*No good") as fault:
            http.request(method, "things", params={"key": "opensesame"})
    assert isinstance(fault.value, Unsure) == (outcome is Unsure)
    assert len(server.requests) == sent
    assert "hunter2" not in str(fault.value)
    assert "opensesame" not in str(fault.value)


def test_a_write_whose_reply_is_lost_is_not_sent_again_unless_it_is_repeatable():
    with (
        answering(Reply(200)) as server,
        Proxy(server.url, lambda request: DROP) as proxy,
        closing(Http(proxy.url)) as http,
    ):
        with pytest.raises(Unsure):
            http.request("POST", "things")
        assert len(server.requests) == 1
        with pytest.raises(Retry) as fault:
            http.request("POST", "things/1", repeatable=True)
    assert (type(fault.value), len(server.requests)) == (Retry, 1 + ATTEMPTS)


def test_a_write_that_never_left_is_not_unsure():
    with answering(Reply(200)) as server:
        pass
    with closing(Http(server.url)) as http, pytest.raises(Away, match="Cannot reach"):
        http.request("POST", "things")


@pytest.mark.pitfall("Endless back-off")
def test_thirty_busy_replies_leave_each_item_written_once_or_reported(waits):
    busy, reported = [Reply(429, b"", {"Retry-After": "1"})] * 30, []
    with answering(*busy, Reply(201)) as server, closing(Http(server.url)) as http:
        for number in range(10):
            try:
                http.request("POST", "things", json=number)
            except Retry:
                reported.append(number)
    written = [request.json() for request in server.requests[30:]]
    assert written
    assert reported + written == list(range(10))
    assert set(waits) == {1}


@pytest.mark.parametrize(
    "header", ["86400", "9" * 5000, format_datetime(datetime.now(UTC) + timedelta(days=1))], ids=len
)
def test_a_long_wait_is_capped(header, waits):
    busy = Reply(429, b"", {"Retry-After": header})
    with answering(busy, Reply(200)) as server, closing(Http(server.url)) as http:
        http.get("")
    assert waits == [LONGEST_WAIT]


def test_only_the_configured_origin_is_requested():
    with answering(Reply(200)) as other:
        moved = Reply(301, b"", {"Location": f"{other.url}/new/things?a=1"})
        near = Reply(302, b"", {"Location": "/old/stuff"})
        with (
            answering(near, Reply(200, b"here"), near, moved) as server,
            closing(Http(f"{server.url}/old")) as http,
        ):
            assert http.get("things").text == "here"
            with pytest.raises(Stop, match="redirects"):
                http.request("POST", "things")
            with pytest.raises(Stop, match=f"set `url` to {other.url}/new\\.$"):
                http.get("things", {"a": 1})
            for url in (other.url, other.url.removeprefix("http:")):
                with pytest.raises(Stop, match="does not request"):
                    http.get(url)
            with pytest.raises(ItemError, match="redirects"):
                list(http.download("a.jpg")())
    assert not other.requests


def test_a_download_is_the_whole_file_or_an_error():
    packed = gzip.compress(b"text")
    replies = [
        Reply(200, packed, {"Content-Encoding": "gzip"}),
        Reply(200, packed, {"Content-Encoding": "gzip"}),
        Reply(200, b"half", {"Content-Length": "8"}),
        Reply(200, b"<p>Not found", {"Content-Type": "text/html; charset=UTF-8"}),
    ]
    with answering(*replies) as server, closing(Http(server.url)) as http:
        assert b"".join(http.download("a.txt")()) == b"text"
        assert b"".join(http.download("a.gz")()) == packed
        with pytest.raises(Retry, match="No complete answer"):
            list(http.download("a.txt")())
        with pytest.raises(ItemError, match="a web page, not the file"):
            list(http.download("a.jpg", "image/jpeg")())


def test_an_upload_states_its_length_and_starts_again_after_a_busy_reply():
    reads = []
    file = Attachment("content", lambda: reads.append(1) or [b"ab", b"cd"])
    with answering(Reply(503), Reply(201)) as server, closing(Http(server.url)) as http:
        http.request("POST", "files", upload=file)
    assert [(r.headers["content-length"], r.body) for r in server.requests] == [("4", b"abcd")] * 2
    assert len(reads) == 1


def test_a_damaged_upload_never_arrives_whole():
    arrived, done = [], threading.Event()
    file = Attachment("content", lambda: [b"ab", b"cd"], size=4, sha256="0" * 64)
    with answering() as server, closing(Http(server.url)) as http:
        server.hook = lambda request: (arrived.append(request.body), done.set(), Reply(400))[-1]
        with pytest.raises(ItemError, match="damaged"):
            http.request("POST", "files", upload=file)
        assert done.wait(30)
    assert arrived == [b"ab"]


def test_a_certificate_is_verified(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=Test")
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    day = timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (tmp_path / "ca.pem").write_bytes(certificate.public_bytes(pem))
    (tmp_path / "key").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key")
    server = answering(Reply(200, b"safe"))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    url = server.url.replace("http:", "https:")
    with server:
        with closing(Http(url)) as http, pytest.raises(Stop, match="ca_file"):
            http.get("")
        with closing(Http(url, ca_file=tmp_path / "ca.pem")) as http:
            assert http.get("").text == "safe"
        with pytest.raises(Stop, match="Cannot read certificates"):
            Http(url, ca_file=tmp_path / "absent.pem").get("")


def test_a_runner_whose_lease_ends_between_two_tries_sends_no_more():
    def lease():
        if server.requests:
            raise TimeoutError

    with (
        answering(Reply(429)) as server,
        closing(Http(server.url)) as http,
        fencing.guarded_by(lease),
        pytest.raises(TimeoutError),
    ):
        http.request("POST", "things")
    assert len(server.requests) == 1
