"""One provider's traffic: how many calls at once, when to wait, and when to give up."""

import asyncio
import contextlib
import random
import time
from collections import deque
from collections.abc import AsyncIterator, Callable

from gate.errors import MeasureError, Outage
from gate.providers.backend import Retryable
from gate.providers.failures import LONGEST_WAIT

LIMITED_SECONDS = 85.0
"""How long nothing but rate limits is put up with. A per-minute allowance comes back sooner."""


class Lane:
    def __init__(
        self, provider: str, width: int, timeout: float | None, notify: Callable[[str], None]
    ) -> None:
        self._provider = provider
        self._width = width
        self._timeout = timeout
        self._notify = notify
        self._window = float(width)
        self._busy = 0
        self._queue: deque[asyncio.Future[None]] = deque()
        self._paused_until = 0.0
        self._paused_at = 0.0
        self._last_success = 0.0
        self._failing_since: float | None = None
        self._faults = 0
        self._pauses = 0
        self._closed = asyncio.Event()
        self._reason: MeasureError | None = None

    @contextlib.asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Wait for a turn, first come first served."""
        turn = asyncio.get_running_loop().create_future()
        self._queue.append(turn)
        self._admit()
        try:
            await turn
            yield
        finally:
            self._busy -= turn.done() and not turn.cancelled()
            self._admit()

    async def ready(self) -> None:
        """Wait out any rate limit. Raises once the provider has been given up on."""
        while self._reason is None and (left := self._paused_until - time.monotonic()) > 0:
            await self._sleep(left)
        if self._reason:
            raise type(self._reason)(str(self._reason))

    @property
    def deadline(self) -> float | None:
        """Seconds for the next call: less once a whole timeout has passed with no success."""
        if self._timeout is None or self._failing_since is None or self._pauses:
            return self._timeout
        left = self._failing_since + self._timeout * 4 / 3 - time.monotonic()
        return self._timeout if left > self._timeout / 2 else max(left, self._timeout / 6)

    def succeeded(self) -> None:
        self._last_success = time.monotonic()
        self._failing_since, self._faults, self._pauses = None, 0, 0
        self._window = min(self._width, self._window + 1 / self._window)

    async def failed(self, failure: Retryable, started: float, attempt: int) -> None:
        """Take note of a failed call, and wait until it is worth making again."""
        if self._failing_since is None:
            self._failing_since = max(started, self._last_success)
        silence = time.monotonic() - self._failing_since
        if failure.limited:
            self._slow_down(failure, started, silence)
            return
        self._faults += 1
        patience = (self._timeout or 60) / 3
        wait = failure.wait or random.uniform(0.5, 1) * patience * min(2**attempt / 80, 0.25)
        if (
            wait > patience * 3
            or (self._faults > 2 and silence > patience)
            or silence > patience * 4
        ):
            self.close(
                Outage(
                    f"{self._provider} is not answering ({failure}). "
                    "Check its status and address, and run again."
                )
            )
        elif self._faults == 5:
            self._notify(f"{self._provider} is failing ({failure}); retrying.")
        await self._sleep(wait)

    def close(self, reason: MeasureError) -> None:
        """Fail every waiting and future call."""
        self._reason = self._reason or reason
        self._closed.set()

    def _slow_down(self, failure: Retryable, started: float, silence: float) -> None:
        now = time.monotonic()
        wait = min(2.0**self._pauses / 2, 15) if failure.wait is None else max(failure.wait, 0.05)
        if started >= self._paused_at:  # Otherwise it was already in flight at the last limit.
            if silence + wait > (LIMITED_SECONDS if self._pauses else LONGEST_WAIT + silence):
                self.close(
                    Outage(
                        f"{self._provider} keeps rate limiting every call ({failure}). "
                        "Run again later, or raise the limit."
                    )
                )
                return
            self._pauses += 1
            self._paused_at = now
            self._window = max(1.0, self._window / 2)
            self._notify(f"Rate limited by {self._provider}; waiting {wait:.1f} s.")
        self._paused_until = max(self._paused_until, now + wait)

    async def _sleep(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._closed.wait(), seconds)

    def _admit(self) -> None:
        while self._queue and self._busy < int(self._window):
            turn = self._queue.popleft()
            if not turn.cancelled():
                self._busy += 1
                turn.set_result(None)
