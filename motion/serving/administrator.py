"""The first account. Motion has no default password."""

import secrets

from django.contrib.auth.models import User

from connectors.locks import exclusive

NAME = "admin"


def create_first_administrator() -> str | None:
    """Its password, of which only a hash is kept, or None if there are accounts already."""
    with exclusive("administrator"):
        if User.objects.exists():
            return None
        password = secrets.token_urlsafe(15)
        User.objects.create_superuser(NAME, password=password)
    return password
