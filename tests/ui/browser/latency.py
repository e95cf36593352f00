"""A slow network between the browser and the server: a proxy on loopback that delays the WebSocket."""

import asyncio
import contextlib
import threading
import time
from urllib.parse import urlsplit

LONGEST_PING = 20  # bytes


class SlowProxy(contextlib.AbstractContextManager):
    """Adds `latency` seconds to each round trip. The browser's own throttling leaves WebSockets alone."""

    def __init__(self, upstream, latency):
        self.upstream, self.latency = urlsplit(upstream).port, latency
        self.in_flight, self.is_answered, self.last_traffic = 0, False, 0.0

    def __enter__(self):
        started = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(started)), daemon=True)
        self._thread.start()
        assert started.wait(30)
        return self

    def __exit__(self, *error):
        self._stop()
        self._thread.join(30)

    def is_quiet(self):
        """Whether the server has spoken last, and all of it has arrived."""
        return self.is_answered and not self.in_flight and time.monotonic() > self.last_traffic + 0.05

    async def _serve(self, started):
        server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()
        self.address = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        self._stop = lambda: loop.call_soon_threadsafe(stopped.set)
        started.set()
        await stopped.wait()
        server.close()

    async def _connect(self, from_browser, to_browser):
        with contextlib.suppress(OSError, asyncio.CancelledError):
            request = await from_browser.read(2**16)
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self.upstream)
            to_server.write(request)
            is_socket = b"/_stcore/stream" in request
            await asyncio.gather(
                self._relay(from_browser, to_server, is_socket, is_answer=False),
                self._relay(from_server, to_browser, is_socket, is_answer=True),
            )
        to_browser.close()

    async def _relay(self, reader, writer, is_socket, is_answer):
        def deliver(data):
            self.in_flight, self.last_traffic = self.in_flight - 1, time.monotonic()
            if not writer.is_closing():
                writer.write(data)

        try:
            while data := await reader.read(2**16):
                if not is_socket:
                    writer.write(data)
                    continue
                self.in_flight += 1
                if len(data) > LONGEST_PING:
                    self.is_answered = is_answer
                asyncio.get_running_loop().call_later(self.latency / 2, deliver, data)
        finally:
            writer.close()
