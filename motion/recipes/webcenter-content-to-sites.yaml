# WebCenter Content to Sites
#
# Keeps an asset in WebCenter Sites for each public content item that is flagged for it. The asset
# goes when its item is deleted, expires, loses the flag or is no longer public.
#
# Create the asset type in Sites first. `motion describe sites` lists its attributes: put their
# names into the rules. Motion neither approves nor publishes assets.
#
# Next:
#   export WCC_PASSWORD=... SITES_PASSWORD=...
#   motion apply FILE
#   motion plan sync-sites            # shows what would happen, and writes nothing
#   motion run sync-sites
#   motion verify --job sync-sites    # reads both sides again, and writes a report
#   motion sync orphans sync-sites    # assets that stay, since others refer to them

connectors:
  content:
    adapter: webcenter-content
    # What comes before /idcplg. It is only read.
    url: https://content.example/cs  # CHANGE: Address of WebCenter Content
    # An account that may read every security group.
    username: weblogic  # CHANGE: User in Content
    password: ${WCC_PASSWORD}  # CHANGE: Password in Content
    # Your server's name for the custom field "Sync to Sites".
    sync_field: xSync  # CHANGE: The sync flag
    # Only those that people may read without signing in.
    public_groups: [Public]  # CHANGE: Public security groups
    # The zone in which that account is shown times.
    timezone: UTC  # CHANGE: Time zone
    # Where its locale does not write 8/18/09 4:14 PM:
    # date_format: "%d.%m.%y %H:%M"
    read_only: true

  sites:
    adapter: webcenter-sites
    # What comes before /REST.
    url: https://sites.example/sites  # CHANGE: Address of WebCenter Sites
    # An account with REST rights, which nobody else uses.
    username: motion  # CHANGE: User in Sites
    password: ${SITES_PASSWORD}  # CHANGE: Password in Sites
    # Each new asset is shared to all of them.
    sites: [www]  # CHANGE: Sites
    types: [Document_C]  # CHANGE: Asset types
    # An asset that one of these refers to is not deleted.
    referring_types: [Page]  # CHANGE: Asset types that refer to them
    # Where CAS gives no tickets:
    # sign_in: satellite

rule_sets:
  assets:
    # An item takes the first route that matches it.
    routes:
      - name: documents
        when: dDocType = 'Document'
        # The asset type, a slash, and its subtype.
        type: Document_C/Document  # CHANGE: Type and subtype of the assets
        # The asset's name is the Content ID. Attributes without a rule keep their values.
        attributes:
          title: dDocTitle
          file: Rendition('content')
          pdf: If(renditions[any] == 'web', Rendition('web'))
          # template: {value: DocumentLayout}
          # parent:Category: {value: "Document_P:1327351719208"}

jobs:
  sync-sites:
    type: sync
    source: content
    target: sites
    rules: assets
    # Without this, a restricted item fails, and one that becomes restricted keeps its old asset.
    roots: acl = 'allow:everyone::read'
    # An asset that contributors have edited, or that has an item's name already, is a conflict.
    # Oracle's connector overwrites its mapped attributes instead, as this line does:
    # conflict: overwrite
    # schedule: {cron: "*/15 * * * *"}
