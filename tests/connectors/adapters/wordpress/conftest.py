import pytest

from connectors.adapters.wordpress.site import Site
from tests.jobs.conftest import engine  # noqa: F401

_PLAIN_TYPES = {}


@pytest.fixture
def known_types(monkeypatch):
    """For sites without types of their own: asking for them is most of a short test's work."""
    ask = Site._ask

    def remembering(site, route, **params):
        if route not in ("/wp/v2", "/wp/v2/types", "/wp/v2/taxonomies"):
            return ask(site, route, **params)
        if (key := (route, *params.items())) not in _PLAIN_TYPES:
            _PLAIN_TYPES[key] = ask(site, route, **params)
        return _PLAIN_TYPES[key]

    monkeypatch.setattr(Site, "_ask", remembering)
