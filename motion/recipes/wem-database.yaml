# An inventory of a WEM database
#
# Reads the managed objects of OpenText WEM (Vignette) from its database, with their types, times and
# channels, and keeps them in an archive. Use it to size a migration, or to find what has changed.
#
# It brings no content, which lies in each content type's own tables. Join those in `items`, or read
# an export with the wem-package adapter.
#
# The vendor does not publish these tables, so check the columns against your release. If the account
# does not start in WEM's system schema (often vcmsys), put that before each table's name.
#
# Next:
#   motion apply FILE
#   motion describe wem                    # lists the types
#   motion plan wem-inventory              # shows what would happen, and writes nothing
#   motion run wem-inventory
#   motion verify --job wem-inventory      # reads both sides again, and writes a report

connectors:
  wem:
    adapter: database
    # Such as postgresql://reader@db.example/wem. It is only read.
    url: sqlite:///wem.db  # CHANGE: WEM's database
    # In a file, write ${WEM_PASSWORD} and set that variable.
    password: ""  # CHANGE: Password
    read_only: true
    # lastModTime is stored in the WEM server's local time, such as Europe/Lisbon.
    timezone: UTC  # CHANGE: The WEM server's time zone

    # Publishing dates are milliseconds since 1970, and 0 where they are not set.
    items: |
      SELECT m.contentMgmtId AS systemid, m.name AS name,
             COALESCE(t.name, 'ManagedObject') AS objecttypename, m.logicalPath AS path,
             o.lastModTime AS lastmodificationtime, m.modCount AS modcount,
             k.keyString1 AS contentkey,
             NULLIF(m.publishDate, 0) AS publishdate,
             NULLIF(m.unpublishDate, 0) AS unpublishdate,
             NULLIF(m.lastPublishDate, 0) AS lastpublishdate,
             NULLIF(m.lastUnpublishDate, 0) AS lastunpublishdate
      FROM vgnAsMoMetaData m
      LEFT JOIN vgnAsObjectType t ON t.id = m.objectTypeId
      LEFT JOIN vgnCMSObject o ON o.id = m.contentMgmtId
      LEFT JOIN vgnAsMoMap k ON k.recordId = m.contentMgmtId

    # An association names its channel by keyString1, which a row of another type may have too.
    references:
      contentChannel:
        strength: strong
        sql: |
          SELECT a.vcmObjectId, k.recordId
          FROM vgnAsChannelFileAssociation a
          JOIN vgnAsMoMap k ON k.keyString1 = a.channelId
          JOIN vgnAsMoMetaData m ON m.contentMgmtId = k.recordId
          JOIN vgnAsObjectType t ON t.id = m.objectTypeId AND t.name = 'Channel'
      channelContent:
        strength: weak
        sql: |
          SELECT k.recordId, a.vcmObjectId
          FROM vgnAsChannelFileAssociation a
          JOIN vgnAsMoMap k ON k.keyString1 = a.channelId
          JOIN vgnAsMoMetaData m ON m.contentMgmtId = k.recordId
          JOIN vgnAsObjectType t ON t.id = m.objectTypeId AND t.name = 'Channel'

    helper_queries:
      motion_channel_content:
        sql: |
          SELECT a.vcmObjectId AS systemid, k.recordId AS channelid, m.name AS channelname
          FROM vgnAsChannelFileAssociation a
          JOIN vgnAsMoMap k ON k.keyString1 = a.channelId
          JOIN vgnAsMoMetaData m ON m.contentMgmtId = k.recordId
          JOIN vgnAsObjectType t ON t.id = m.objectTypeId AND t.name = 'Channel'
      motion_stage_manifest:
        sql: SELECT objId AS systemid, lastPublishDate AS lastpublishdate FROM vgnStageManifest
      motion_publish_status:
        sql: |
          SELECT m.contentMgmtId AS systemid, m.lastPublishDate AS lastpublishdate,
                 CASE WHEN e.millis > m.lastPublishDate THEN 'stale' ELSE 'published' END
                   AS publishstatus
          FROM vgnAsMoMetaData m
          JOIN motion_modified e ON e.systemid = m.contentMgmtId
          WHERE m.lastPublishDate > COALESCE(m.lastUnpublishDate, 0)

      motion_zone:
        # The same zone again, for PostgreSQL by its name. SQLite takes only hours ahead of UTC.
        sql: SELECT 'UTC' AS name, 0 AS hours  # CHANGE: That zone, for publishing states
      # lastModTime as milliseconds since 1970. For Oracle or SQL Server, add one like these.
      modified-postgresql:
        name: motion_modified
        profiles: postgresql
        sql: |
          SELECT o.id AS systemid,
                 EXTRACT(EPOCH FROM o.lastModTime AT TIME ZONE z.name) * 1000 AS millis
          FROM vgnCMSObject o, motion_zone z
      modified-sqlite:
        name: motion_modified
        profiles: sqlite
        sql: |
          SELECT o.id AS systemid, (strftime('%s', o.lastModTime) - z.hours * 3600) * 1000 AS millis
          FROM vgnCMSObject o, motion_zone z

  inventory:
    adapter: offline
    # A folder, which gets a snapshot with each run.
    path: /path/to/inventory  # CHANGE: The archive

jobs:
  wem-inventory:
    source: wem
    target: inventory

    # To take only what was changed after it was published, with its channels:
    # roots: systemid IN (SELECT systemid FROM motion_publish_status WHERE publishstatus = 'stale')
