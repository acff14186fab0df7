import pytest

from connectors.errors import Refused

WEM = """
CREATE TABLE vgnAsExtObjAttribs (recordId TEXT, stringVal01 TEXT);
CREATE TABLE "BLACKLISTED_ITEMS" ("VcmId" TEXT);
CREATE TABLE vgnAsChannel (id TEXT, parent TEXT, name TEXT);
CREATE TABLE vgnStageManifest (objId TEXT, lastPublishDate BIGINT, stage TEXT, status TEXT);
INSERT INTO vgnAsExtObjAttribs VALUES ('a', 'x'), ('b', NULL);
INSERT INTO "BLACKLISTED_ITEMS" VALUES ('b');
INSERT INTO vgnAsChannel VALUES ('s', NULL, 'SomeSite'), ('h', 's', 'Home'),
    ('c', 'h', 'SomeChannel'), ('d', 'c', 'Deep'), ('x', 'h', 'SOMECHANNEL'), ('y', 'x', 'Deep');
INSERT INTO vgnStageManifest VALUES ('a', 1, 'Internet', 'stale'), ('b', 1498832115001, '', '');
"""
HELPERS = {
    "motion_channel_path": {
        "sql": """SELECT id AS systemid, '/' || name AS path FROM vgnAsChannel WHERE parent IS NULL
            UNION ALL SELECT c.id, p.path || '/' || c.name
            FROM vgnAsChannel c JOIN motion_channel_path p ON p.systemid = c.parent"""
    },
    "status": {
        "name": "motion_publish_status",
        "profiles": "default && (sqlite || postgresql)",
        "sql": "SELECT objId systemid, stage stagename, status publishstatus FROM manifest",
    },
    "manifest": {"sql": "WITH m AS (SELECT * FROM vgnStageManifest) SELECT * FROM m;"},
    "custom": {
        "name": "motion_custom_query",
        "profiles": "cma && !oracle",
        "sql": "SELECT objId as systemid, lastPublishDate as lastpublishdate FROM vgnStageManifest",
    },
    "custom-oracle": {"name": "motion_custom_query", "profiles": "oracle", "sql": "SELECT dual"},
    "broken": {"sql": "SELECT * FROM nowhere"},
}


def test_sub_selects_run_as_written_with_only_the_helpers_they_name(database):
    expected = {
        "SELECT recordId FROM vgnAsExtObjAttribs WHERE stringVal01 IS NOT NULL": ["a"],
        "SELECT vcmid FROM BLACKLISTED_ITEMS": ["b"],
        "SELECT systemid FROM motion_channel_path WHERE path like '/SomeSite/Home/SomeChannel/%'": [
            "d"
        ],
        "SELECT systemid FROM motion_publish_status "
        "WHERE stagename = 'Internet' and publishstatus = 'stale'": ["a"],
        "select systemid from motion_custom_query where lastpublishdate <= 1498832115000": ["a"],
        "SELECT 'broken :word; delete' -- broken": ["broken :word; delete"],
    }
    source = database(WEM).source(helper_queries=HELPERS, profiles=["CMA"])

    assert {sql: list(source.select(sql)) for sql in expected} == expected


def test_anything_but_one_sound_column_is_refused(database):
    store = database(WEM)
    refusals = {
        "DELETE FROM vgnAsChannel": "must be a single SELECT",
        "SELECT 1; SELECT 2": "must be a single SELECT",
        "WITH d AS (DELETE FROM vgnAsChannel RETURNING id) SELECT id FROM d": "single SELECT",
        "SELECT 'open": "not closed",
        "SELECT id, name FROM vgnAsChannel": "one column, not 2",
        "SELECT id FROM broken": "The sub-select failed: .*nowhere",
        "SELECT systemid FROM motion_custom_query": "not defined for the active profiles",
    }

    for sql, message in refusals.items():
        with pytest.raises(Refused, match=message):
            list(store.source(helper_queries=HELPERS).select(sql))


def test_a_function_cannot_write_either(postgres):
    with pytest.raises(Refused, match="read-only"):
        list(postgres("CREATE SEQUENCE s").source().select("SELECT nextval('s')"))


def test_an_endless_sub_select_is_stopped(database):
    endless = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n"

    with pytest.raises(Refused, match="raise `select_timeout`"):
        list(database(WEM).source(select_timeout="0.05").select(endless))
