from datetime import timedelta
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from knox.models import AuthToken

from audit.errors import Refused


@pytest.fixture
def token(db):
    """`motion token`, with a user `ada`."""
    User.objects.create_superuser("ada")

    def command(*arguments):
        call_command("token", *arguments, stdout=(printed := StringIO()))
        return printed.getvalue().strip()

    return command


def status_with(client, token):
    return client.get("/api/v1/jobs/", headers={"Authorization": f"Bearer {token}"}).status_code


def test_a_token_lasts_its_days_and_says_so(token, capsys):
    token("ada", "--days", "7")
    stored = AuthToken.objects.get()
    assert round((stored.expiry - stored.created) / timedelta(days=1)) == 7
    assert f"until {stored.expiry:%Y-%m-%d}" in capsys.readouterr().err


def test_one_token_is_revoked_by_the_start_that_the_list_shows(token, client):
    first, second = token("ada"), token("ada")
    token("ada", "--revoke", token("ada", "--list").split()[0])
    assert (status_with(client, first), status_with(client, second)) == (401, 200)
    token("ada", "--revoke-all")
    assert status_with(client, second) == 401


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["adda"], "Did you mean 'ada'"),
        (["gone"], "inactive"),
        (["ada", "--days", "0"], "from 1 to 3650 days"),
        (["ada", "--revoke", "xyz"], "No token"),
        (["ada", "--revoke", ""], "--revoke-all"),
    ],
)
def test_a_faulty_request_makes_no_token(token, arguments, message):
    User.objects.create_user("gone", is_active=False)
    with pytest.raises(Refused, match=message):
        token(*arguments)
    assert not AuthToken.objects.exists()
