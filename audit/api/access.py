"""Who is asking, and whether their role allows it."""

from typing import Any

from knox.auth import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request


class BearerAuthentication(TokenAuthentication):
    def authenticate_credentials(self, token: bytes) -> Any:
        # Knox would fail on decoding other bytes, and PostgreSQL on a NUL.
        if not token.isalnum():
            raise AuthenticationFailed("Invalid token.")
        return super().authenticate_credentials(token)


class HasAnyRole(BasePermission):
    message = "Your account has no role. Ask an administrator for one."

    def has_permission(self, request: Request, view: Any) -> bool:
        return request.user.has_module_perms("audit")


class HasActionPermission(BasePermission):
    """A view names the permission of each action in `permissions`. Any other action is denied."""

    message = "Your role does not allow this. Ask an administrator."

    def has_permission(self, request: Request, view: Any) -> bool:
        if request.method not in view.allowed_methods or request.method == "OPTIONS":
            # Nothing handles it, so all that follows is a 405.
            return request.user.is_authenticated
        needed = getattr(view, "permissions", {}).get(getattr(view, "action", None))
        return needed is not None and request.user.has_perm(needed)


def to_view(model: str, *actions: str) -> dict[str, str]:
    """The permissions for listing a model such as `jobs.job`, and for more actions that look."""
    return dict.fromkeys(("list", "retrieve", *actions), model.replace(".", ".view_"))


def to_edit(model: str) -> dict[str, str]:
    verbs = {"create": "add", "update": "change", "partial_update": "change", "destroy": "delete"}
    return {action: model.replace(".", f".{verb}_") for action, verb in verbs.items()}
