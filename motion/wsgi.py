"""The WSGI application, for `motion serve` or any other server."""

import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "motion.settings")
application = get_wsgi_application()
