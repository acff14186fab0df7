"""Health, for callers that have no account. A reply says yes or no, and the cause is logged."""

import logging
import uuid
from collections.abc import Callable

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from jobs.models import Cluster
from jobs.storage.sharing import require_shared
from motion.models import Installation

logger = logging.getLogger(__name__)


def database() -> None:
    # Not `SELECT 1`: SQLite puts an empty database in the place of one that has gone.
    Installation.objects.get()


def storage() -> None:
    require_shared()
    # A disk that is full or read-only shows only in a write.
    name = f".health-{uuid.uuid4().hex}"
    try:
        default_storage.save(name, ContentFile(b"ok"))
    finally:
        default_storage.delete(name)


def workers() -> None:
    if not Cluster.objects.alive().exists():
        raise LookupError("None is alive.")


CHECKS = {"/health": [database, storage], "/health/workers": [workers]}


@never_cache
@require_safe
def health(request: HttpRequest, checks: list[Callable[[], None]]) -> HttpResponse:
    for check in checks:
        try:
            check()
        except Exception as fault:  # Each storage back end has errors of its own.
            logger.warning("Check of the %s failed: %s", check.__name__, fault)
            return HttpResponse("failing\n", content_type="text/plain", status=503)
    return HttpResponse("ok\n", content_type="text/plain")


class HealthMiddleware:
    """Comes before the host check and the HTTPS redirect: a load balancer calls a bare address."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        checks = CHECKS.get(request.path_info.removesuffix("/"))
        return health(request, checks) if checks else self.get_response(request)
