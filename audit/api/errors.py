"""The one place where a refusal becomes a response."""

from typing import Any

from django.db import IntegrityError
from rest_framework import exceptions, status
from rest_framework.permissions import SAFE_METHODS
from rest_framework.response import Response
from rest_framework.views import exception_handler

from audit.errors import Refused
from audit.request_size import REFUSALS
from audit.serializers import first_error


class Conflict(exceptions.APIException):
    status_code = status.HTTP_409_CONFLICT
    default_detail = "Somebody else has just made a change that clashes with this. Try again."


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    """Every error has a `detail` for people. One about fields has them all in `errors` too."""
    if isinstance(error, Refused):
        looking = context["request"].method in SAFE_METHODS
        error = (exceptions.ParseError if looking else Conflict)(str(error))
    elif isinstance(error, IntegrityError):
        error = Conflict()
    elif type(error) in REFUSALS:
        error = exceptions.ParseError(REFUSALS[type(error)])
    response = exception_handler(error, context)
    if response and isinstance(error, exceptions.ValidationError):
        keys, message = first_error(error.detail)
        response.data = {"detail": ": ".join([*map(str, keys), message]), "errors": error.detail}
    return response
