"""What differs between servers, or no source settles. A client has to cope with every value."""

from dataclasses import dataclass


@dataclass
class Habits:
    # The largest page of children, versions or permissions, whatever limit is asked for.
    page_cap: int = 25
    # Requests that a ticket is good for, if they are limited.
    ticket_uses: int | None = None
    # Content is sent compressed to a client that accepts that.
    gzip: bool = True
    # `a` and `A` are one name.
    folds_case: bool = True
    # Seconds that pass at least between two changes. With 0, several have one modify_date.
    tick: int = 1
    # A node that is moved takes the permissions of its new parent.
    moves_inherit: bool = False
    # Promotion adds a major version with the same content, and leaves the minor one.
    promotion_copies: bool = False
    # The number of a deleted newest version is given out again.
    reuses_version_numbers: bool = False
    # An update of a node sets its external dates, as pyxecm expects. The OpenAPI file omits them.
    updates_external: bool = True
    # Nodes of type 749 can be created.
    emails: bool = True
    large_uploads: bool = True
    # A large upload's key is under `results.data`. The OpenAPI file shows it bare.
    wraps_uploads: bool = True
    # The sizes of file that a large upload takes, and the size of its parts.
    min_upload: int = 1024
    max_upload: int = 2**40
    part_size: int = 1024
