from jobs.models.cluster import Cluster
from jobs.models.correction import Correction
from jobs.models.execution import Execution, JobItem
from jobs.models.job import Job
from jobs.models.link import AwaitedReference, Hold, Link, Pair, SideCreation
from jobs.models.task import Phase, Runner, Task

__all__ = [
    "AwaitedReference",
    "Cluster",
    "Correction",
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
