import re
from base64 import b64encode
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone
from drf_spectacular.generators import SchemaGenerator
from knox.models import AuthToken

from audit.api.views import RevisionViewSet
from audit.roles import Role
from tests.api.conftest import Api

PASSWORD = "a long way round"
OPERATORS_PART_OF_CONNECTORS = ("refresh/", "scan/", "count/")


def operations():
    for path, methods in SchemaGenerator().get_schema(public=True)["paths"].items():
        yield from ((method.upper(), re.sub("{.*?}", "999", path)) for method in methods)


def rank_needed(method, path):
    if "/users/" in path:
        return 3
    if method == "GET":
        return 1
    if "/scripts/" in path:
        return 3
    return 3 if "/connectors/" in path and not path.endswith(OPERATORS_PART_OF_CONNECTORS) else 2


@pytest.mark.parametrize(("rank", "role"), list(enumerate([None, *Role.values])))
def test_each_role_is_denied_exactly_what_is_above_it(db, rank, role):
    api, everything = Api("someone", role), list(operations())
    denied = {each for each in everything if api.send(*each).status_code == 403}
    assert denied == {each for each in everything if rank_needed(*each) > rank}


def test_nothing_answers_without_credentials(client, db):
    everything = [*operations(), ("GET", "/api/v1/"), ("GET", "/api/schema/")]
    assert {client.generic(*each).status_code for each in everything} == {401}
    assert client.get("/api/docs/").url == "/admin/login/?next=/api/docs/"


@pytest.mark.parametrize("path", ["/api/v1/", "/api/schema/", "/api/docs/"])
def test_a_user_without_a_role_sees_not_even_the_schema(db, path):
    Api("nobody", None).get(path, 403)


def test_an_action_that_names_no_permission_is_denied(api, monkeypatch):
    monkeypatch.setattr(RevisionViewSet, "permissions", {})
    api.get("audit/", 403)


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_nobody_can_write_the_audit_trail(api, method):
    for path in ("audit/", "audit/1/", "audit/items/", "audit/items/1/"):
        api(method, path, {}, 405)


def test_a_session_needs_its_csrf_token_to_change_anything(api):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(api.user)
    create = ("/api/v1/navigators/", {"name": "tree"}, "application/json")
    assert browser.get("/api/v1/jobs/").status_code == 200
    assert browser.post(*create).status_code == 403
    browser.get("/api/docs/?script=")
    headers = {"X-CSRFToken": browser.cookies["csrftoken"].value}
    assert browser.post(*create, headers=headers).status_code == 201


def test_a_password_is_no_credential(client, db):
    User.objects.create_superuser("root", password=PASSWORD)
    headers = {"Authorization": b"Basic " + b64encode(f"root:{PASSWORD}".encode())}
    assert client.get("/api/v1/jobs/", headers=headers).status_code == 401


@pytest.mark.parametrize("token", ["", "wrong", "two words", "\xff\xfe", "a\0b"])
def test_a_faulty_token_is_refused(api, token):
    api("GET", "jobs/", status=401, headers={"Authorization": f"Bearer {token}"})


def test_a_token_ends_when_it_expires(api):
    AuthToken.objects.update(expiry=timezone.now() - timedelta(seconds=1))
    api.get("jobs/", 401)


def test_a_token_ends_when_it_is_revoked_or_its_user_is_made_inactive(api):
    first, second = Api("first", Role.VIEWER), Api("second", Role.VIEWER)
    api.post(f"users/{first.user.pk}/revoke-tokens/", 204)
    first.get("jobs/", 401)
    second.get("jobs/")
    api.patch(f"users/{second.user.pk}/", is_active=False)
    second.get("jobs/", 401)


def test_a_user_gets_a_role_and_a_password_that_never_comes_back(api):
    user = api.post("users/", 201, username="olga", role="operator", password=PASSWORD)
    assert "password" not in user
    assert User.objects.get(username="olga").check_password(PASSWORD)
    assert api.column("username", "users/", role="operator") == ["olga"]
    assert api("PUT", user["url"], user | {"role": "viewer"})["role"] == "viewer"
    assert api.column("username", "users/", role="operator") == []
    assert User.objects.get(username="olga").check_password(PASSWORD)


def test_a_weak_password_is_refused(api):
    fault = api.post("users/", 400, username="olga", role="viewer", password="password")
    assert fault["detail"] == "password: This password is too common."


def test_the_last_administrator_stays_one(api):
    me = f"users/{api.user.pk}/"
    assert "last administrator" in api.delete(me, 409)["detail"]
    api.patch(me, 409, role="operator")
    api.patch(me, 409, is_active=False)
    assert api.get(me)["role"] == "administrator"
    api.post("users/", 201, username="heir", role="administrator")
    assert api.patch(me, role="viewer")["role"] == "viewer"
