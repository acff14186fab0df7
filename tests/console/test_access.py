import pytest
from django.contrib.auth.models import User
from django.test import Client

from audit.roles import Role, give_role, role_of

PASSWORD = "a long enough password"


@pytest.fixture
def account(db):
    give_role(User.objects.create_user("ann", password=PASSWORD), Role.VIEWER)


def sign_in(password, **address):
    return (
        Client()
        .post("/admin/login/", {"username": "ann", "password": password}, **address)
        .status_code
    )


def test_five_wrong_passwords_shut_out_that_name_from_that_address(account):
    assert [sign_in("wrong") for _ in range(5)] == [200, 200, 200, 200, 429]
    assert sign_in(PASSWORD) == 429
    assert sign_in(PASSWORD, REMOTE_ADDR="127.0.0.2") == 302


def test_an_administrator_gives_roles_but_cannot_lock_themselves_out(console):
    new = {"username": "bob", "role": "operator", "password1": PASSWORD, "password2": PASSWORD}
    console.post("auth_user_add", data=new)
    bob = User.objects.get(username="bob")
    assert (role_of(bob), bob.is_staff, bob.is_superuser) == (Role.OPERATOR, True, False)
    console.post("auth_user_change", console.user.pk, data={"username": "ada", "role": "viewer"})
    assert role_of(User.objects.get(username="ada")) == Role.ADMINISTRATOR
    console.post(
        "auth_user_change", bob.pk, data={"username": "bob", "role": "viewer", "is_active": "on"}
    )
    assert role_of(User.objects.get(username="bob")) == Role.VIEWER
    assert console.get("auth_user_delete", console.user.pk).status_code == 403


def test_the_deployment_check_is_clean_under_the_documented_settings(motion):
    motion("check", "--deploy", "--fail-level", "WARNING", status=1)
    motion.env |= {"MOTION_HTTPS": "true", "MOTION_ALLOWED_HOSTS": "motion.example"}
    motion("check", "--deploy", "--fail-level", "WARNING")


def test_a_user_who_is_switched_off_can_do_nothing_and_keeps_their_role(console):
    bob = User.objects.create_user("bob", is_active=False)
    give_role(bob, Role.OPERATOR)
    assert not bob.has_perm("jobs.view_job")
    assert '<option value="operator" selected>' in console.text("auth_user_change", bob.pk)
