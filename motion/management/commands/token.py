from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser
from knox.models import AuthToken

from audit import tokens
from audit.commands import MotionCommand, printable
from audit.errors import Refused, did_you_mean
from audit.roles import role_of


class Command(MotionCommand):
    help = "Print a new API token for a user, or list or revoke their tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username", metavar="USER")
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument(
            "--days",
            type=int,
            default=tokens.DEFAULT_DAYS,
            help="how long it lasts (default: %(default)s)",
        )
        choice.add_argument("--list", action="store_true", help="show their starts and expiries")
        choice.add_argument("--revoke", metavar="START", help="revoke the token that starts so")
        choice.add_argument("--revoke-all", action="store_true", help="revoke all of them")

    def handle(self, *, username: str, days: int, revoke: str | None, **options: Any) -> None:
        user = _user(username)
        if options["list"]:
            for stored in AuthToken.objects.filter(user=user).order_by("created"):
                expiry = f"{stored.expiry:%Y-%m-%d %H:%M} UTC" if stored.expiry else "never"
                self.say(f"{stored.token_key}  expires {expiry}")
        elif revoke == "":
            raise Refused("Give --revoke the start of a token, or use --revoke-all.")
        elif revoke or options["revoke_all"]:
            self.say(f"Tokens revoked: {tokens.revoke(user, revoke or '')}.")
        else:
            token, end = tokens.issue(user, days)
            self.say(token)
            role = role_of(user) or "no role"
            self.remark(f"For {username} ({role}), until {end:%Y-%m-%d %H:%M} UTC. Shown only now.")


def _user(name: str) -> User:
    if user := User.objects.filter(username=printable(name)).first():
        return user
    names = list(User.objects.values_list("username", flat=True))
    first = "Make one with `motion createsuperuser`, or start `motion serve`."
    raise Refused(f"Unknown user {name!r}. {did_you_mean(name, names) if names else first}")
