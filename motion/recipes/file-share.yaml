# A file share
#
# Copies a share's folders and files to another place, with their times and permissions. Each later
# run moves only what has changed, and none deletes anything.
#
# Mount both ends on the machine that runs Motion first. Its user must be able to read every file,
# and only root can keep the owners.
#
# Next:
#   motion apply FILE
#   motion plan copy-share            # shows what would happen, and writes nothing
#   motion run copy-share             # repeat it until people stop using the share
#   motion verify --job copy-share    # reads both sides again, and writes a report

connectors:
  share:
    adapter: filesystem
    # The folder to copy, on the machine that runs Motion. It is only read.
    path: /path/to/share  # CHANGE: The share
    read_only: true
    # Patterns as in .gitignore. These are thumbnail caches and the lock files of open documents.
    exclude: [Thumbs.db, .DS_Store, "~$*", ".~lock.*#"]  # CHANGE: Files to leave out

  library:
    adapter: filesystem
    # It is created if it is missing. A different file that is there already is never replaced.
    path: /path/to/library  # CHANGE: The new place

jobs:
  copy-share:
    source: share
    target: library

    # To take only some of the files:
    # roots: objecttypename = 'file' AND lastmodificationtime >= '2020-01-01'

    # Where the new place cannot hold the share's owners and modes, let it give its own.
    # Files may then be open to more people than before.
    # permissions: target

    # To follow moves and deletes too, each night while `motion serve` is running:
    # type: sync
    # schedule: {cron: "0 2 * * *", timezone: Europe/Lisbon}
