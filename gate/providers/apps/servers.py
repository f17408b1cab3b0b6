"""Starting one version of a service on a loopback port of its own."""

import asyncio
import contextlib
import re
import socket
import time

from gate.providers.apps.checkout import Place
from gate.providers.apps.processes import AppFailed, Process, Processes

_MOST_FAILED_STARTS = 3
_ports_given: set[int] = set()
"""A port is free until its server listens, so the system may offer it for the other side too."""


class Server:
    def __init__(self, place: Place, processes: Processes, seconds: float) -> None:
        self._place = place
        self._processes = processes
        self._seconds = seconds
        self._lock = asyncio.Lock()
        self._failures: list[AppFailed] = []
        self._address = ""
        self._started: float | None = None
        """When, until it gives a good answer."""
        self.process: Process | None = None

    async def address(self) -> str:
        """Start it, unless it is running. Raises AppFailed."""
        async with self._lock:
            while not (self._address and self.process and not self.process.ended.is_set()):
                if len(self._failures) >= _MOST_FAILED_STARTS:
                    raise AppFailed(self._failures[-1].problem, self._failures[-1].errors)
                await self._start()
            return self._address

    async def waited_for(self, status: int) -> bool:
        """Whether this answer was part of starting, so that the call should be made again."""
        self._started = None if status < 300 else self._started
        if status != 503 or self._started is None:
            return False
        if (spent := time.monotonic() - self._started) >= self._seconds:
            problem = f"still answered HTTP 503 after {self._seconds:g} s, twice --timeout"
            raise AppFailed(problem, self.process.errors if self.process else "")
        await asyncio.sleep(min(0.1 + spent / 4, self._seconds - spent))
        return True

    async def stop(self) -> None:
        self._address = ""
        if self.process:
            self.process.kill()
            await self.process.ended.wait()

    async def _start(self) -> None:
        await self.stop()
        place, port, self._started = self._place, _free_port(), time.monotonic()
        command = [re.sub(r"\$PORT\b|\$\{PORT\}", str(port), word) for word in place.command]
        env = {**place.env, "PORT": str(port), "PYTHONUNBUFFERED": "1"}
        self.process = process = await self._processes.start(command, place.folder, env, None)
        try:
            async with asyncio.timeout(self._seconds):
                while not process.ended.is_set():
                    if address := await _listening(port):
                        self._address, self._failures = address, []
                        return
                    await asyncio.sleep(0.05)
            problem = f"{process.failure.problem} before it listened on the port in PORT"
            self._failures.append(AppFailed(problem, process.errors))
        except TimeoutError:
            await self.stop()
            problem = (
                f"did not listen within {self._seconds:g} s. `serve` must use the port in the "
                "variable PORT, which its arguments can give as $PORT"
            )
            self._failures = [AppFailed(problem, process.errors)] * _MOST_FAILED_STARTS


def _free_port() -> int:
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port: int = listener.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


async def _listening(port: int) -> str | None:
    """No request is sent, since a server need not survive one that it does not expect."""
    for host, name in (("127.0.0.1", "127.0.0.1"), ("::1", "[::1]")):
        with contextlib.suppress(OSError):
            (await asyncio.open_connection(host, port))[1].close()
            return f"http://{name}:{port}"
    return None
