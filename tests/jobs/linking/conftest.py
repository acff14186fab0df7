import pytest

from jobs.linking.redirects import RedirectMap
from jobs.models import Job
from tests.jobs.websites import SITES, Site, sites  # noqa: F401 (a fixture)


class ListedSite(Site):
    """Its `listed` replaces the addresses of the items with those slugs."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.listed = {}

    def get(self, id):
        item = super().get(id)
        if listed := self.listed.get(item.attributes["slug"]):
            roles = listed if isinstance(listed, dict) else dict.fromkeys(listed, "page")
            item.addresses = {self.root * url.startswith("/") + url: r for url, r in roles.items()}
        return item


class Move:
    """The job `job`, from `old` to `new`, which has given out its first 100 ids."""

    def __init__(self, engine):
        self.engine, self.run = engine, engine.run
        self.old = SITES["source"] = ListedSite("https://old.example")
        self.new = SITES["target"] = ListedSite("https://new.example", 100)

    def add(self, old, new):
        """An item that has the URL `old`, or each of several, and will have `new`."""
        slug = f"item-{self.old.last}"
        self.old.listed[slug], self.new.listed[slug] = [old] if isinstance(old, str) else old, [new]
        return self.old.add(slug)

    def map(self, **options):
        return RedirectMap(Job.objects.get(name="job"), **options)

    def redirects(self, **options):
        """By old URL without its `https://`, the new one or the reason for having none."""
        with self.map(**options) as made:
            found = [(rule.old, rule.new) for rule in made]
            found += [(each.url, each.reason) for each in made.omitted()]
        return dict([str(text).removeprefix("https://") for text in pair] for pair in found)


@pytest.fixture
def move(sites, engine):  # noqa: F811
    return Move(engine)
