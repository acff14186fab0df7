# WordPress to WordPress
#
# Moves posts, pages, media, terms, authors, comments and menus to another WordPress site, which may
# have content already. Links, images and galleries then point at the new site.
#
# Neither site needs a plugin. Give the new one its theme, plugins and permalink settings first:
# Motion moves content, and a custom post type needs whatever registers it. Delete the sample post
# and pages of a fresh one for good, or those that arrive under their slugs get others.
#
# Next:
#   export OLD_SITE_PASSWORD=... NEW_SITE_PASSWORD=...
#   motion apply FILE
#   motion plan move-site            # shows what would happen, and writes nothing
#   motion run move-site             # repeat it while the old site is still being edited
#   motion verify --job move-site    # reads both sides again, and writes a report
#   motion links move-site           # links that could not be pointed at the new site
#   motion redirects move-site       # from the old URLs to the new

connectors:
  old-site:
    adapter: wordpress
    # It is only read.
    url: https://old.example  # CHANGE: Address of the old site
    # An administrator, who sees drafts, private posts and users too.
    username: admin  # CHANGE: User on the old site
    # Made under Users, Profile, Application Passwords. It is not the one for signing in.
    password: ${OLD_SITE_PASSWORD}  # CHANGE: Application password on the old site
    read_only: true
    # If posts still link to addresses that the site once had:
    # website: {sites: [http://older.example]}

  # With only an export (Tools, Export) and a copy of wp-content/uploads, in place of the above:
  # old-site: {adapter: wxr, path: export.xml, uploads: ./uploads, read_only: true}

  new-site:
    adapter: wordpress
    url: https://new.example  # CHANGE: Address of the new site
    # An administrator, who may create users and post under their names.
    username: admin  # CHANGE: User on the new site
    password: ${NEW_SITE_PASSWORD}  # CHANGE: Application password on the new site

jobs:
  move-site:
    # A sync also deletes what it has brought, once that is deleted on the old site.
    # A migration never deletes.
    type: sync
    source: old-site
    target: new-site

    # Users and terms that the new site has already are matched by login and slug, as the plan
    # shows. Other users are created with the lowest role. To match them otherwise:
    # target_options:
    #   users: {old-login: new-login}
    #   terms: {"category:news": updates}
