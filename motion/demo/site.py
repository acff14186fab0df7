"""A content system with two sites, as a SQLite database. It comes out the same every time."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

from django.utils.html import format_html
from django.utils.text import slugify

from motion.demo.images import gradient

SCHEMA = """
CREATE TABLE node (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    site TEXT,                          -- NULL for what the sites share
    parent TEXT REFERENCES node,        -- of a channel: a channel or a site
    project TEXT REFERENCES node,
    content_type TEXT REFERENCES node,
    path TEXT,
    placement TEXT,
    status TEXT,
    author TEXT NOT NULL,
    changed TEXT NOT NULL,
    body TEXT,
    image BLOB
);
CREATE TABLE publication (
    content TEXT NOT NULL REFERENCES node,
    channel TEXT NOT NULL REFERENCES node
);
CREATE TABLE relation (
    origin TEXT NOT NULL REFERENCES node,
    target TEXT NOT NULL REFERENCES node,
    required BOOLEAN NOT NULL
);
"""

SITES = {
    "Travel": {
        "Coasts": ["Beaches", "Islands", "Harbours"],
        "Cities": ["Markets", "Museums"],
        "Mountains": ["Trails", "Lakes"],
    },
    "Kitchen": {"Baking": ["Breads", "Pastries"], "Suppers": ["Soups", "Salads", "Stews"]},
}
_TITLES = ["A guide to {}", "{} in winter", "{} on a budget", "Ten favourite {}", "{} for children"]
_TITLES += ["A short history of {}", "{} in a weekend", "Forgotten {}", "{} by night", "Why {}?"]
_TITLES += ["Readers' {}", "{} for beginners", "The year in {}", "{} from the north"]
_AUTHORS = ["amara", "björn", "chen", "dolores", "emre"]
_FIRST_DAY = datetime(2024, 1, 1, tzinfo=UTC)


def generate(path: Path) -> None:
    # Under another name until it is whole, so that an interrupted demo leaves no half of a site.
    draft = path.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft)) as database, database:
        database.executescript(SCHEMA)
        _Writer(database).write()
    draft.replace(path)


class _Writer:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.random = Random(1)
        self.article_type = self.node("ContentType", "Article")
        self.top_project = self.node("Project", "Content", path="/Content")
        self.logo = self.image("Logo", project=self.top_project, path="/Content")

    def write(self) -> None:
        travel, kitchen = (self.site(name) for name in SITES)
        # A cycle: two articles that each require the other.
        self.relate(travel[0], travel[1], required=True)
        self.relate(travel[1], travel[0], required=True)
        # A migration of one site brings what that requires of the other, and nothing more.
        self.relate(travel[2], kitchen[0], required=True)
        for articles in (travel, kitchen):
            for article in articles[::3]:
                others = [other for other in articles if other != article]
                self.relate(article, self.random.choice(others), required=False)

    def site(self, name: str) -> list[str]:
        """Returns its articles."""
        site = self.node("Site", name, site=name)
        self.relate(site, self.logo, required=True)
        home = self.node("Channel", "Home", site=name, parent=site)
        place = {"site": name, "path": f"/Content/{name}"}
        place["project"] = self.node("Project", name, project=self.top_project, **place)
        articles = []
        for section, topics in SITES[name].items():
            parent = self.node("Channel", section, site=name, parent=home)
            for topic in topics:
                channel = self.node("Channel", topic, site=name, parent=parent)
                articles += [self.article(title.format(topic), channel, place) for title in _TITLES]
        return articles

    def article(self, title: str, channel: str, place: dict[str, str]) -> str:
        image = self.image(title, **place)
        body = format_html('<article><h1>{}</h1><image id="{}"/></article>', title, image)
        article = self.node(
            "Article",
            title,
            content_type=self.article_type,
            status=self.random.choice(["approved"] * 5 + ["unapproved"]),
            body=str(body),
            **place,
        )
        self.database.execute("INSERT INTO publication VALUES (?, ?)", [article, channel])
        self.relate(article, image, required=True)
        return article

    def image(self, title: str, **place: str) -> str:
        name, content = f"{slugify(title)}.png", gradient(self.random)
        return self.node("StaticFile", name, placement=f"/images/{name}", image=content, **place)

    def node(self, kind: str, title: str, **columns: Any) -> str:
        id = slugify(f"{columns.get('site', 'shared')} {kind} {title.removesuffix('.png')}")
        changed = _FIRST_DAY + timedelta(minutes=self.random.randrange(500_000))
        columns |= {"id": id, "kind": kind, "title": title, "changed": changed.isoformat()}
        columns["author"] = self.random.choice(_AUTHORS)
        names, values = ", ".join(columns), ", ".join(f":{name}" for name in columns)
        self.database.execute(f"INSERT INTO node ({names}) VALUES ({values})", columns)
        return id

    def relate(self, origin: str, target: str, *, required: bool) -> None:
        self.database.execute("INSERT INTO relation VALUES (?, ?, ?)", [origin, target, required])
