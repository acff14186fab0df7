import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from jobs.models import Job
from tests.connectors.adapters.wem_package import packages as p
from tests.jobs.conftest import by_id
from tests.motion.recipes.conftest import run, start  # noqa: F401


def test_the_manuals_examples_of_computation(engine, tmp_path):
    engine.connect("source", "wem-package", path=p.zipped(tmp_path / "sites.zip", p.SITES))

    def levels(name, roots, **fields):
        return by_id(engine.compute(name=name, roots=roots, **fields), "level")

    assert levels(
        "site",
        "name = 'SiteA'",
        references=["subChannel", "channelContent"],
        filter_after="name <> 'SiteB'",
    ) == {"SiteA": 0, "HomeB": 0, "Logo": 0, "VgnExtPage": 0, "HomeA": 1, "Content": 2}
    pages = levels("pages", "objecttypename = 'VgnExtPage'")
    assert pages.keys() == {"Content", "VgnExtPage", "Logo", "HomeA", "HomeB", "SiteA", "SiteB"}
    assert levels(
        "files",
        "objecttypename = 'StaticFile'",
        filter_while="objecttypename in ('StaticFile', 'Project')",
    ) == {"Logo": 0, "Media": 0, "Images": 1, "Photo": 2}
    placed = "placementpath = '/Some/Path' or placementpath like '/Some/Path/%'"
    assert levels("placed", f"objecttypename = 'StaticFile' and ({placed})") == {"Logo": 0}


def test_only_a_delete_element_or_a_complete_package_deletes(engine, root, tmp_path):
    def thing(id):
        inner = f"<name>{id}</name>{p.value('value', 'String', id)}"
        return p.wrapped("site", inner, vcmId=id)

    def sync(*ids, **settings):
        p.folder(root, *map(thing, ids))
        engine.connect("source", "wem-package", path=root, **settings)
        engine.run(type="sync", allow_deletes=10)
        return "".join(sorted(item.name for item in engine.target.items.values()))

    later = p.folder(tmp_path / "later", '<delete id="A" type="site"/>', thing("D"))
    assert sync(*"ABC") == "ABC"
    assert sync(*"ABC", updates=[str(later)]) == "BCD"
    assert sync("B") == "BCD"
    sync(*"BCD", complete=True)
    assert sync("B", complete=True) == "B"


# Edited was changed at 11:30 UTC, and Current at 10:30. Both were published at 11:00.
DATABASE = """
CREATE TABLE vgnAsObjectType (id, name);
CREATE TABLE vgnAsMoMap (recordId, keyString1);
CREATE TABLE vgnCMSObject (id, lastModTime DATETIME);
CREATE TABLE vgnAsChannelFileAssociation (vcmObjectId, channelId);
CREATE TABLE vgnStageManifest (objId, lastPublishDate);
CREATE TABLE vgnAsMoMetaData (contentMgmtId, objectTypeId, name, logicalPath, modCount,
    publishDate, unpublishDate, lastPublishDate, lastUnpublishDate);
INSERT INTO vgnAsObjectType VALUES (1, 'Channel'), (2, 'Article');
INSERT INTO vgnAsMoMap VALUES ('Home', '7'), ('Edited', '7'), ('Current', '8');
INSERT INTO vgnCMSObject VALUES ('Home', '2024-01-01 00:00:00'),
    ('Edited', '2024-07-01 13:30:00'), ('Current', '2024-07-01 12:30:00');
INSERT INTO vgnAsChannelFileAssociation VALUES ('Current', '7');
INSERT INTO vgnStageManifest VALUES ('Edited', 1719831600000);
INSERT INTO vgnAsMoMetaData VALUES ('Home', 1, 'Home', '/', 1, 0, 0, 0, 0),
    ('Edited', 2, 'Edited', '/News', 2, 0, 0, 1719831600000, 0),
    ('Current', 2, 'Current', '/News', 1, 0, 0, 1719831600000, 0);
"""


def test_the_database_recipe_and_its_helper_queries(start, tmp_path):  # noqa: F811
    with closing(sqlite3.connect(tmp_path / "wem.db")) as database:
        database.executescript(DATABASE)
    zone = {"timezone: UTC": "timezone: Europe/Berlin", "0 AS hours": "2 AS hours"}
    start("wem-database", {"/path/to": tmp_path, "# roots": "roots"} | zone)
    execution = run("wem-inventory")
    assert by_id(execution) == {"Edited": "imported"}
    edited = execution.catalog.items.get(systemid="Edited")
    assert edited.lastmodificationtime == datetime(2024, 7, 1, 11, 30, tzinfo=UTC)

    ends = Job.objects.values("source_id", "target_id").get()
    for table, condition, expected in [
        ("motion_publish_status", "publishstatus = 'published'", {"Current", "Home"}),
        ("motion_channel_content", "channelname = 'Home'", {"Current", "Home"}),
        ("motion_stage_manifest", "lastpublishdate > 0", {"Edited"}),
    ]:
        roots = f"systemid IN (SELECT systemid FROM {table} WHERE {condition})"
        Job.objects.create(name=table, type="computation", roots=roots, **ends)
        assert set(by_id(run(table))) == expected
