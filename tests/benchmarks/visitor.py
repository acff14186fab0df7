"""One home's side of the `pages` benchmark, as a process of its own."""

import json
import logging
import os
import re
import sys
import time
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "motion.settings"
django.setup()
logging.disable(logging.WARNING)

from django.conf import settings  # noqa: E402
from django.contrib.auth.models import User  # noqa: E402
from django.core.cache import cache  # noqa: E402
from django.test import Client  # noqa: E402

from jobs.models import Execution  # noqa: E402
from motion.startup import prepare_database  # noqa: E402
from tests.console.conftest import Console  # noqa: E402
from tests.scale import site  # noqa: E402
from tests.scale.walk import walk  # noqa: E402


def serve(times):
    """Make the site, name its pages and its sync, and time each page whose name is sent."""
    prepare_database()
    site.build(Path(settings.MOTION_HOME, "files"), 1000)
    site.multiply(int(times))
    client, urls = Console("visitor", "administrator").client, walk()
    print(json.dumps([list(urls), Execution.objects.get(type="sync", until="").pk]), flush=True)
    for name in sys.stdin:
        cache.clear()
        started = time.process_time()
        response = client.get(urls[name.rstrip("\n")])
        content = response.getvalue()
        seconds = time.process_time() - started
        waits = b'hx-select=".m-page"' in content
        rows = len(re.findall(rb'<tr|"url"', content))
        print(json.dumps([response.status_code, rows, seconds, waits]), flush=True)


def download(url):
    client = Client()
    client.force_login(User.objects.get(username="visitor"), "audit.roles.RoleBackend")
    for chunk in client.get(url).streaming_content:
        sys.stdout.buffer.write(chunk)


settings.ALLOWED_HOSTS = ["testserver"]
{"serve": serve, "download": download}[sys.argv[1]](sys.argv[2])
