"""Serve the site on a free port, until standard input ends.

Each line there is JSON, `["reset", url]` or `["run", code]`, and gets one line in answer.
"""

import gc
import io
import json
import os
import shutil
import sqlite3
import sys
import textwrap
import threading
import traceback
from contextlib import closing, redirect_stdout
from urllib.parse import urlsplit

import django
from django.apps import apps
from django.conf import settings
from django.core.cache import cache
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.db import connection

TEMPLATE = sqlite3.connect(":memory:")


def install():
    """Make the tables, and the rows that the migrations of a new project would add."""
    from django.contrib.auth.models import User
    from home.models import HomePage
    from wagtail.models import Collection, Locale, Page, Site

    call_command("migrate", run_syncdb=True, verbosity=0)
    Locale.objects.create(language_code="en")
    Collection.add_root(name="Root")
    root = Page.add_root(title="Root", slug="root")
    home = root.add_child(instance=HomePage(pk=3, title="Home", slug="home"))
    Site.objects.create(hostname="127.0.0.1", root_page=home, is_default_site=True)
    User.objects.create_superuser("admin", "admin@example.invalid", "admin")
    connection.connection.backup(TEMPLATE)


def reset(url):
    """Put the site back as it was installed, at this address. Return a new token."""
    from django.contrib.auth.models import User
    from wagtail.models import APIToken, Site

    with closing(sqlite3.connect(settings.DATABASES["default"]["NAME"], timeout=60)) as database:
        TEMPLATE.backup(database)
    shutil.rmtree(settings.MEDIA_ROOT, ignore_errors=True)
    settings.MEDIA_ROOT.mkdir()
    cache.clear()
    Site.objects.update(port=urlsplit(url).port)
    settings.WAGTAILAPI_BASE_URL = settings.WAGTAILADMIN_BASE_URL = url
    return APIToken.create_token(user=User.objects.get(), name="Motion")[1]


def run(code):
    """Run code with every model at hand, as Django's shell does. Return what it prints."""
    with redirect_stdout(io.StringIO()) as output:
        exec(textwrap.dedent(code), {model.__name__: model for model in apps.get_models()})
    return output.getvalue()


class Handler(WSGIRequestHandler):
    disable_nagle_algorithm = True  # or each reply on a kept connection waits 40 ms


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
    gc.disable()
    django.setup()
    install()
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
    server = ThreadedWSGIServer(("127.0.0.1", 0), Handler)
    server.set_app(WSGIHandler())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(json.dumps({"result": f"http://127.0.0.1:{server.server_port}"}), flush=True)
    for action, argument in map(json.loads, sys.stdin):
        try:
            answer = {"result": {"reset": reset, "run": run}[action](argument)}
        except Exception:
            answer = {"error": traceback.format_exc()}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
