from jobs.models.cluster import Cluster
from jobs.models.correction import Correction, Exclusion, Resolution
from jobs.models.execution import Execution, JobItem, SharedContent
from jobs.models.job import Job
from jobs.models.link import (
    AwaitedReference,
    Clue,
    Hold,
    LateClue,
    Link,
    Pair,
    Remnant,
    SideCreation,
)
from jobs.models.proof import Finding, Proof
from jobs.models.rules import MappingList, ObjectType, RuleSet
from jobs.models.schedule import Delivery, ScheduleState
from jobs.models.script import Script
from jobs.models.storage import StorageMark, StoredChunk
from jobs.models.sync import Orphan, SyncState, Token
from jobs.models.task import Phase, Runner, Task
from jobs.models.undo import FormerAddress, FormerLink, Journal, Original, Reversal
from jobs.models.upkeep import Pruning, Restore

__all__ = [
    "AwaitedReference",
    "Clue",
    "Cluster",
    "Correction",
    "Delivery",
    "Exclusion",
    "Execution",
    "Finding",
    "FormerAddress",
    "FormerLink",
    "Hold",
    "Job",
    "JobItem",
    "Journal",
    "LateClue",
    "Link",
    "MappingList",
    "ObjectType",
    "Original",
    "Orphan",
    "Pair",
    "Phase",
    "Proof",
    "Pruning",
    "Remnant",
    "Resolution",
    "Restore",
    "Reversal",
    "RuleSet",
    "Runner",
    "ScheduleState",
    "Script",
    "SharedContent",
    "SideCreation",
    "StorageMark",
    "StoredChunk",
    "SyncState",
    "Task",
    "Token",
]
