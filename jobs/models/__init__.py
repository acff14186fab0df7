from jobs.models.cluster import Cluster
from jobs.models.correction import Correction, Exclusion
from jobs.models.execution import Execution, JobItem
from jobs.models.job import Job
from jobs.models.link import AwaitedReference, Hold, Link, Pair, SideCreation
from jobs.models.rules import MappingList, ObjectType, RuleSet
from jobs.models.script import Script
from jobs.models.task import Phase, Runner, Task

__all__ = [
    "AwaitedReference",
    "Cluster",
    "Correction",
    "Exclusion",
    "Execution",
    "Hold",
    "Job",
    "JobItem",
    "Link",
    "MappingList",
    "ObjectType",
    "Pair",
    "Phase",
    "RuleSet",
    "Runner",
    "Script",
    "SideCreation",
    "Task",
]
