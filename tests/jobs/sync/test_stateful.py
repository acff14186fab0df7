"""Random histories of changes, crashes, syncs and undos. MOTION_TEST_SEEDS=1-200 tries more."""

import os
import random
from contextlib import contextmanager, suppress
from typing import NamedTuple

import pytest

from connectors.adapters.database import DatabaseAdapter
from connectors.adapters.filesystem import FilesystemAdapter
from jobs import operations, resolving
from jobs.models import Execution
from jobs.run import foreground
from jobs.run.leases import Lease
from jobs.undo.operations import obstacle, undo
from tests.jobs.conftest import Crash
from tests.jobs.rulesets import rules
from tests.jobs.sync.worlds import Databases, Folders

first, last = map(int, os.environ.get("MOTION_TEST_SEEDS", "1-1").split("-"))
SEEDS = range(first, last + 1)
STEPS = 14
# A crash comes before each of Motion's own records, and on both sides of each change to the target.
MOMENTS = [(Lease, "holding")] + [
    (adapter, method)
    for adapter in (FilesystemAdapter, DatabaseAdapter)
    for method in ("write", "delete", "commit")
]


@contextmanager
def crashing(moments_before):
    def strike():
        nonlocal moments_before
        if (moments_before := moments_before - 1) == -1:
            raise Crash

    def struck(function):
        def call(self, *arguments):
            strike()
            result = function(self, *arguments)
            if not isinstance(self, Lease):
                strike()
            return result

        return call

    with pytest.MonkeyPatch.context() as patch, suppress(Crash):
        for owner, name in MOMENTS:
            patch.setattr(owner, name, struck(getattr(owner, name)))
        yield


class Done(NamedTuple):
    execution: Execution
    before: dict
    edited: dict


class History:
    def __init__(self, engine, world, seed, **job):
        self.world, self.chance = world, random.Random(seed)
        job |= {"batch_size": self.chance.choice([2, 50]), "allow_deletes": 1000}
        self.job = engine.job(type="sync", **job)
        self.done = []
        # What people have made of target items, by id.
        self.edited = {}
        # What those held before, by which an item is known after a move.
        self.written_over = set()

    def play(self):
        self.change(12)
        for _ in range(STEPS):
            steps = [self.sync] * 3 + [self.crash] * 3 + [self.edit, self.settle] + [self.undo] * 2
            step = self.chance.choice(steps)
            print(step.__name__, self.world.state("source"))
            step()
            if self.chance.random() < 0.8:
                self.change(self.chance.randrange(7))
        self.settle()
        assert self.sync().counts == {}

    def change(self, times):
        for _ in range(times):
            self.world.change_source(self.chance)

    def edit(self):
        if self.job.transactional:
            # One conflict would take back all the rest.
            return
        ids = self.world.editable(self.world.state("target"))
        if Execution.objects.filter(status__in=Execution.ACTIVE):
            # A creation that is edited before it is confirmed rightly passes for a stranger's.
            ids &= self.world.editable(self.done[-1].before)
        if id := ids and self.chance.choice(sorted(ids)):
            self.written_over.add(self.world.state("target")[id])
            self.world.edit_target(id)
            self.edited[id] = self.world.state("target")[id]

    def launch(self):
        before, execution = self.world.state("target"), operations.launch(self.job)
        if not self.done or self.done[-1].execution != execution:
            self.done.append(Done(execution, before, dict(self.edited)))
        return execution

    def crash(self):
        execution = self.launch()
        with crashing(self.chance.randrange(4, 30)):
            foreground.run(execution)

    def sync(self):
        execution = foreground.run(self.launch())
        self.expect(self.world.state("source"), execution)
        return execution

    def settle(self):
        """Give up the edits. One conflict may hide another behind it."""
        for _ in range(4):
            execution = foreground.run(self.launch())
            if "conflict" not in execution.counts:
                break
            resolving.resolve(execution, "source")
        source, target = self.world.state("source"), self.world.state("target")
        # An edit stays, unnoticed, for as long as the source's item does not change.
        self.edited = {id: v for id, v in self.edited.items() if id in source and target[id] == v}
        assert execution.status == "completed", story(execution)
        self.expect(source, execution)

    def undo(self):
        if not self.done:
            return
        execution, before, edited = self.done.pop()
        operations.stop(execution)
        if obstacle(execution):
            assert self.world.state("target") == before | self.edited
            return
        undoing = undo(execution)
        with crashing(self.chance.randrange(40)):
            foreground.run(undoing)
        undoing.refresh_from_db()
        if undoing.status in Execution.ACTIVE:
            undoing = foreground.run(operations.resume(undoing))
        self.edited = edited | self.edited
        gone = before.keys() - self.world.state("target").keys()
        self.expect(before, undoing, {id for id in gone if before[id] in self.written_over})

    def expect(self, wanted, execution, moved_and_edited=()):
        print(story(execution))
        target = self.world.state("target")
        assert {id: target.get(id) for id in self.edited} == self.edited
        apart = self.world.related({*self.edited, *moved_and_edited}, wanted, target)
        # An item that cannot get to its new place stays at its old one.
        while stuck := {
            i for i in target.keys() - apart if target[i] and target[i] in map(wanted.get, apart)
        }:
            apart |= self.world.related(stuck, wanted, target)
        rest = lambda state: {id: state[id] for id in state.keys() - apart}  # noqa: E731
        assert rest(target) == rest(wanted)
        assert execution.status in (Execution.ENDED if self.edited else ["completed"])
        assert sum(execution.counts.values()) == execution.items.count()


def story(execution):
    items = execution.items.values_list("source_id", "removal", "status", "action", "error", "note")
    lines = (" ".join(filter(None, item)) for item in items)
    return "\n  ".join([f"{execution} {execution.status} {execution.error}", *lines])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_folder_follows_its_source_and_its_undos(engine, tmp_path, seed):
    ruled = rules(path="Coalesce(path, name)") if seed % 2 else None
    History(engine, Folders(engine, tmp_path), seed, rules=ruled).play()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_database_follows_its_source_and_its_undos(engine, sqlite, database, seed):
    world = Databases(engine, sqlite, database)
    History(engine, world, seed, transactional=seed % 3 == 0).play()
