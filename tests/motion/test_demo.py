import shutil
import sqlite3
import struct
import zlib
from contextlib import closing
from random import Random

from motion.demo import images, site

TYPES = ("Site", "Channel", "Project", "ContentType", "Article", "StaticFile")


def rows(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return set(database.execute(sql))


def migrated(folder):
    sql = " UNION ".join(f'SELECT systemid, name, body FROM "{table}"' for table in TYPES)
    return rows(folder / "target.db", sql)


def test_the_target_holds_one_site_and_only_what_that_requires_of_the_other(motion):
    output = motion("demo", "--no-serve").stdout

    folder = motion.home / "demo"
    source, target = folder / "site.db", folder / "target.db"
    required = (
        *("kitchen-article-a-guide-to-breads", "kitchen-staticfile-a-guide-to-breads"),
        *("kitchen-channel-breads", "kitchen-channel-baking", "kitchen-channel-home"),
        *("kitchen-site-kitchen", "kitchen-project-kitchen"),
    )
    selected = f"site IS NOT 'Kitchen' OR id IN {required}"
    expected = rows(source, f"SELECT id, title, body FROM node WHERE {selected}")
    assert migrated(folder) == expected
    assert len(expected) > 200
    assert len(rows(source, f"SELECT id FROM node WHERE NOT ({selected})")) > 100
    assert f"{len(expected)} equal" in output

    assert rows(target, "SELECT item, content FROM motion_attachment") == rows(
        source, f"SELECT kind || ':' || id, image FROM node WHERE image NOT NULL AND ({selected})"
    )
    kinds = "type LIKE '%AttributeReference'"
    relations = rows(
        target, f"SELECT item, target FROM motion_reference WHERE {kinds} AND item LIKE '%:travel%'"
    )
    assert relations == rows(
        source,
        "SELECT a.kind || ':' || a.id, b.kind || ':' || b.id FROM relation, node a, node b "
        "WHERE a.id = origin AND b.id = target AND a.site = 'Travel'",
    )
    guide, winter = (
        f"Article:travel-article-{name}" for name in ("a-guide-to-beaches", "beaches-in-winter")
    )
    assert {(guide, winter), (winter, guide)} <= relations


def test_the_demo_runs_again_even_after_its_files_are_deleted(motion):
    folder = motion.home / "demo"
    motion("demo", "--no-serve")
    first = migrated(folder)

    assert f"{len(first)} unchanged" in motion("demo", "--no-serve").stdout

    shutil.rmtree(folder)
    motion("demo", "--no-serve")
    assert migrated(folder) == first


def test_the_demo_does_not_replace_a_connector_of_the_users(motion):
    motion.apply("connectors: {demo-target: {adapter: filesystem, path: mine}}")
    before = motion("dump").stdout

    assert "your connector 'demo-target'" in motion("demo", "--no-serve", status=2).stderr
    assert motion("dump").stdout == before


def test_the_site_is_the_same_every_time(tmp_path):
    site.generate(tmp_path / "a.db")
    site.generate(tmp_path / "b.db")
    assert (tmp_path / "a.db").read_bytes() == (tmp_path / "b.db").read_bytes()


def test_an_image_is_a_well_formed_png():
    data = images.gradient(Random(0))
    assert data[:8] == b"\x89PNG\r\n\x1a\n"
    chunks, rest = {}, data[8:]
    while rest:
        end = 8 + int.from_bytes(rest[:4])
        assert zlib.crc32(rest[4:end]) == int.from_bytes(rest[end : end + 4])
        chunks[rest[4:8]], rest = rest[8:end], rest[end + 4 :]
    assert list(chunks) == [b"IHDR", b"IDAT", b"IEND"]
    width, height = struct.unpack(">II", chunks[b"IHDR"][:8])
    assert len(zlib.decompress(chunks[b"IDAT"])) == height * (1 + 3 * width)
