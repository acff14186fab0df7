from jobs.models.execution import Execution, JobItem
from jobs.models.job import Job
from jobs.models.link import AwaitedReference, Hold, Link, Pair, SideCreation
from jobs.models.task import Phase, Runner, Task

__all__ = [
    "AwaitedReference",
    "Execution",
    "Hold",
    "Job",
    "JobItem",
    "Link",
    "Pair",
    "Phase",
    "Runner",
    "SideCreation",
    "Task",
]
