"""Faults that users of other tools report. `pytest -m pitfall` runs these, and those elsewhere."""

import os
import re
from itertools import permutations
from pathlib import Path

import psutil
import pytest

from connectors.adapters.filesystem import FilesystemAdapter
from connectors.errors import Retry, Stop
from jobs import operations
from jobs.run.waiting import LONGEST_WAIT_SECONDS
from tests.conftest import SHARED
from tests.connectors.adapters.database.conftest import sqlite
from tests.connectors.adapters.wxr import exports
from tests.jobs.bodies.test_translating import NEW, OLD, link
from tests.jobs.conftest import Crash, by_id, engine, folders, waits
from tests.jobs.websites import sites
from tests.trees import make_tree

__all__ = ["engine", "folders", "sites", "sqlite", "waits"]


def test_every_pitfall_has_a_test():
    if not (SHARED / "pitfalls.md").exists():
        pytest.skip("The list is not in ../shared.")
    _, *kinds = re.findall(r"^\| (.+?) \|", (SHARED / "pitfalls.md").read_text(), re.M)
    tests = "".join(path.read_text() for path in Path(__file__).parent.rglob("test_*.py"))
    assert set(re.findall(r'^@pytest.mark.pitfall\("(.+)"\)', tests, re.M)) == set(kinds)


@pytest.mark.pitfall("Ids inside bodies")
def test_a_gallery_names_the_new_id_though_a_stranger_has_the_old(engine, sites):
    old, new = sites
    old.last = new.last = 13
    old.add("cat", type="image")
    new.add("stranger", type="image")
    old.add("post", '[gallery ids="14"]')
    engine.run()
    assert (new.number("stranger"), new.number("cat")) == (14, 15)
    assert new.content("post") == '[gallery ids="15"]'


@pytest.mark.pitfall("Old URLs inside bodies")
def test_a_url_changes_in_every_place_and_a_look_alike_host_stays(engine, sites):
    def body(url):
        escaped = url.replace("/", r"\/")
        return (
            f'<a href="{url}"><img src="{url}" srcset="{url} 2x, {OLD}.org/cat.jpg 3x"></a>'
            f'<script>{{"image": "{escaped}"}}</script> {link("https://bold.example/cat.jpg")}'
        )

    old, new = sites
    old.add("cat", type="image")
    old.add("post", body(f"{OLD}/cat.jpg"))
    engine.run()
    assert new.content("post") == body(f"{NEW}/cat.jpg")


@pytest.mark.pitfall("Link to a descendant")
@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_a_link_to_a_descendant_arrives_in_any_input_order(engine, sites, order):
    old, new = sites
    old.add("c", parent=old.add("b", parent=old.add("a", link(f"{OLD}/a/b/c/"))))
    listed = list(old.items.items())
    old.items = dict(listed[index] for index in order)
    assert engine.run().counts == {"imported": 3}
    assert new.slugs() == ["a", "b", "c"]
    assert new.content("a") == link(f"{NEW}/a/b/c/")


@pytest.mark.pitfall("False duplicates")
def test_two_posts_with_one_title_date_and_type_stay_two(engine, sites, tmp_path):
    old, new = sites
    old.add("twin"), old.add("twin")
    assert engine.run().counts == {"imported": 2}
    assert new.slugs() == ["twin", "twin"]

    path = tmp_path / "export.xml"
    path.write_text(exports.xml(*(exports.post(id, title="Twin") for id in (1, 2))))
    assert list(exports.Scanned(path)) == ["post:1", "post:2"]


@pytest.mark.pitfall("Growing re-runs")
def test_three_runs_leave_three_values_and_only_the_first_writes(engine):
    engine.source.put("A", ["up", "up", "down"])
    assert [engine.run().actions for _ in range(3)] == [{"create": 1}, {}, {}]
    assert engine.target.values() == {"A": ["up", "up", "down"]}
    assert engine.target.writes == ["A"]


POSTS = (
    "CREATE TABLE post (id INTEGER PRIMARY KEY, slug TEXT, at DATETIME, up INT REFERENCES post);"
)


@pytest.mark.pitfall("Shifting times")
def test_a_zoneless_time_is_the_same_instant_when_created_and_when_updated(engine, sqlite):
    source = sqlite(f"{POSTS} INSERT INTO post VALUES (1, 'a', '2020-07-01 12:00:00', NULL)")
    target = sqlite(POSTS)
    engine.connect("source", "database", url=source.url, timezone="Europe/Lisbon")
    engine.connect("target", "database", url=target.url, timezone="Asia/Tokyo")
    for slug, action in [("a", "create"), ("b", "update")]:
        source.run(f"UPDATE post SET slug = '{slug}'")
        assert engine.run().actions == {action: 1}
        assert target.rows("SELECT slug, datetime(at) FROM post") == [(slug, "2020-07-01 20:00:00")]


@pytest.mark.pitfall("Silently changed values")
@pytest.mark.parametrize(
    ("column", "value"), [("at", "'1999-01-01 00:00:00'"), ("slug", "'b-2'"), ("up", "NULL")]
)
def test_a_date_slug_or_reference_that_the_target_alters_is_reported(engine, sqlite, column, value):
    rows = "INSERT INTO post VALUES (1, 'a', NULL, NULL), (2, 'b', '2020-07-01 12:00:00', 1)"
    target = sqlite(f"""{POSTS} CREATE TRIGGER alters AFTER INSERT ON post
        BEGIN UPDATE post SET {column} = {value} WHERE id = 2; END""")
    engine.connect("source", "database", url=sqlite(POSTS + rows).url)
    engine.connect("target", "database", url=target.url)
    execution = engine.run()
    assert by_id(execution) == {"post:1": "imported", "post:2": "partially_imported"}
    assert f"post.{column} holds" in by_id(execution, "error")["post:2"]


@pytest.mark.pitfall("Colliding names")
@pytest.mark.parametrize("names", [("Smile.jpg", "smile.jpg"), ("café", "cafe\u0301")], ids=ascii)
def test_a_plan_reports_names_that_the_target_folds_and_neither_is_written(
    engine, folders, monkeypatch, names
):
    monkeypatch.setattr(FilesystemAdapter, "_folds_names", True)
    make_tree(folders[0], {name: name for name in (*names, "ok")})
    plan = engine.run(until=operations.PLAN_ONLY)
    assert {id for id, status in by_id(plan).items() if status == "conflict"} == set(names)
    assert engine.then(operations.resume, plan).counts == {"conflict": 2, "imported": 1}
    assert os.listdir(folders[1]) == ["ok"]


@pytest.fixture
def hundred(engine):
    for number in range(100):
        engine.source.put(str(number))


@pytest.mark.pitfall("Vanished source")
def test_a_source_that_fails_or_is_empty_deletes_nothing_unless_allowed(engine, hundred):
    engine.run(type="sync")
    engine.source.faults["scan"] = [None] * 10 + [Stop("The share has gone.")]
    assert engine.run(type="sync").status == "failed"
    engine.source.items.clear()
    assert (held := engine.run(type="sync")).status == "held"
    assert len(engine.target.items) == 100
    assert engine.then(operations.resume, held, allow_deletes=100).actions == {"delete": 100}


@pytest.mark.pitfall("Crash between write and record")
def test_a_crash_after_write_50_of_100_and_another_run_leave_100(engine, sites):
    old, new = sites
    for _ in range(100):
        old.add("page")
    new.after["page"] = [None] * 49 + [Crash()]
    with pytest.raises(Crash):
        engine.run()
    assert len(new.items) == 50
    assert engine.run().counts == {"imported": 100}
    assert len(new.items) == 100


@pytest.mark.pitfall("Missing bytes")
def test_an_attachment_whose_file_is_gone_is_the_one_failure(engine, tmp_path):
    make_tree(tmp_path / "uploads", {"a.jpg": "a"})
    records = exports.medium(1, "a.jpg"), exports.medium(2, "gone.jpg"), exports.post(3)
    (tmp_path / "export.xml").write_text(exports.xml(*records))
    engine.connect("source", "wxr", path=tmp_path / "export.xml", uploads=f"{tmp_path}/uploads")
    engine.connect("target", "offline", path=tmp_path / "archive")
    execution = engine.run()
    assert execution.counts == {"imported": 2, "failed": 1}
    assert "gone.jpg is not in" in by_id(execution, "error")["attachment:2"]


@pytest.mark.pitfall("Endless back-off")
@pytest.mark.parametrize("after", [1, 86400])
def test_thirty_requests_to_wait_leave_each_item_written_once_or_reported(
    engine, sites, waits, after
):
    old, new = sites
    for slug in "abc":
        old.add(slug)
    new.before["b"] = [Retry("429 Too Many Requests", after)] * 30
    execution = engine.run()
    assert execution.counts == {"imported": 2, "failed": 1}
    assert "429" in by_id(execution, "error")["page:2"]
    assert new.writes == ["a", "c"]
    assert 0 < sum(waits) <= execution.job.retries * LONGEST_WAIT_SECONDS


@pytest.mark.pitfall("Memory")
def test_memory_does_not_grow_with_an_export(tmp_path):
    """By resident size, since tracemalloc would not see what libxml2 holds."""
    path, process, sizes = tmp_path / "export.xml", psutil.Process(), []
    with path.open("w") as file:
        file.write(exports.HEAD.format(site=exports.SITE))
        file.writelines(
            exports.post(id, exports.meta("_edit_lock", "a" * 400_000)) for id in range(1, 101)
        )
        file.write(exports.TAIL)
    before = process.memory_info().rss
    with exports.opened(path) as source:
        sizes += (process.memory_info().rss for _ in source.scan())
    assert len(sizes) == 100
    assert max(sizes) - before < path.stat().st_size / 3
