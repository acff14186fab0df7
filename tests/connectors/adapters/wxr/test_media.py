import os
import threading
import unicodedata
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from connectors.errors import ItemError, Stop
from tests.connectors.adapters.wxr.exports import SITE, medium, meta, opened, post

UPLOADS = f"{SITE}/wp-content/uploads"


class Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        self.server.asked.append(self.path)
        if "busy" in self.path:
            return self.send_error(503)
        if "moved" in self.path:
            self.send_response(302)
            self.send_header("Location", f"http://localhost:{self.server.server_port}/there")
            return self.end_headers()
        return super().send_head()

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(folder):
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def uploads(tmp_path):
    return tmp_path / "site/wp-content/uploads"


@pytest.fixture
def fetch(scan, path):
    """A function that gives, for each medium of the records, its text or why it has none."""

    def fetch(*records, **settings):
        items = list(scan(*records, **settings).values())
        with opened(path, **settings) as source:
            return [
                str(i) if isinstance(i, ItemError) else b"".join(i.attachments[0].chunks()).decode()
                for i in source.read(items)
            ]

    return fetch


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def test_a_file_is_found_however_it_and_its_folder_are_named(fetch, uploads):
    apart = unicodedata.normalize("NFD", "2020/05/café.jpg")
    names = ["2020/05/a b.jpg", apart, "2020/05/50%25.jpg", "2019/01/moved.jpg", "sites/3/c.jpg"]
    put(uploads, *names, "c.jpg", "uploads/stray.jpg")
    records = [
        medium(1, "2020/05/a%20b.jpg?w=100", folder="https://old.files.example"),
        medium(2, "2020/05/caf%C3%A9.jpg"),
        medium(3, "2020/05/50%25.jpg"),
        medium(4, "x.jpg", meta("_wp_attached_file", "/var/www/uploads/2019/01/moved.jpg")),
        medium(5, "sites/3/c.jpg", meta("_wp_attached_file", "c.jpg")),
    ]
    for folder in (uploads, uploads.parent, uploads.parent.parent):
        assert fetch(*records, uploads=folder) == names


def test_no_name_leads_outside_the_uploads_folder(fetch, uploads):
    site = uploads.parent.parent
    put(site, "wp-config.php", "wp-content/uploads/a.jpg")
    (uploads / "link.jpg").symlink_to(site / "wp-config.php")
    names = ["../../wp-config.php", "%2E%2E/%2E%2E/wp-config.php", "link.jpg"]
    names += ["wp-config.php", f"{site}/wp-config.php"]
    results = fetch(*(medium(n, name) for n, name in enumerate(names, 1)), uploads=site)
    assert ["lies outside" in text for text in results] == [True, True, True, False, True]
    assert results[3] == f"The file wp-config.php is not in {uploads}."


def test_a_missing_file_fails_its_medium_alone_and_a_missing_folder_stops(fetch, scan, uploads):
    assert "Set `uploads`" in fetch(medium(1, "a.jpg"))[0]
    with pytest.raises(Stop, match="is not a folder"):
        scan(post(1), uploads=uploads)
    put(uploads, "a.jpg")
    items = scan(medium(1, "a.jpg"), medium(2, "b.jpg"), uploads=uploads)
    assert "not to be had (1): attachment:2." in items.remarks


def test_the_original_is_taken_unless_the_picture_was_cropped(fetch, scan, uploads):
    put(uploads, "big.jpg", "big-scaled.jpg", "big-e1600000000000.jpg")
    details = meta(
        "_wp_attachment_metadata",
        'a:4:{s:5:"width";i:2560;s:6:"height";i:1280;s:14:"original_image";s:7:"big.jpg";'
        's:5:"sizes";a:1:{s:1:"m";a:3:{s:4:"file";s:15:"big-300x150.jpg";'
        's:5:"width";i:300;s:6:"height";i:150;}}}',
    )
    records = medium(1, "big-scaled.jpg", details), medium(2, "big-e1600000000000.jpg", details)
    assert fetch(*records, uploads=uploads) == ["big.jpg", "big-e1600000000000.jpg"]
    addresses = scan(*records)["attachment:1"].addresses
    assert {role: url for url, role in addresses.items() if role.startswith("file")} == {
        "file": f"{UPLOADS}/big.jpg",
        "file 2560x1280": f"{UPLOADS}/big-scaled.jpg",
        "file 300x150": f"{UPLOADS}/big-300x150.jpg",
    }


def test_a_stamp_moves_with_the_file(scan, uploads):
    uploads.mkdir(parents=True)
    with serving(uploads) as server:
        for name, settings in [("a", {"uploads": uploads}), ("b", {"media_url": server.url})]:
            stamp = lambda: scan(medium(1, name), **settings)["attachment:1"].stamp  # noqa: B023, E731
            absent = stamp()
            put(uploads, name)
            present = stamp()
            assert stamp() == present != absent
            (uploads / name).write_text("c")
            os.utime(uploads / name, (0, 0))
            assert stamp() not in (absent, present)


def test_only_the_named_server_is_asked(fetch, uploads, tmp_path):
    put(uploads, "2020/05/a #1.jpg")
    put(tmp_path / "local", "b.jpg")
    with serving(tmp_path / "site") as server, serving(uploads) as other:
        names = ["2020/05/a%20%231.jpg", "b.jpg", "gone.jpg", "moved.jpg", "../secret"]
        folder = f"{other.url}/wp-content/uploads"
        records = [medium(n, name, folder=folder) for n, name in enumerate(names, 1)]
        assert "Set `uploads`" in fetch(*records)[0]
        for url in (server.url, f"{server.url}/wp-content/uploads/"):
            *found, gone, moved, outside = fetch(
                *records, media_url=url, uploads=tmp_path / "local"
            )
            assert found == ["2020/05/a #1.jpg", "b.jpg"]
            assert gone.endswith(f"local or {url.rstrip('/')}.")
            assert "which Motion does not follow" in moved
            assert "lies outside" in outside
    assert other.asked == []
    assert not any("there" in path or "secret" in path for path in server.asked)


def test_a_server_that_is_down_is_not_asked_for_every_file(scan, tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with serving(tmp_path) as server:
        items = scan(*(medium(n, f"busy{n}.jpg") for n in range(1, 11)), media_url=server.url)
    assert "not to be had (10)" in items.remarks
    assert len(set(server.asked)) == 3
