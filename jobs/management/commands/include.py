from jobs.management.commands import exclude
from jobs.workbench import choosing, excluding


class Command(exclude.Command):
    help = "Take excluded items in again, by id or by value."
    verb = "included"
    by_id = staticmethod(choosing.include_all)
    by_value = staticmethod(excluding.include_values)
