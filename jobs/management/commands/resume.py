from jobs import operations
from jobs.management.base import FollowUpCommand


class Command(FollowUpCommand):
    help = "Continue a computed, planned, aborted or interrupted execution."
    operation = staticmethod(operations.resume)
