"""A cluster's end of the socket to its supervisor."""

import os
import signal
import threading
from contextlib import suppress


class Lifeline:
    """Carries heartbeats. When the supervisor's end closes, as in a crash, the cluster dies."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._hold()
        # Each process watches for itself, since any other may be killed along with the supervisor.
        os.register_at_fork(after_in_child=self._hold)

    def beat(self) -> None:
        with suppress(ConnectionError):
            os.write(self.descriptor, b".")

    def _hold(self) -> None:
        threading.Thread(target=self._die_when_cut, daemon=True).start()

    def _die_when_cut(self) -> None:
        # Signals are for the main thread, where they must break off a blocking call.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        with suppress(ConnectionError):
            os.read(self.descriptor, 1)
        os.kill(os.getpid(), signal.SIGKILL)
