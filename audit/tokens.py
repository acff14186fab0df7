"""API tokens. Only their hashes are kept, and their first characters, to tell them apart."""

from datetime import datetime, timedelta

from django.contrib.auth.models import User
from knox.models import AuthToken

from audit.errors import Refused

DEFAULT_DAYS, MOST_DAYS = 90, 3650


def issue(user: User, days: int = DEFAULT_DAYS) -> tuple[str, datetime]:
    """A new token, and when it expires."""
    if not user.is_active:
        raise Refused(f"User {user.username!r} is inactive. Make the account active first.")
    if not 1 <= days <= MOST_DAYS:
        raise Refused(f"A token can last from 1 to {MOST_DAYS} days.")
    stored, token = AuthToken.objects.create(user, timedelta(days=days))
    return token, stored.expiry


def revoke(user: User, start: str = "") -> int:
    """Revoke all of the user's tokens, or those that start so. Returns how many."""
    tokens = AuthToken.objects.filter(user=user)
    chosen = [t.pk for t in tokens if t.token_key.startswith(start[: len(t.token_key)])]
    if start and not chosen:
        raise Refused(f"No token of {user.username!r} starts like that. `--list` shows them.")
    return tokens.filter(pk__in=chosen).delete()[0]
