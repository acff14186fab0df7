"""Run migrations, syncs and undos under faults, and compare the target with the source."""

import argparse
import os
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from tests.chaos import disks
from tests.chaos.comparing import Failure
from tests.chaos.rounds import Round
from tests.chaos.site import Site

_MOST_PLAYS = 3


def main():
    parser = argparse.ArgumentParser(prog="make chaos", description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, help="only these rounds")
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--keep", type=Path, help="the folder for the files of failed rounds")
    parser.add_argument("--own-mounts", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.own_mounts:
        if prefix := disks.with_own_mounts():
            os.execvp(prefix[0], [*prefix, *sys.orig_argv, "--own-mounts"])
        print("No disk will be filled: this system allows no mount namespace.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    seeds = options.seeds or range(options.first, options.first + options.rounds)
    rounds, failed = [], []
    with (
        tempfile.TemporaryDirectory(prefix="motion-chaos-", dir="/dev/shm") as folder,
        Site(Path(folder), small_disks=options.own_mounts) as site,
    ):
        site.open()
        try:
            for seed in seeds:
                round, passed = _play(site, seed, options.keep)
                if not passed:
                    failed.append(seed)
                rounds.append(round)
        finally:
            _sum_up(rounds, failed)
    return bool(failed)


def _play(site, seed, keep):
    """A round that all its faults have missed proves nothing, so it is played again."""
    started = time.monotonic()
    try:
        for _ in range(_MOST_PLAYS):
            round = Round(site, seed)
            round.play()
            if round.struck:
                break
        else:
            raise Failure(f"No fault struck in {_MOST_PLAYS} plays.")
    except Exception as error:
        kept = Path(tempfile.mkdtemp(prefix=f"motion-chaos-{round.seed}-", dir=keep))
        round.keep(kept)
        cause = error if isinstance(error, Failure) else traceback.format_exc()
        print(f"Seed {round.seed} FAILED: {round}\n{cause}\nIts files are in {kept}", flush=True)
        return round, False
    figures = f"{round.struck.total()} faults, {time.monotonic() - started:.1f} s"
    print(f"Seed {round.seed} passed: {round} ({figures})", flush=True)
    return round, True


def _sum_up(rounds, failed):
    struck, missed, places = (
        sum((getattr(round, name) for round in rounds), Counter())
        for name in ("struck", "missed", "places")
    )
    print(f"\n{'Fault':30}{'Struck':>7}{'Missed':>7}")
    for name in sorted(struck | missed):
        print(f"{name.replace('_', ' '):30}{struck[name]:7}{missed[name]:7}")
    print(f"\n{'During':30}{'Struck':>7}")
    for name in sorted(places):
        print(f"{name:30}{places[name]:7}")
    print(f"\n{len(rounds) - len(failed)} of {len(rounds)} rounds passed.")
    if failed:
        print(f'To repeat the others: make chaos ARGS="{" ".join(map(str, failed))}"')


if __name__ == "__main__":
    sys.exit(main())
