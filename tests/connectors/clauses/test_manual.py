"""The clauses that WEM Motion users already have."""

from datetime import UTC, datetime

import pytest

from tests.connectors.clauses.conftest import item

TABLES = """
CREATE TABLE vgnAsExtObjAttribs (recordId, stringVal01);
INSERT INTO vgnAsExtObjAttribs VALUES ('news', 'x'), ('home', NULL), ('logo', 'x');
CREATE TABLE BLACKLISTED_ITEMS (vcmid);
INSERT INTO BLACKLISTED_ITEMS VALUES ('home'), ('logo'), ('near');
CREATE TABLE motion_channel_path (systemid, path);
INSERT INTO motion_channel_path VALUES
    ('home', '/SomeSite/Home'), ('news', '/SomeSite/Home/SomeChannel/News');
CREATE TABLE motion_publish_status (systemid, stagename, publishstatus);
INSERT INTO motion_publish_status VALUES
    ('page', 'Internet', 'stale'), ('home', 'Internet', 'published'), ('news', 'Test', 'stale');
CREATE TABLE motion_custom_query (systemid, lastpublishdate);
INSERT INTO motion_custom_query VALUES ('home', 1498832115000), ('news', 1498832115001);
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("objecttypename = 'VgnExtPage'", "page"),
        ("objecttypename in ('StaticFile', 'Project')", "logo near"),
        ("lastmodificationtime >= to_date('17-04-2016', 'DD-MM-YYYY')", "news"),
        ("lastmodificationtime >= '2016-04-17'", "news"),
        ("lastmodificationtime >= to_date('2016-01-01', 'YYYY-MM-DD')", "home news"),
        (
            "objecttypename = 'StaticFile' and "
            "(placementpath = '/Some/Path' or placementpath like '/Some/Path/%')",
            "logo",
        ),
        (
            "objecttypename = 'Channel' AND systemid IN (\n"
            "  SELECT recordId FROM vgnAsExtObjAttribs WHERE stringVal01 IS NOT NULL\n)",
            "news",
        ),
        ("systemid NOT IN (SELECT vcmid FROM BLACKLISTED_ITEMS)", "news page"),
        (
            "objecttypename = 'Channel' AND\nsystemid IN (\n  SELECT\n    systemid\n  FROM\n"
            "    motion_channel_path\n  WHERE\n    path like '/SomeSite/Home/SomeChannel/%'\n)",
            "news",
        ),
        (
            "systemid IN (\n  SELECT\n    systemid\n  FROM\n    motion_publish_status\n  WHERE\n"
            "    stagename = 'Internet' and\n    publishstatus = 'stale'\n)",
            "page",
        ),
        (
            "systemid IN (select systemid from motion_custom_query "
            "where lastpublishdate <= 1498832115000)",
            "home",
        ),
    ],
)
def test_a_clause_of_the_manual_works_as_written(site, text, expected):
    site.source.database.executescript(TABLES)
    site.holds(
        item("home", {"type": "Channel", "modified": datetime(2016, 4, 16, 23, 59, tzinfo=UTC)}),
        item("news", {"type": "Channel", "modified": datetime(2016, 4, 17, tzinfo=UTC)}),
        item("page", {"type": "VgnExtPage"}),
        item("logo", {"type": "StaticFile", "placement_path": "/Some/Path/img"}),
        item("near", {"type": "StaticFile", "placement_path": "/Some/Pathway"}),
    )
    assert site.ids(text) == set(expected.split())
