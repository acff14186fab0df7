"""A TCP relay in front of one test server on loopback, which is as slow or as cut off as told."""

import asyncio
import threading
from contextlib import suppress


class Relay:
    """Each reply arrives `latency` seconds late."""

    def __init__(self, port, latency=0.0):
        self._far_port, self._latency = port, latency
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._flowing, self._refusing, self._ends = asyncio.Event(), False, set()
        self._flowing.set()

    def __enter__(self):
        self._thread.start()
        self._server = self._await(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    def __exit__(self, *error):
        self._await(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self):
        """Let nothing pass and tell nobody, as a pulled cable does."""
        self._loop.call_soon_threadsafe(self._flowing.clear)

    def hang_up(self):
        """End all connections, and each new one, as a server that restarts does."""
        self._refusing = True
        self._loop.call_soon_threadsafe(self._abort)

    def mend(self):
        self._refusing = False
        self._loop.call_soon_threadsafe(self._flowing.set)

    def _await(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def _abort(self):
        for end in self._ends:
            end.transport.abort()

    async def _stop(self):
        self._server.close()
        self._refusing = True
        self._flowing.set()
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            self._abort()
            await asyncio.wait(tasks, timeout=0.1)

    async def _serve(self, reader, writer):
        ends = {writer}
        with suppress(OSError):
            if not self._refusing:
                far_reader, far = await asyncio.open_connection("127.0.0.1", self._far_port)
                ends.add(far)
                self._ends |= ends
                await asyncio.gather(
                    self._pass(reader, far, 0), self._pass(far_reader, writer, self._latency)
                )
        self._ends -= ends
        for end in ends:
            end.close()

    async def _pass(self, reader, writer, delay):
        def deliver(data):
            if not writer.is_closing():
                writer.write(data)

        with suppress(OSError):
            while data := await reader.read(65536):
                await self._flowing.wait()
                if delay:
                    self._loop.call_later(delay, deliver, data)
                else:
                    deliver(data)
        await self._flowing.wait()
        await asyncio.sleep(delay)
        writer.close()
