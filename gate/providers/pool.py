"""Getting a number of replies to a request: batched, paced, retried and within the budget."""

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from gate.errors import BudgetSpent, MeasureError, NoAccess, Outage, Rejected
from gate.exchange import Reply, Request, Usage
from gate.providers.backend import Backend, Retryable
from gate.providers.batching import Batching
from gate.providers.endpoints import LOCAL, batch_limit, find_endpoint, ignored_settings
from gate.providers.failures import BatchRefused
from gate.providers.lane import Lane
from gate.providers.local import LocalBackend
from gate.tasks import together

ATTEMPTS = 10
"""For one sample, while other calls succeed. A timeout uses up three."""

Deliver = Callable[[int, Reply], None]
Excuse = Callable[[Rejected], Awaitable[Reply]]
"""Turns a rejection into a reply that counts against the model, or raises it."""


@dataclass(frozen=True)
class Limits:
    concurrency: int = 8
    """Calls in flight to one provider."""
    max_calls: int | None = None
    timeout: float = 60.0
    """Seconds for one call, from sending it to the last byte."""


@dataclass
class _Order:
    """The replies still owed for one request."""

    request: Request
    pending: deque[int]
    deliver: Deliver
    excuse: Excuse | None
    faults: Counter[int] = field(default_factory=Counter)
    """By sample index."""
    batch_refused: bool = False
    stopped: bool = False


class Pool:
    """Builds each provider's client on first use, so that a run with no calls imports none."""

    def __init__(
        self, env: Mapping[str, str], limits: Limits, notify: Callable[[str], None]
    ) -> None:
        self.limits = limits
        self.usage: defaultdict[tuple[str, str], Usage] = defaultdict(Usage)
        """By provider and model."""
        self.notices: dict[str, None] = {}
        self._env = env
        self._notify = notify
        self._calls = 0
        self._providers: dict[str, tuple[Backend, Lane]] = {}
        self._batches: dict[tuple[str, str], Batching] = {}

    def require(self, provider: str) -> None:
        """Raise now what the first call to the provider would, as far as that needs no call."""
        batch_limit(provider, self._env)
        if provider != LOCAL:
            find_endpoint(provider, self._env)

    async def sample(
        self,
        request: Request,
        indices: Iterable[int],
        deliver: Deliver,
        excuse: Excuse | None = None,
    ) -> None:
        """Deliver one independent reply for each index, as soon as it has been paid for."""
        self.notices.update(dict.fromkeys(ignored_settings(request)))
        order = _Order(request, deque(indices), deliver, excuse)
        while order.pending:
            workers = min(-(-len(order.pending) // self._size(order)), self.limits.concurrency)
            await together(self._work(order) for _ in range(workers))

    async def close(self) -> None:
        for backend, _ in self._providers.values():
            await backend.close()
        self._providers.clear()

    async def _work(self, order: _Order) -> None:
        """Make calls until none is left, or until the batch size turns out to be wrong.

        A retry queues again behind the other requests, so that one bad case cannot hold them up.
        """
        lane = self._open(order.request.provider)[1]
        planned = self._size(order)
        try:
            while order.pending and not order.stopped and self._size(order) == planned:
                async with lane.slot():
                    rejected = await self._turn(order)
                if rejected and order.excuse:
                    index, rejection = rejected
                    order.deliver(index, await order.excuse(rejection))
        except MeasureError:
            order.stopped = True
            raise

    async def _turn(self, order: _Order) -> tuple[int, Rejected] | None:
        """Use one slot. Returns a sample whose rejection may yet be excused."""
        while order.pending and not order.stopped:
            size = min(self._size(order), len(order.pending))
            indices = [order.pending.popleft() for _ in range(size)]
            try:
                replies = await self._attempt(order, indices)
            except BatchRefused:
                order.batch_refused = True
                order.pending.extendleft(reversed(indices))
                continue
            except Rejected as rejection:
                if order.excuse is None:
                    raise
                order.pending.extendleft(reversed(indices[1:]))
                return indices[0], rejection
            for index, reply in zip(indices, replies, strict=False):
                order.deliver(index, reply)
            order.pending.extendleft(reversed(indices[len(replies) :]))
            break
        return None

    async def _attempt(self, order: _Order, indices: list[int]) -> tuple[Reply, ...]:
        """One call. After a failure that may pass, it waits and returns no reply."""
        request, count = order.request, len(indices)
        lane, batching = self._open(request.provider)[1], self._batching(request)
        started, timed_out = time.monotonic(), False
        try:
            replies = await self._call(_seeded(request, indices[0]), count)
        except (NoAccess, Outage) as error:
            lane.close(error)
            raise
        except Rejected:
            lane.rejected()
            raise
        except TimeoutError:
            failure = Retryable(f"no full reply within --timeout, {self.limits.timeout:g} s")
            timed_out = True
        except Retryable as error:
            failure = error
        else:
            lane.succeeded(request.fingerprint, started)
            batching.answered(count, len(replies))
            if order.batch_refused and count == 1:
                batching.refused()
            return replies
        if failure.limited:
            lane.limited(failure, started)
            return ()
        batching.failed(count, timed_out=timed_out)
        order.faults[indices[0]] += 3 if timed_out else 1
        attempt = order.faults[indices[0]]
        await lane.failed(failure, request.fingerprint, started, 1 if timed_out else attempt)
        if attempt >= ATTEMPTS:
            raise lane.case_outage(failure)
        return ()

    async def _call(self, request: Request, count: int) -> tuple[Reply, ...]:
        backend, lane = self._open(request.provider)
        usage = self.usage[request.provider, request.model]
        self._charge(usage, 1)
        started = time.monotonic()
        deadline = None if request.provider == LOCAL else lane.health.deadline(started)
        try:
            async with asyncio.timeout(deadline):
                completion = await backend.complete(request, count)
        except Retryable as failure:
            self._charge(usage, -failure.limited)  # Turned away at the door, it cost nothing.
            raise
        usage.replies += len(completion.replies)
        usage.input_tokens += completion.input_tokens
        usage.cached_tokens += completion.cached_tokens
        usage.output_tokens += completion.output_tokens
        usage.latencies.append(time.monotonic() - started)
        return completion.replies

    def _charge(self, usage: Usage, calls: int) -> None:
        most = self.limits.max_calls
        if most is not None and self._calls + calls > most:
            raise BudgetSpent(f"The budget of {most:,} calls ran out. Raise max-calls.")
        self._calls += calls
        usage.calls += calls

    def _size(self, order: _Order) -> int:
        # Seeded samples each need their own seed, and vLLM refuses a batch at temperature 0.
        request = order.request
        greedy = request.temperature == 0 and request.provider != LOCAL
        single = greedy or "seed" in request.params or request.kind == "embedding"
        return 1 if single or order.batch_refused else self._batching(request).size

    def _batching(self, request: Request) -> Batching:
        key = request.provider, request.model
        if key not in self._batches:
            self._batches[key] = Batching(batch_limit(request.provider, self._env))
        return self._batches[key]

    def _open(self, provider: str) -> tuple[Backend, Lane]:
        if provider not in self._providers:
            width = 1 if provider == LOCAL else self.limits.concurrency
            lane = Lane(provider, width, self.limits.timeout, self._notify)
            self._providers[provider] = self._backend(provider), lane
        return self._providers[provider]

    def _backend(self, provider: str) -> Backend:
        if provider == LOCAL:
            return LocalBackend(self._notify)
        endpoint = find_endpoint(provider, self._env)
        from gate.providers.compatible import CompatibleBackend  # The SDK is slow to import.

        return CompatibleBackend(endpoint, self.limits.concurrency)


def _seeded(request: Request, index: int) -> Request:
    """Above temperature 0, one seed would make every repeat the same sample."""
    if "seed" not in request.params or request.temperature == 0:
        return request
    seed = (int(request.fingerprint, 16) + index) % 2**31
    return replace(request, params={**request.params, "seed": seed})
