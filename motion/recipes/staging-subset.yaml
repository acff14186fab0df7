# An anonymised database subset for staging
#
# Copies some rows of a database, with all that they require, to another one. Names and addresses
# are made up on the way, and a column without a rule stays behind.
#
# The rules are for the Chinook sample database. For your own, edit them in the text: each table
# needs a route, and each column a rule. Until then, nothing of that table or column is copied.
#
# Create the staging database's tables first, from your own migrations or a dump of the schema.
# Otherwise Motion creates them, with just the columns that have rules.
#
# Next:
#   motion apply FILE
#   motion describe production                 # lists tables, columns and references
#   motion rules try anonymise customers       # shows what the rules make of some rows
#   motion plan refresh-staging                # names the dropped columns, and writes nothing
#   motion run refresh-staging
#   motion verify --job refresh-staging        # reads both sides again, and writes a report

connectors:
  production:
    adapter: database
    # Such as postgresql://reader@db.example/shop, or sqlite:////data/shop.db. It is only read.
    url: sqlite:///chinook.db  # CHANGE: Production database
    # SQLite has none. In a file, write ${PRODUCTION_PASSWORD} and set that variable.
    password: ""  # CHANGE: Password for production
    read_only: true
    # Motion's own catalog and pages hold every other column, even one that is not copied.
    sensitive:  # CHANGE: Columns with personal data, as Column or Table.Column
      [FirstName, LastName, Company, BirthDate, Email, Phone, Fax, Address, City, PostalCode,
       BillingAddress, BillingCity, BillingPostalCode]

  staging:
    adapter: database
    url: sqlite:///staging.db  # CHANGE: Staging database
    # In a file, write ${STAGING_PASSWORD}.
    password: ""  # CHANGE: Password for staging
    create_tables: true

rule_sets:
  anonymise:
    # A row of a table without a route fails, and so do the rows that require it. Never write `copy`
    # here, or `unmapped: copy` in a route: a column that is added later would then go unseen.
    unmatched: fail

    # `Total: Total` copies the real value. Do that only for what you know to be harmless, which
    # free text never is. Pseudonym gives equal values equal stand-ins, so joins still work.
    routes:  # CHANGE: A route for each table, and a rule for each column that staging needs
      - name: customers
        when: objecttypename = 'Customer'
        attributes:
          CustomerId: CustomerId
          SupportRepId: SupportRepId
          FirstName: Pseudonym(FirstName)
          LastName: Pseudonym(LastName)
          Email: Pseudonym(Email, 'email')
          Phone: Pseudonym(Phone, 'shape')
          Address: Pseudonym(Address)
          Country: Country

      # Nobody asked for these. They come along because customers refer to them.
      - name: employees
        when: objecttypename = 'Employee'
        attributes:
          EmployeeId: EmployeeId
          ReportsTo: ReportsTo
          FirstName: Pseudonym(FirstName)
          LastName: Pseudonym(LastName)
          Email: Pseudonym(Email, 'email')

      # An invoice repeats its customer's address.
      - name: invoices
        when: objecttypename = 'Invoice'
        attributes:
          InvoiceId: InvoiceId
          CustomerId: CustomerId
          InvoiceDate: InvoiceDate
          BillingAddress: Pseudonym(BillingAddress)
          BillingCountry: BillingCountry
          Total: Total

      - name: invoice lines
        when: objecttypename = 'InvoiceLine'
        attributes:
          InvoiceLineId: InvoiceLineId
          InvoiceId: InvoiceId
          TrackId: TrackId
          UnitPrice: UnitPrice
          Quantity: Quantity

      # The rest is the shop's public catalogue.
      - name: tracks
        when: objecttypename = 'Track'
        attributes:
          TrackId: TrackId
          AlbumId: AlbumId
          MediaTypeId: MediaTypeId
          GenreId: GenreId
          Name: Name
          Milliseconds: Milliseconds
          UnitPrice: UnitPrice

      - name: albums
        when: objecttypename = 'Album'
        attributes: {AlbumId: AlbumId, ArtistId: ArtistId, Title: Title}

      - name: artists
        when: objecttypename = 'Artist'
        attributes: {ArtistId: ArtistId, Name: Name}

      - name: genres
        when: objecttypename = 'Genre'
        attributes: {GenreId: GenreId, Name: Name}

      - name: media types
        when: objecttypename = 'MediaType'
        attributes: {MediaTypeId: MediaTypeId, Name: Name}

jobs:
  refresh-staging:
    # Without this line, the real values are copied.
    rules: anonymise
    source: production
    target: staging
    # A clause. The rows that these refer to come along by themselves.
    roots: objecttypename = 'Customer' AND CustomerId <= 10  # CHANGE: Rows to start from
    # Foreign keys to follow backwards: here from a customer to its invoices, and on to their lines.
    references: ["Invoice.CustomerId:reverse", "InvoiceLine.InvoiceId:reverse"]  # CHANGE: Also take
