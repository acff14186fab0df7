# A file share into OpenText Content Server
#
# Imports a share's folders and files below a folder of Content Server, with their times. A file
# that changes becomes a new version of its document, and no run deletes anything.
#
# A file that everybody may read gets the permissions of its new folder. Any other file fails
# until a rule says who may read it, so that none becomes more open. A name with a colon, which
# Content Server refuses, gets a dash. In a rule's path %2F is a slash, so the rule also escapes
# a name that has those three characters.
#
# Next:
#   export OPENTEXT_PASSWORD=...
#   motion apply FILE
#   motion selftest content-server      # tries your server, in a folder that it removes
#   motion plan import-share            # shows what would happen, and writes nothing
#   motion run import-share             # repeat it until people stop using the share
#   motion verify --job import-share    # reads both sides again, and writes a report

connectors:
  share:
    adapter: filesystem
    # The folder to import, on the machine that runs Motion. It is only read.
    path: /path/to/share  # CHANGE: The share
    read_only: true
    # Patterns as in .gitignore. These are thumbnail caches and the lock files of open documents.
    exclude: [Thumbs.db, .DS_Store, "~$*", ".~lock.*#"]  # CHANGE: Files to leave out

  content-server:
    adapter: opentext
    # What comes before /api in the address of its REST API.
    url: https://otcs.example/otcs/cs.exe  # CHANGE: Content Server's address
    # The number at the end of the folder's address in the browser. 2000 is the Enterprise workspace.
    root: "2000"  # CHANGE: The id of the folder to import into
    # A user with System Administration rights.
    username: Admin  # CHANGE: The user
    password: ${OPENTEXT_PASSWORD}  # CHANGE: The password
    # To sign in through Directory Services, as ImpersonateUser needs:
    # otds_url: https://otcs.example/otdsws

rule_sets:
  share-to-opentext:
    routes:
      # Who may read what is restricted on the share. Add a route for each such folder.
      # - name: personnel
      #   when: path = '/Personnel' OR path LIKE '/Personnel/%'
      #   attributes:
      #     path: ReplaceStringRegex(Replace(path, ':', '-'), '%(?=(25)*2F)', '%25')
      #     ACLs: {value: "ACL#Human Resources#See|SeeContents"}

      # To fill a category, run `motion types read content-server`, which lists their names.
      # - name: contracts
      #   when: objecttypename = 'file' AND path LIKE '/Contracts/%'
      #   type: opentext_document
      #   categories: [Contract-44632]
      #   attributes:
      #     path: ReplaceStringRegex(Replace(path, ':', '-'), '%(?=(25)*2F)', '%25')
      #     Customer: GetPathLevel(path, '/', 2)

      - name: everything else
        attributes:
          path: ReplaceStringRegex(Replace(path, ':', '-'), '%(?=(25)*2F)', '%25')

jobs:
  import-share:
    source: share
    target: content-server
    rules: share-to-opentext
    target_options:
      # Each upload is downloaded again, and its checksum compared.
      check_content_integrity: true

    # To give every file the permissions of its new folder.
    # Files may then be open to more people than before.
    # permissions: target

    # To follow moves and deletes too, each night while `motion serve` is running:
    # type: sync
    # schedule: {cron: "0 2 * * *", timezone: Europe/Lisbon}
