connectors:
  shop: {adapter: database, url: "sqlite:///${FIXTURE}/shop.db", read_only: true}
  crm: {adapter: database, url: "sqlite:///${FIXTURE}/crm.db", keys: new}
  standby: {adapter: database, url: "sqlite:///${FIXTURE}/standby.db"}
  unpacked: {adapter: database, url: "sqlite:///${FIXTURE}/unpacked.db", create_tables: true}
  archive: {adapter: offline, path: "${FIXTURE}/archive"}
  unused: {adapter: database, url: "sqlite:///${FIXTURE}/none.db", password: not-a-real-password}

mapping_lists:
  countries: {entries: {NO: Norway, PT: Portugal}}

rule_sets:
  people:
    unmatched: copy
    routes:
      - name: customers
        when: objecttypename = 'customer'
        type: customer
        unmapped: copy
        attributes:
          name: ToUpperCase(attr('name'))
          country: MapValue(country, 'countries')

jobs:
  sync:
    type: sync
    source: shop
    target: crm
    rules: people
    keep_originals: 36500
    schedule: {cron: "0 2 * * *", timezone: Europe/Lisbon}
  mirror: {type: sync, source: shop, target: standby, mirror: true}
  export: {source: shop, target: archive}
  import: {source: archive, target: unpacked}
