"""Refuse a request that is too large, by the length that it states and before any is read."""

from collections.abc import Callable

from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views import defaults

from audit import limits

_TOO_LARGE = (
    f"The request is too large. It can have {limits.megabytes(limits.REQUEST_BYTES)}, and an "
    f"uploaded file {limits.megabytes(limits.UPLOAD_BYTES)}. Split it."
)
# For what Django finds only as it reads a form.
REFUSALS: dict[type[Exception], str] = {
    RequestDataTooBig: _TOO_LARGE,
    TooManyFieldsSent: f"A request can have {limits.REQUEST_FIELDS:,} fields. Split it.",
    TooManyFilesSent: "The request has too many files. Upload one at a time.",
}
# Room for the form around a file, so that one of just the limit gets through.
_ENVELOPE = limits.MB


class RequestSizeMiddleware:
    """Comes first, since the CSRF check would spool an upload to disk, even a stranger's."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        is_upload = request.content_type == "multipart/form-data"
        most = limits.UPLOAD_BYTES + _ENVELOPE if is_upload else limits.REQUEST_BYTES
        try:
            length = int(request.META.get("CONTENT_LENGTH") or 0)
        except ValueError:
            return _refusal(request, "Content-Length must be a number.", 400)
        return _refusal(request, _TOO_LARGE, 413) if length > most else self.get_response(request)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if message := REFUSALS.get(type(exception)):
        return _refusal(request, message, 400)
    return defaults.bad_request(request, exception)


def _refusal(request: HttpRequest, message: str, status: int) -> HttpResponse:
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    return HttpResponse(message, "text/plain; charset=utf-8", status)
