"""Keep an installation from losing its last administrator."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from audit.errors import Refused
from audit.roles import Role


def holding(role: Role) -> QuerySet[User]:
    """The users whose highest role it is, active or not."""
    roles = list(Role)
    higher = User.objects.filter(groups__name__in=roles[roles.index(role) + 1 :])
    members = Q(pk__in=User.objects.filter(groups__name=role)) & ~Q(pk__in=higher)
    if role == Role.ADMINISTRATOR:
        return User.objects.filter(members | Q(is_superuser=True))
    return User.objects.filter(members, is_superuser=False)


@contextmanager
def keeping_an_administrator() -> Iterator[None]:
    """Undo and refuse what the block does, if it leaves no active administrator."""
    administrators = holding(Role.ADMINISTRATOR).filter(is_active=True)
    with transaction.atomic():
        # Locked, or two administrators could each remove the other.
        list(administrators.order_by("pk").select_for_update())
        yield
        if not administrators.exists():
            raise Refused("This is the last administrator. Give another user that role first.")
