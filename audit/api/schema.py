"""What the OpenAPI schema cannot learn from serializers: roles, errors, exports and tokens."""

from typing import Any

from drf_spectacular import openapi
from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers

from audit.roles import least_role

DOWNLOAD = {(200, "application/octet-stream"): OpenApiTypes.BINARY}
LOCATION = OpenApiParameter("Location", OpenApiTypes.URI, "header", response=[202])

_EXPORTS = ("text/csv", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")
_ERRORS = {
    "400": "The request is faulty, or what it asks for cannot be shown.",
    "401": "No valid token or session.",
    "403": "The role does not allow it, or a session's CSRF token is missing.",
    "404": "No such thing.",
}
_ERRORS_OF_CHANGES = {
    "409": "Refused as things stand. Nothing was changed.",
    "415": "The body is not JSON.",
}


class ErrorSerializer(serializers.Serializer):
    detail = serializers.CharField()
    errors = serializers.JSONField(required=False, help_text="Messages by field.")  # type: ignore[assignment]


class BearerScheme(KnoxTokenScheme):
    target_class = "audit.api.access.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "From `motion token USER`."}


class AutoSchema(openapi.AutoSchema):
    def get_description(self) -> str:  # type: ignore[override]
        view: Any = self.view
        role = least_role(view.permissions[view.action])
        return f"{super().get_description()}\n\nLeast role: {role}.".strip()

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        if not (operation := super().get_operation(*args, **kwargs)):
            return None
        responses = operation["responses"]
        error = self.resolve_serializer(ErrorSerializer(), "response").ref
        for status, text in (
            _ERRORS | ({} if self.method == "GET" else _ERRORS_OF_CHANGES)
        ).items():
            responses[status] = {
                "description": text,
                "content": {"application/json": {"schema": error}},
            }
        if any(parameter["name"] == "export" for parameter in operation.get("parameters", ())):
            file = {"schema": {"type": "string", "format": "binary"}}
            responses["200"]["content"] |= dict.fromkeys(_EXPORTS, file)
        return operation
