"""The program that the supervisor starts: a django-q2 cluster, with the lifeline as its input."""

import multiprocessing
import sys

import django

from motion.serving.lifeline import Lifeline


def main(workers: int) -> None:
    lifeline = Lifeline(sys.stdin.fileno())
    # django-q2 always forks. Locks made for another method would outlast a killed cluster.
    multiprocessing.set_start_method("fork")
    django.setup()

    # Models can be imported only once Django is set up.
    from jobs.run import background
    from motion.serving.sentinel import WatchfulSentinel

    background.schedule_routines()
    background.tick()
    WatchfulSentinel(workers, lifeline).start()


if __name__ == "__main__":
    main(int(sys.argv[1]))
