"""A connector's `website`: bodies and URLs of a system whose adapter knows of none."""

import json
import sqlite3
from contextlib import closing

import pytest

from connectors import operations
from connectors.errors import Refused
from connectors.mentions.website import Website
from connectors.models import Connector, Scan
from tests.jobs.websites import SiteAdapter

SCHEMA = """
CREATE TABLE image (id INTEGER PRIMARY KEY, file TEXT);
CREATE TABLE article (id INTEGER PRIMARY KEY, slug TEXT, body TEXT, blocks TEXT);
"""
BODIES = {"article.body": "html", "blocks": {"format": "json", "ids": {"image": "image"}}}


def execute(path, sql, *parameters):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql, parameters).fetchall()


@pytest.fixture
def databases(engine, tmp_path):
    paths = tmp_path / "old.db", tmp_path / "new.db"
    for name, path in zip(("source", "target"), paths, strict=True):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(SCHEMA)
        keys = {"keys": "new"} if name == "target" else {}
        engine.connect(name, "database", url=f"sqlite:///{path}", **keys)
    declare("source", bodies=BODIES, addresses={"article": "https://old.example/news/{slug}/"})
    declare("target", addresses={"article": "https://new.example/a/{id}"})
    return paths


def declare(connector, **website):
    Connector.objects.filter(name=connector).update(website=website)


@pytest.mark.parametrize("padding", ["", "x" * 300_000], ids=["small", "bulky"])
def test_rows_get_their_new_keys_and_urls_inside_bodies(engine, databases, padding):
    old, new = databases
    execute(new, "INSERT INTO image VALUES (14, 'theirs')")
    execute(new, "INSERT INTO article (id) VALUES (40)")
    execute(old, "INSERT INTO image VALUES (14, 'ours'), (15, 'unused')")
    body, blocks = f'<a href="/news/a%20b">{padding}</a>', '[{"a": {"image" : 14}, "n": 1.50}]'
    execute(old, "INSERT INTO article VALUES (1, 'x', ?, ?), (2, 'a b', '', '')", body, blocks)
    job = {"roots": "objecttypename = 'article' AND slug = 'x'", "references": ["body_links"]}
    assert engine.run(**job).counts == {"imported": 3}
    [(other,)] = execute(new, "SELECT id FROM article WHERE slug = 'a b'")
    [(body, blocks)] = execute(new, "SELECT body, blocks FROM article WHERE slug = 'x'")
    assert body == f'<a href="/a/{other}">{padding}</a>'
    assert blocks == '[{"a": {"image" : 15}, "n": 1.50}]'
    assert execute(new, "SELECT file FROM image WHERE id = 15") == [("ours",)]
    assert engine.run(**job).counts == {"unchanged": 3}


def test_an_export_to_a_table_keeps_bodies_as_they_are(engine, sites, tmp_path):
    sites[0].add("post", '[gallery ids="9"] https://old.example/post/')
    engine.connect("target", "table", path=tmp_path / "out.jsonl")
    assert engine.run().counts == {"imported": 1}
    row = json.loads((tmp_path / "out.jsonl").read_text())
    assert row["content"] == '[gallery ids="9"] https://old.example/post/'


@pytest.mark.parametrize(
    ("website", "cause"),
    [
        ({"bodies": {"article.bdy": "html"}}, "no attribute 'article.bdy'. Did you mean"),
        ({"addresses": {"articles": "https://a.example/"}}, "no item type 'articles'"),
        ({"addresses": {"article": "https://a.example/{slog}"}}, "no attribute 'slog'"),
    ],
)
def test_a_misspelt_name_is_refused_before_any_write(engine, databases, website, cause):
    declare("source", **website)
    with pytest.raises(Refused, match=cause):
        engine.run()


@pytest.mark.parametrize(
    ("website", "cause"),
    [
        ("x", "Expected sites"),
        ({"site": []}, "Did you mean 'sites'"),
        ({"sites": ["example.com"]}, "is not a URL"),
        ({"bodies": ["body"]}, "a format for each attribute"),
        ({"bodies": {"body": "htm"}}, "Unknown format 'htm'"),
        ({"bodies": {"body": {"format": "json", "id": {}}}}, "Expected a format"),
    ],
)
def test_a_malformed_declaration_is_refused(website, cause):
    with pytest.raises(Refused, match=cause):
        Website.read(website)


def test_a_scan_by_itself_keeps_what_the_source_remarks(engine, sites, monkeypatch):
    monkeypatch.setattr(SiteAdapter, "remarks", lambda self: ["Two posts have the id 7."])
    operations.scan(Connector.objects.get(name="source"))
    assert Scan.objects.get().remarks == ["Two posts have the id 7."]
