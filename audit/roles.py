"""Who may do what: the one rule that the console and the API both ask, through `has_perm`."""

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import Group, User
from django.db import models


class Role(models.TextChoices):
    """Each is the name of a group, and includes the roles before it."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMINISTRATOR = "administrator"


_MOTION_APPS = {"audit", "connectors", "jobs"}
# Whoever edits these can reach files and databases, or run code, as Motion's own user.
_ADMINISTERED = {"connector", "script"}
_ACCOUNTS = {"auth.user", "knox.authtoken"}


def least_role(permission: str) -> Role | None:
    """The role that a permission such as `jobs.change_job` takes. None where nobody has it."""
    app, _, codename = permission.partition(".")
    verb, _, model = codename.partition("_")
    if f"{app}.{model}" in _ACCOUNTS:
        return Role.ADMINISTRATOR
    if app not in _MOTION_APPS:
        return None
    if verb == "view":
        return Role.VIEWER
    if app == "audit":
        return None
    return Role.ADMINISTRATOR if model in _ADMINISTERED else Role.OPERATOR


def role_of(user: Any) -> Role | None:
    """Also of an inactive user, who keeps it for when they return."""
    if not user.is_authenticated:
        return None
    if user.is_superuser:
        return Role.ADMINISTRATOR
    if not hasattr(user, "_role"):
        groups = {group.name for group in user.groups.all()}
        user._role = next((role for role in reversed(Role) if role in groups), None)
    return user._role


def give_role(user: User, role: str) -> None:
    user.groups.set([Group.objects.get_or_create(name=role)[0]])
    user.is_staff, user.is_superuser = True, role == Role.ADMINISTRATOR
    user.save(update_fields=["is_staff", "is_superuser"])
    user.__dict__.pop("_role", None)


class RoleBackend(ModelBackend):
    """Django's passwords, with permissions by role alone."""

    def has_perm(self, user_obj: Any, perm: str, obj: Any = None) -> bool:
        role, needed = role_of(user_obj), least_role(perm)
        if not (user_obj.is_active and role and needed):
            return False
        roles = list(Role)
        return roles.index(role) >= roles.index(needed)

    def has_module_perms(self, user_obj: Any, app_label: str) -> bool:
        role = role_of(user_obj) if user_obj.is_active else None
        return role == Role.ADMINISTRATOR or (role is not None and app_label in _MOTION_APPS)
