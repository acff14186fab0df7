import uuid

from django.db import models

from jobs.models.execution import Execution


class Phase(models.TextChoices):
    """In the order that they run."""

    SCAN = "scan"
    COMPUTE = "compute"
    CHECKSUM = "checksum"
    TRANSFORM = "transform"
    VALIDATE = "validate"
    DECIDE = "decide"
    CHECK = "check"
    BEGIN = "begin"
    STAGE = "stage"
    WRITE = "write"
    DELETE = "delete"
    CATCH_UP = "catch_up"
    COMPARE = "compare"
    PROCESS = "process"
    FINISH = "finish"
    VERIFY = "verify"


# These have tasks to do only in an execution that pauses after them.
STEPS = (Phase.CHECKSUM, Phase.TRANSFORM, Phase.VALIDATE)
BATCHED: tuple[Phase, ...] = (*STEPS, Phase.DECIDE, Phase.WRITE, Phase.DELETE)
BATCHED += (Phase.COMPARE, Phase.PROCESS, Phase.VERIFY)
# Spelt out, since SQLite does not match a list of parameters with an index's condition.
CHANGES_TARGET = models.Q(phase="write") | models.Q(phase="delete") | models.Q(phase="catch_up")


class TaskQuerySet(models.QuerySet["Task"]):
    def reopen(self) -> None:
        """Have the migration's own tasks done again. Each skips the items that have ended."""
        self.exclude(phase__in=[Phase.SCAN, Phase.COMPUTE, *STEPS]).update(done=False)

    def prepare_pause(self, until: str) -> None:
        self.filter(phase__in=STEPS).update(done=~models.Q(phase=until))


class Runner(models.Model):
    """A process at work on an execution. Its leases end when its heartbeat or its process does."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    execution = models.ForeignKey(Execution, models.CASCADE, related_name="runners")
    machine = models.CharField(max_length=300)
    pid = models.IntegerField()
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Process {self.pid} on {self.host}"

    @property
    def host(self) -> str:
        return self.machine.partition(" ")[0]


class Task(models.Model):
    """A piece of an execution that one runner does: a batch of a phase, or a whole phase."""

    execution = models.ForeignKey(Execution, models.CASCADE, related_name="tasks", db_index=False)
    number = models.IntegerField()
    phase = models.CharField(max_length=12, choices=Phase)
    after = models.IntegerField(help_text="It waits for all tasks up to this number.")
    first = models.BigIntegerField(default=0, help_text="The position of its first job item.")
    end = models.BigIntegerField(default=0, help_text="The position after its last.")
    done = models.BooleanField(default=False)
    runner = models.ForeignKey(Runner, models.SET_NULL, null=True, related_name="tasks")
    fence = models.IntegerField(default=0, help_text="Goes up with each lease.")

    started_at = models.DateTimeField(null=True)
    items = models.IntegerField(default=0, help_text="That it took up, the last time.")
    written = models.IntegerField(default=0)
    bytes = models.BigIntegerField(default=0)

    objects = TaskQuerySet.as_manager()

    class Meta:
        ordering = ["number"]
        indexes = [
            models.Index(fields=["execution", "done", "number"], name="open_tasks"),
            models.Index(fields=["id", "execution"], condition=CHANGES_TARGET, name="batches"),
            models.Index(
                fields=["started_at", "written", "bytes"],
                condition=models.Q(written__gt=0),
                name="throughput",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.phase} {self.number} of execution {self.execution_id}"
