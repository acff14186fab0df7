import pytest

from connectors.models import Connector
from tests.doubles.webcenter import Content, Sites
from tests.jobs.conftest import engine, waits
from tests.jobs.rulesets import route, rule_set

__all__ = ["engine", "waits"]

DOCUMENT = "Document_C/Document"


@pytest.fixture
def content():
    with Content() as server:
        yield server


@pytest.fixture
def sites():
    with Sites() as server:
        yield server


def connect(name, adapter, settings):
    settings = dict(settings)
    secrets = {"password": settings.pop("password")}
    fields = {"adapter": adapter, "settings": settings, "secrets": secrets}
    return Connector.objects.update_or_create(name=name, defaults=fields)[0]


def documents(type=DOCUMENT, **attributes):
    usual = {"title": "dDocTitle", "file": "Rendition('content')"}
    return rule_set(route(type=type, attributes=usual | attributes))


@pytest.fixture
def sync(engine, content, sites):
    """Runs a sync between the two. `source` and `target` add to their settings."""

    def sync(rules=None, source=None, target=None, on=("www",), **job):
        flags = {"sync_field": "xSync", "public_groups": ["public"]}
        connect("source", "webcenter-content", content.settings | flags | (source or {}))
        few = {"sites": list(on), "types": ["Document_C"]}
        connect("target", "webcenter-sites", sites.settings | few | (target or {}))
        return engine.run(type="sync", rules=rules or documents(), **{"allow_deletes": 9} | job)

    return sync
