"""The clauses of the WEM Motion manual, as written, run on a database with such tables."""

import sqlite3
from contextlib import closing

import psycopg
import pytest

from jobs import operations
from jobs.models import Job
from jobs.run import foreground
from motion.projects.applying import apply

TABLES = """
CREATE TABLE object (id TEXT, name TEXT, kind TEXT, parent TEXT, placement TEXT, changed TIMESTAMP);
INSERT INTO object VALUES
  ('site', 'SomeSite', 'Site', NULL, NULL, '2016-01-01 00:00:00'),
  ('home', 'Home', 'Channel', 'site', NULL, '2016-04-16 23:59:59'),
  ('some', 'SomeChannel', 'Channel', 'home', NULL, '2016-01-01 00:00:00'),
  ('deep', 'Deep', 'Channel', 'some', NULL, '2016-04-17 00:00:00'),
  ('logo', 'logo.png', 'StaticFile', NULL, '/Some/Path/logo.png', '2017-01-01 00:00:00'),
  ('near', 'near.png', 'StaticFile', NULL, '/Some/Pathway/near.png', NULL);
CREATE TABLE vgnAsExtObjAttribs (recordId TEXT, stringVal01 TEXT);
INSERT INTO vgnAsExtObjAttribs VALUES ('home', 'x'), ('some', NULL), ('logo', 'x');
CREATE TABLE BLACKLISTED_ITEMS (vcmid TEXT);
INSERT INTO BLACKLISTED_ITEMS VALUES ('home'), ('some'), ('deep'), ('near');
CREATE TABLE vgnStageManifest (objId TEXT, stage TEXT, state TEXT, lastPublishDate BIGINT);
INSERT INTO vgnStageManifest VALUES
  ('logo', 'Internet', 'stale', 1498832115000), ('near', 'Internet', 'published', 1498832115001);
"""
PROJECT = """
connectors:
  wem:
    adapter: database
    url: "URL"
    profiles: [cma, wem160]
    items: >
      SELECT id AS systemid, name, kind AS objecttypename, placement AS placementpath,
      changed AS lastmodificationtime FROM object
    helper_queries:
      motion_channel_path:
        sql: >
          WITH RECURSIVE tree(systemid, path) AS (
            SELECT id, '/' || name FROM object WHERE kind = 'Site'
            UNION ALL SELECT id, path || '/' || name FROM object JOIN tree ON parent = systemid
          ) SELECT * FROM tree
      motion_publish_status:
        sql: >
          SELECT objId AS systemid, stage AS stagename, state AS publishstatus
          FROM vgnStageManifest
      for-management:
        name: motion_custom_query
        profiles: cma && !(vcm74 || vcm75 || vcm76)
        sql: SELECT objId AS systemid, lastPublishDate AS lastpublishdate FROM vgnStageManifest
      for-delivery:
        name: motion_custom_query
        profiles: cda && oracle && (wem105 || wem160)
        sql: SELECT nothing FROM nowhere
jobs:
  select: {type: computation, source: wem}
"""
EXPECTED = {
    "lastmodificationtime >= to_date('17-04-2016', 'DD-MM-YYYY')": {"deep", "logo"},
    "lastmodificationtime >= '2016-04-17'": {"deep", "logo"},
    """objecttypename = 'StaticFile' and (placementpath = '/Some/Path'
       or placementpath like '/Some/Path/%')""": {"logo"},
    """objecttypename = 'Channel' AND systemid IN (
       SELECT recordId FROM vgnAsExtObjAttribs WHERE stringVal01 IS NOT NULL)""": {"home"},
    "systemid NOT IN (SELECT vcmid FROM BLACKLISTED_ITEMS)": {"site", "logo"},
    """objecttypename = 'Channel' AND systemid IN (SELECT systemid FROM motion_channel_path
       WHERE path like '/SomeSite/Home/SomeChannel/%')""": {"deep"},
    """systemid IN (SELECT systemid FROM motion_publish_status
       WHERE stagename = 'Internet' and publishstatus = 'stale')""": {"logo"},
    """systemid IN (select systemid from motion_custom_query
       where lastpublishdate <= 1498832115000)""": {"logo"},
}


def check(url, tmp_path):
    (tmp_path / "project.yml").write_text(PROJECT.replace("URL", url))
    apply(tmp_path / "project.yml")
    job = Job.objects.get()
    for job.roots, expected in EXPECTED.items():
        execution = foreground.run(operations.launch(job))
        assert set(execution.items.values_list("source_id", flat=True)) == expected, execution.error
    job.roots = "systemid IN (SELECT id FROM auth_user)"
    assert foreground.run(operations.launch(job)).refused


@pytest.mark.django_db
def test_they_run_on_sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "wem.db")) as connection:
        connection.executescript(TABLES)
    check("sqlite:///wem.db", tmp_path)


@pytest.mark.django_db
def test_they_run_on_postgresql(tmp_path, new_postgres):
    url = new_postgres()
    with psycopg.connect(url) as connection:
        connection.execute(TABLES)
    check(url, tmp_path)
