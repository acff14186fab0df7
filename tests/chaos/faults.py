"""Each fault begins while a runner that holds a task is frozen, and says whether it struck."""

import time
from contextlib import suppress

import psutil

from tests.chaos import disks
from tests.chaos.site import lives, until

_NO_ROOM = ("No space left", "disk is full", "disk I/O error", "no room")


def possible(round):
    ends, own = "postgresql" in round.ends, round.own == "postgresql"
    conditions = {
        kill_runner: not round.queued,
        kill_command: not round.queued,
        kill_worker: round.queued,
        kill_supervisor: round.queued,
        kill_sentinel: round.queued,
        # No other process gets past a frozen one's transaction in SQLite.
        freeze_worker: round.queued and own and round.ends[1] != "sqlite",
        restart_postgres: own or ends,
        crash_postgres: own or ends,
        drop_own_connections: own,
        drop_own_commit_reply: own,
        drop_connectors_connections: ends,
        drop_target_commit_reply: round.ends[1] == "postgresql",
        fill_target_disk: round.site.small_disks,
        fill_home_disk: round.site.small_disks,
    }
    return [fault for fault, condition in conditions.items() if condition]


def thaw(runner):
    with suppress(psutil.NoSuchProcess):
        runner.resume()


def kill_runner(round, runner):
    return _kill(runner, runner)


def kill_worker(round, runner):
    return _kill(runner, runner)


def kill_command(round, runner):
    return _kill(round.command.process, runner)


def kill_supervisor(round, runner):
    return _kill(round.workers.process, runner)


def kill_sentinel(round, runner):
    return _kill(runner.parent(), runner)


def _kill(process, runner):
    """What it has started must end by itself."""
    family = [process, *process.children(recursive=True)]
    process.kill()
    thaw(runner)
    try:
        until(lambda: not any(map(lives, family)), "the children of a killed process to end")
    finally:
        for member in filter(lives, family):
            member.kill()
    return True


def freeze_worker(round, runner):
    """It wakes while its successor is at work, or when all is done."""
    ask = round.records.ask
    returns = "SELECT count(*) FROM jobs_storedchunk WHERE data LIKE ?", b"%starts again%"
    before = ask(*returns)
    until(lambda: not ask("SELECT 1 FROM jobs_runner WHERE pid = ?", runner.pid), "a lease to end")
    if round.dice.random() < 0.5:
        until(lambda: not round.at_work(), "the end without a frozen worker", 0.02)
    else:
        time.sleep(round.dice.uniform(0, 0.5))
    thaw(runner)
    until(lambda: ask(*returns) != before, "a frozen worker to come back")
    return True


def restart_postgres(round, runner, crash=False):
    connected = round.site.own_line.in_use or round.site.ends_line.in_use
    round.site.postgres.stop(crash=crash)
    thaw(runner)
    round.site.postgres.start()
    return connected


def crash_postgres(round, runner):
    return restart_postgres(round, runner, crash=True)


def drop_own_connections(round, runner):
    return _drop(round.site.own_line, round, runner)


def drop_connectors_connections(round, runner):
    return _drop(round.site.ends_line, round, runner)


def _drop(line, round, runner):
    connected = line.in_use
    line.hang_up()
    # Again each time, for a connection that was just being made.
    until(lambda: line.hang_up() or not line.in_use, "the line to drop", 0.001)
    thaw(runner)
    time.sleep(round.dice.choice([0, 0.1, 0.3]))
    line.mend()
    return connected


def drop_own_commit_reply(round, runner):
    return _drop_reply(round.site.own_line, round, runner)


def drop_target_commit_reply(round, runner):
    return _drop_reply(round.site.ends_line, round, runner)


def _drop_reply(line, round, runner):
    line.drops_commit = True
    thaw(runner)
    until(lambda: not (line.drops_commit and round.at_work()), "a commit")
    struck, line.drops_commit = not line.drops_commit, False
    return struck


def fill_target_disk(round, runner):
    return _fill(round.site.target_disk, round, runner)


def fill_home_disk(round, runner):
    return _fill(round.site.home_disk, round, runner)


def _fill(disk, round, runner):
    """It has struck only if Motion says that it ran out of room."""

    def complaints(text):
        return sum(map(text.count, _NO_ROOM))

    def workers_complain():
        # They may be unable to record that the execution has stopped.
        return round.queued and complaints(round.workers.output) > by_workers

    before = complaints(round.messages())
    by_workers = round.queued and complaints(round.workers.output)
    with disks.filled(disk, spare=round.dice.choice([0, 0, 4096, 20_000])):
        thaw(runner)
        until(lambda: workers_complain() or not round.at_work(), "the end on a full disk", 0.03)
    return complaints(round.messages()) > before
