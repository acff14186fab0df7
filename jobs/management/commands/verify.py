from jobs import operations
from jobs.management.base import FollowUpCommand


class Command(FollowUpCommand):
    help = "Read the target back against what an execution wrote."
    operation = staticmethod(operations.verify)
