# The project file of `motion demo`, which writes it afresh each time. To try changes, edit it and
# run `motion apply` on it, then `motion run demo-export` and `motion run demo-import`.
# Relative paths start at this file.

connectors:
  demo-site:
    description: "Demo: a content system with two sites, Travel and Kitchen."
    adapter: database
    url: sqlite:///site.db
    read_only: true

    # A row per item. Standard columns go by their names, and any other becomes an attribute.
    items: |
      SELECT id AS systemid, title AS name, kind AS objecttypename, path,
             placement AS placementpath, status AS approvalstatus, author AS lastmodifier,
             changed AS lastmodificationtime, body, image, site
      FROM node
    attachments:
      image: {blob: image}

    # Each query returns (from id, to id). An item requires what it refers to strongly: that comes
    # along, and is written first. A weak reference is followed only by a job that names it.
    references:
      subChannel:
        strength: weak
        sql: SELECT parent, id FROM node
      parentChannel:
        strength: strong
        sql: SELECT id, parent FROM node
      channelContent:
        strength: weak
        sql: SELECT channel, content FROM publication
      contentChannel:
        strength: strong
        sql: SELECT content, channel FROM publication
      parentProject:
        strength: strong
        sql: SELECT id, project FROM node
      itemObjectType:
        strength: strong
        sql: SELECT id, content_type FROM node
      strongAttributeReference:
        strength: strong
        weak_on_cycle: true  # two articles require each other, and one of them has to go first
        sql: SELECT origin, target FROM relation WHERE required
      weakAttributeReference:
        strength: weak
        sql: SELECT origin, target FROM relation WHERE NOT required

  demo-archive:
    description: "Demo: an offline archive, with a snapshot for each export."
    adapter: offline
    path: archive

  demo-target:
    description: "Demo: a second database, which starts empty."
    adapter: database
    url: sqlite:///target.db
    create_tables: true  # one for each item type

navigators:
  demo-sites:
    description: "Demo: sites, their channels and the channels' articles."
    roots: objecttypename = 'Site'
    references: [subChannel, channelContent]

jobs:
  # Start at one site, and follow its channels down to their articles. Strong references then add
  # the images, the projects, the content type, and one Kitchen article that a Travel one requires.
  demo-export:
    description: "Demo: the Travel site, with all that it requires, to the archive."
    source: demo-site
    target: demo-archive
    roots: objecttypename = 'Site' AND name = 'Travel'
    references: [subChannel, channelContent]

  # With no roots, a job takes everything: here, the archive's latest snapshot.
  demo-import:
    description: "Demo: the archive to the second database."
    source: demo-archive
    target: demo-target
