from jobs.models import proof, schedule, undo  # noqa: F401
from jobs.models.cluster import Cluster
from jobs.models.correction import Correction, Exclusion, Resolution
from jobs.models.execution import Execution, JobItem
from jobs.models.job import Job
from jobs.models.link import AwaitedReference, Hold, Link, Pair, Remnant, SideCreation
from jobs.models.rules import MappingList, ObjectType, RuleSet
from jobs.models.script import Script
from jobs.models.sync import Orphan, SyncState, Token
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
    "Orphan",
    "Pair",
    "Phase",
    "Remnant",
    "Resolution",
    "RuleSet",
    "Runner",
    "Script",
    "SideCreation",
    "SyncState",
    "Task",
    "Token",
]
