"""Requests that are too large are refused by their stated length, whoever sends them."""

from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from audit import limits
from motion.serving.web import web_server
from tests.api.conftest import Api
from tests.jobs.conftest import engine  # noqa: F401 (fixture)


class Unreadable:
    def read(self, *size):
        raise AssertionError("The body was read.")

    readline = read


@pytest.mark.parametrize("path", ["/admin/login/", "/api/v1/rule-sets/import/", "/health"])
@pytest.mark.parametrize(
    ("kind", "length"),
    [
        ("application/json", limits.REQUEST_BYTES + 1),
        ("multipart/form-data; boundary=a", limits.UPLOAD_BYTES + limits.MB + 1),
    ],
)
def test_a_large_body_is_refused_before_it_is_read(path, kind, length):
    stated = {"CONTENT_TYPE": kind, "CONTENT_LENGTH": str(length), "wsgi.input": Unreadable()}
    reply = Client(enforce_csrf_checks=True).generic("POST", path, **stated)
    assert reply.status_code == 413
    assert "20 MB, and an uploaded file 50 MB" in reply.text
    assert ("json" in reply["Content-Type"]) == path.startswith("/api/")


def test_a_body_at_the_limit_is_read(db):
    body = '{"name": "a", "roots": "name = \'a\'"}'.ljust(limits.REQUEST_BYTES)
    Api("ann", "administrator")("POST", "navigators/", body, 201)


@pytest.mark.parametrize(("more", "said"), [(0, "is no migration"), (1, "larger than 50 MB")])
def test_an_upload_at_the_limit_reaches_its_operation(engine, more, said):  # noqa: F811
    file = SimpleUploadedFile("a.xlsx", bytes(limits.UPLOAD_BYTES + more))
    path = f"/api/v1/executions/{engine.compute().pk}/workbook/"
    assert said in Api("ann", "administrator").client.post(path, {"file": file}).json()["detail"]


@pytest.mark.parametrize(("more", "status"), [(0, 200), (1, 400)])
def test_a_form_has_a_limit_on_its_fields(db, client, more, status):
    fields = "&".join(["a=1"] * (limits.REQUEST_FIELDS + more))
    reply = client.post("/admin/login/", fields, "application/x-www-form-urlencoded")
    assert (reply.status_code, "1,000 fields" in reply.text) == (status, bool(more))


@pytest.mark.parametrize(
    ("header", "body", "status"),
    [
        (limits.REQUEST_HEADER_BYTES - 200, 0, 302),
        (limits.REQUEST_HEADER_BYTES, 0, 413),
        (0, limits.REQUEST_BYTES + 1, 413),
    ],
)
def test_a_client_that_sends_all_before_it_reads_gets_the_answer(settings, header, body, status):
    settings.ALLOWED_HOSTS = []
    with web_server("127.0.0.1", 0) as url, closing(HTTPConnection(urlsplit(url).netloc)) as client:
        client.request("GET", "/", bytes(body), {"A": "a" * header})
        assert client.getresponse().status == status
