"""One round: a job is run, run again after changes, and undone, each time under faults."""

import json
import shutil
from collections import Counter
from contextlib import suppress
from random import Random

from tests.chaos import faults
from tests.chaos.comparing import Failure, require_same
from tests.chaos.databases import Databases
from tests.chaos.folders import Folders
from tests.chaos.site import lives, until
from tests.chaos.watching import UNREADABLE, Moment, Records, catch

_ACTIVE = ("queued", "running")
# After the last fault, such as `run` again and then `retry`.
_MOST_REMEDIES = 3


class Round:
    """The seed fixes the data, the steps and the faults. Just where a fault lands varies."""

    def __init__(self, site, seed):
        self.site, self.seed, self.random = site, seed, Random(seed)
        pick, engines = self.random.choice, ["sqlite", "postgresql"]
        self.own, self.type = pick(engines), pick(["migration", "sync", "sync"])
        self.queued, self.keys = pick([False, False, True]), pick(["", "", "keep", "new"])
        self.ends = (pick(engines), pick(engines)) if self.keys else ("folder", "folder")
        self.records = Records(site.own_url(self.own))
        self.command = self.workers = None
        # By fault, and by the kind of execution and the phase.
        self.struck, self.missed, self.places = Counter(), Counter(), Counter()
        self.diary = []

    def __str__(self):
        keys = ", new keys" if self.keys == "new" else ""
        where = "on workers" if self.queued else "in the foreground"
        return f"{self.type}, {' to '.join(self.ends)}{keys}, {where}, own {self.own}"

    def play(self):
        try:
            self._set_up()
            # Read before Motion runs, so that damage to the source cannot hide a loss.
            self.expected = self.data.expected()
            empty, first = self.data.exact(), self._run()
            self._change()
            twist = self.random.choice([None, "change", "give up"])
            filled, second = self.data.exact(), self._run(twist)
            self._undo(second, filled)
            if self.random.random() < 0.5:
                self._undo(first, empty)
            else:
                self._run()
        finally:
            self.records.close()
            for command in filter(None, (self.command, self.workers)):
                self._end(command)

    def keep(self, folder):
        shutil.rmtree(folder, ignore_errors=True)
        for each in (self.site.work, self.site.home, self.site.target):
            shutil.copytree(each, folder / each.name, symlinks=True)
        (folder / "diary.txt").write_text("\n".join(self.diary))
        for name, engine in zip(("own", "source", "target"), (self.own, *self.ends), strict=True):
            if engine == "postgresql":
                self.site.postgres.dump(name, folder / f"{name}.sql")

    def at_work(self):
        if not self.queued:
            return self.command.running
        self._keep_workers()
        query = f"SELECT 1 FROM jobs_execution WHERE status IN {_ACTIVE}"
        with suppress(*UNREADABLE):
            return bool(self.records.ask(query))
        return True

    def owns(self, process):
        root = (self.workers or self.command).process
        return lives(process) and (process == root or root in process.parents())

    def messages(self):
        texts = [command.output for command in (self.command, self.workers) if command]
        with suppress(*UNREADABLE):
            query = "SELECT error FROM jobs_execution UNION ALL SELECT error FROM jobs_jobitem"
            texts += [error for (error,) in self.records.ask(query)]
        return "\n".join(texts)

    def _set_up(self):
        site, random = self.site, self.random
        site.renew(self.own)
        if self.keys:
            source = self._database("source", self.ends[0], site.work, None)
            target = self._database("target", self.ends[1], site.target, site.target_disk)
            self.data = Databases(random, source, target, self.keys)
        else:
            self.data = Folders(random, site.work / "source", site.target / "files")
        job = {"type": self.type, "source": "source", "target": "target"}
        job["runners"] = random.choice([1, 2])
        if self.type == "sync":
            job |= {"batch_size": random.choice([20, 30]), "allow_deletes": 1000}
            job["transactional"] = bool(self.keys) and random.random() < 0.25
        project = {"connectors": self.data.connectors(), "jobs": {"job": job}}
        (site.work / "project.yml").write_text(json.dumps(project))
        self._start("apply", "project.yml")
        self._finish()

    def _database(self, name, engine, folder, disk):
        if engine == "sqlite":
            return (f"sqlite:///{folder}/{name}.db",) * 2
        postgres = self.site.postgres
        postgres.renew(name, disk=disk)
        return postgres.url(name), postgres.url(name, self.site.ends_line)

    def _change(self):
        require_same(self.expected, self.data.expected())
        self.data.change(removing=self.type == "sync")
        self.expected = self.data.expected()

    def _run(self, twist=None):
        """Returns its executions. The `twist` follows the first fault that stops it."""
        before = self._latest()[0]
        twisted = self._carry_out("run", "job", twist=twist)
        if twisted == "change":
            self._carry_out("run", "job", calm=True)
        if twisted != "give up":
            require_same(self.expected, self.data.found())
        query = "SELECT id FROM jobs_execution WHERE id > ? ORDER BY id"
        return [id for (id,) in self.records.ask(query, before)]

    def _undo(self, executions, former):
        for execution in reversed(executions):
            self._carry_out("undo", execution)
        require_same(former, self.data.exact())

    def _carry_out(self, *request, twist=None, calm=False):
        """Returns the twist, if it came to that."""
        self.dice = dice = Random(self.random.random())
        drawn = dice.choices(faults.possible(self), k=0 if calm else dice.choice([1, 1, 2]))
        moments = sorted((Moment.draw(dice) for _ in drawn), key=lambda moment: moment.share)
        plan = list(zip(drawn, moments, strict=True))
        before, order, remedies, twisted = self._latest()[0], request, 0, None
        while order:
            if (remedies := remedies + 1) > _MOST_REMEDIES:
                raise Failure(f"The remedies do not complete it: {self.command.output}")
            self._start(*order, *(["--queue"] if self.queued else []))
            if self.queued:
                self._finish()
            while plan and (caught := catch(self, plan[0][1])):
                self._strike(plan.pop(0)[0], *caught, request[0])
                remedies = 0
            until(lambda: not self.at_work(), "the execution to end", 0.02)
            self._finish()
            order = self._remedy(request, before)
            if order and twist and not twisted:
                self.diary.append(f"The twist: {(twisted := twist)}")
                if twist == "give up":
                    break
                self._change()
        self.missed.update(fault.__name__ for fault, _ in plan)
        return twisted

    def _remedy(self, request, before):
        """What docs/concepts.md and docs/undo.md say to do next."""
        id, status = self._latest()
        self.diary.append(f"Execution {id} is {status}.")
        if "there is nothing to undo" in self.command.output:
            return ("abort", id) if status in _ACTIVE else None
        if self.command.arguments[0] == "abort":
            return None
        if id == before:
            raise Failure(f"No execution was made: {self.command.output}")
        if status == "completed":
            return None
        if status in _ACTIVE or request[0] == "undo":
            return request
        return ("retry" if status == "completed_with_errors" else "resume", id)

    def _strike(self, fault, runner, phase, verb):
        self.diary.append(f"{fault.__name__} in {phase}, at process {runner.pid}")
        self.records.close()
        try:
            struck = fault(self, runner)
        finally:
            faults.thaw(runner)
        (self.struck if struck else self.missed)[fault.__name__] += 1
        self.places[f"{'undo' if verb == 'undo' else self.type} {phase}"] += struck

    def _start(self, *arguments):
        self.diary.append(f"$ motion {' '.join(map(str, arguments))}")
        if self.own == "sqlite":
            # So that a command can be the first to open it, and has to recover it.
            self.records.close()
        self.command = self.site.start(self.own, *arguments)

    def _finish(self):
        self.command.wait()
        self._end(self.command)
        if "Traceback" in self.command.output:
            raise Failure(f"A command showed a traceback:\n{self.command.output[-1500:]}")

    def _end(self, command):
        command.kill()
        entry = f"{command.output}[motion {command.arguments[0]}: status {command.status}]"
        if self.diary[-1] != entry:
            self.diary.append(entry)

    def _keep_workers(self):
        """As a service manager would."""
        if self.workers and not self.workers.running:
            self._end(self.workers)
            self.workers = None
        self.workers = self.workers or self.site.start(self.own, "worker", "--workers", 2)

    def _latest(self):
        rows = self.records.ask("SELECT id, status FROM jobs_execution ORDER BY id DESC LIMIT 1")
        return rows[0] if rows else (0, "")
