import pytest

from connectors.adapters.wordpress import source
from connectors.adapters.wordpress.site import Site
from tests.jobs.conftest import engine  # noqa: F401


@pytest.fixture
def known_sites(monkeypatch):
    """Each site describes itself once, and not to each instance: that is most of a test's work."""
    sites = {}
    monkeypatch.setattr(source, "Site", lambda client: sites.setdefault(client.url, Site(client)))
    yield
    for site in sites.values():
        site.client.close()
