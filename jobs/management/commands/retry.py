from jobs import operations
from jobs.management.base import FollowUpCommand


class Command(FollowUpCommand):
    help = "Repeat an execution's failed and conflicting items."
    operation = staticmethod(operations.retry)
