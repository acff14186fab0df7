from django.conf import settings
from django.http import HttpResponse
from prometheus_client.exposition import choose_encoder
from rest_framework.permissions import AllowAny, BasePermission
from rest_framework.request import Request
from rest_framework.views import APIView

from audit.api.access import HasAnyRole
from motion.monitoring.metrics import MotionCollector


class MetricsView(APIView):
    schema = None

    def get_permissions(self) -> list[BasePermission]:
        return [AllowAny() if settings.MOTION_PUBLIC_METRICS else HasAnyRole()]

    def get(self, request: Request) -> HttpResponse:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return HttpResponse(encode(MotionCollector()), content_type=content_type)
