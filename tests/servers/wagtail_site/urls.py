from functools import cache

from django.conf import settings
from django.contrib.staticfiles.views import serve as serve_static
from django.urls import include, path
from django.views.static import serve
from wagtail.api.v3.registry import registry
from wagtail.api.v3.urls import api

# Wagtail works a schema out anew for each request, which would be most of the tests' time.
registry.get_type_schemas = cache(registry.get_type_schemas)

urlpatterns = [
    path("api/v3/", api.urls),
    path("admin/", include("wagtail.admin.urls")),
    path("documents/", include("wagtail.documents.urls")),
    path("media/<path:path>", serve, {"document_root": settings.MEDIA_ROOT}),
    path("static/<path:path>", serve_static, {"insecure": True}),
    path("", include("wagtail.urls")),
]
