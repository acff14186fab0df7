"""What `:last_success` in a clause stands for."""

from datetime import UTC, datetime
from typing import NamedTuple


class LastSuccess(NamedTuple):
    started: datetime
    # How far that run had read the catalog. Time stamps alone would miss a backdated change.
    update_number: int


FIRST_RUN = LastSuccess(datetime.min.replace(tzinfo=UTC), 0)
