import re
import socket
import sqlite3
import sys
from contextlib import closing
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin, urlsplit
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import psutil
import pytest

from motion.serving.web import own_names
from tests.motion.test_worker import cluster_of, eventually, is_alive
from tests.servers.processes import listens


class Console:
    def __init__(self, motion, *arguments):
        self.process = motion.start("serve", "--port", 0, "--workers", 0, *arguments)
        self.open = build_opener(ProxyHandler({}), HTTPCookieProcessor).open
        self.greeting = ""
        while "http://" not in self.greeting:
            line = self.process.stdout.readline()
            assert line, self.process.stderr.read()
            self.greeting += line
        self.url = re.search(r"http://\S+", self.greeting)[0]

    def sign_in(self, password):
        page = self.open(self.url)
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.read().decode())[1]
        form = {"username": "admin", "password": password, "csrfmiddlewaretoken": token}
        return self.open(page.url, urlencode(form).encode())

    def stop(self):
        self.process.terminate()
        errors = self.process.communicate(timeout=120)[1]
        assert self.process.returncode == 0
        return errors


def test_the_root_leads_to_a_styled_sign_in_page(motion):
    console = Console(motion)
    page = console.open(console.url)
    assert page.url == f"{console.url}admin/login/?next=/admin/"
    styles = re.findall(r'href="([^"]+\.css)"', page.read().decode())
    assert {console.open(urljoin(page.url, s)).headers.get_content_type() for s in styles} == {
        "text/css"
    }
    assert psutil.Process(console.process.pid).children() == []
    assert console.stop() == ""


def test_the_password_is_printed_once_and_works(motion):
    first = Console(motion)
    password = re.search(r"Password: (\S+)", first.greeting)[1]
    first.stop()

    second = Console(motion)
    assert "Password:" not in second.greeting
    assert "motion changepassword" in second.greeting
    assert second.sign_in(password).url == f"{second.url}admin/"
    second.stop()
    files = [path for path in motion.home.rglob("*") if path.is_file()]
    assert not any(password.encode() in file.read_bytes() for file in files)


def test_serve_starts_and_stops_its_workers(motion):
    console = Console(motion, "--workers", 2)
    processes = cluster_of(console.process, workers=2)
    assert console.stop() == ""
    eventually(lambda: not any(map(is_alive, processes)))


def half_a_request(console):
    """Gives a connection on which the server waits for the rest of a form, and that rest."""
    address, token = urlsplit(console.url), "a" * 32
    connection = socket.create_connection((address.hostname, address.port))
    form = f"csrfmiddlewaretoken={token}&username=".encode()
    connection.sendall(
        f"POST /admin/login/ HTTP/1.1\r\nHost: localhost\r\nCookie: csrftoken={token}\r\n"
        f"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {len(form)}\r\n"
        "Expect: 100-continue\r\n\r\n".encode()
    )
    assert b" 100 " in connection.recv(100)
    return connection, form


def test_a_stop_takes_no_new_request_and_finishes_those_under_way(motion):
    console = Console(motion)
    connection, form = half_a_request(console)
    with connection:
        console.process.terminate()
        eventually(lambda: not listens(urlsplit(console.url).port))
        console.process.terminate()
        connection.sendall(form)
        assert connection.recv(100).startswith(b"HTTP/1.1 200")
    assert console.stop() == ""


def test_a_request_that_does_not_end_cannot_hold_up_a_stop(motion, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "from motion.serving import web; web.STOPPING_SECONDS = 0.1"
    )
    motion.env["PYTHONPATH"] = str(tmp_path)
    console = Console(motion)
    with half_a_request(console)[0]:
        assert "broken off" in console.stop()


def test_a_server_error_goes_to_standard_error_and_not_to_the_page(motion):
    console = Console(motion)
    with closing(sqlite3.connect(motion.home / "motion.sqlite3")) as database:
        database.execute("ALTER TABLE auth_user RENAME TO gone")
    with pytest.raises(HTTPError, match="500") as error:
        console.sign_in("any")
    assert b"auth_user" not in error.value.read()
    assert "no such table: auth_user" in console.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, loopback has only one address.")
def test_the_named_host_is_allowed_and_others_are_not(motion):
    console = Console(motion, "--host", "127.0.0.2")
    assert console.url.startswith("http://127.0.0.2:")
    assert console.open(console.url).status == 200
    with pytest.raises(HTTPError, match="400"):
        console.open(Request(console.url, headers={"Host": "other.example"}))


def test_a_server_on_all_addresses_knows_the_machines_names():
    assert {socket.gethostname(), "127.0.0.1"} <= set(own_names())


def test_a_port_in_use_is_refused_before_the_password_is_made(motion):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = motion("serve", "--port", taken.getsockname()[1], status=2)
    [message] = result.stderr.splitlines()
    assert "already in use" in message
    assert "Password:" in Console(motion).greeting


@pytest.mark.parametrize(
    ("option", "value"), [("--host", "a..b"), ("--host", ""), ("--port", "65536")]
)
def test_a_bad_address_is_refused(motion, option, value):
    [message] = motion("serve", option, value, status=2).stderr.splitlines()
    assert option in message
