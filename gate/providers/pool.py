"""Getting a number of replies to a request: batched, paced, retried and within the budget."""

import asyncio
import itertools
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from gate.errors import BudgetSpent, MeasureError, NoAccess, Outage, Rejected
from gate.exchange import Reply, Request, Usage
from gate.providers.backend import Backend, Retryable
from gate.providers.endpoints import LOCAL, batch_limit, find_endpoint, ignored_params
from gate.providers.failures import BatchRefused
from gate.providers.lane import Lane
from gate.providers.local import LocalBackend
from gate.tasks import together

ATTEMPTS = 10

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
        self._batches: dict[tuple[str, str], int] = {}

    def require(self, provider: str) -> None:
        """Raise now what the first call to the provider would, as far as that needs no call."""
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
        for name in ignored_params(request.provider, request.params):
            self.notices[f"{request.provider} is known to ignore the parameter {name}."] = None
        pending = deque(indices)
        while pending:
            workers = min(-(-len(pending) // self._batch(request)), self.limits.concurrency)
            await together(self._work(request, pending, deliver, excuse) for _ in range(workers))

    async def close(self) -> None:
        for backend, _ in self._providers.values():
            await backend.close()
        self._providers.clear()

    async def _work(
        self, request: Request, pending: deque[int], deliver: Deliver, excuse: Excuse | None
    ) -> None:
        """Make calls until none is left, or until the batch size turns out to be wrong."""
        lane = self._open(request.provider)[1]
        planned = self._batch(request)
        try:
            while pending and self._batch(request) == planned:
                async with lane.slot():
                    size = min(self._batch(request), len(pending))
                    indices = [pending.popleft() for _ in range(size)]
                    outcome = await self._ask(request, indices) if indices else ()
                if isinstance(outcome, Rejected):
                    if excuse is None:
                        raise outcome
                    outcome = (await excuse(outcome),)
                for index, reply in zip(indices, outcome, strict=False):
                    deliver(index, reply)
                pending.extend(indices[len(outcome) :])
        except MeasureError:
            pending.clear()
            raise

    async def _ask(self, request: Request, indices: list[int]) -> tuple[Reply, ...] | Rejected:
        sent = _seeded(request, indices[0])
        try:
            try:
                replies = await self._call(sent, len(indices))
            except BatchRefused:
                replies = await self._call(sent, 1)
        except Rejected as rejection:
            return rejection
        if len(replies) < len(indices):
            self._batches[request.provider, request.model] = len(replies)
        return replies

    async def _call(self, request: Request, count: int) -> tuple[Reply, ...]:
        backend, lane = self._open(request.provider)
        usage = self.usage[request.provider, request.model]
        faults = itertools.count(1)
        while True:
            await lane.ready()
            self._charge(usage, 1)
            started = time.monotonic()
            try:
                async with asyncio.timeout(deadline := lane.deadline):
                    completion = await backend.complete(request, count)
                break
            except (NoAccess, Outage) as error:
                lane.close(error)
                raise
            except TimeoutError:
                failure = Retryable(f"no full reply in {deadline:.0f} s; see --timeout")
            except Retryable as error:
                failure = error
            attempt = 0 if failure.limited else next(faults)
            self._charge(usage, -failure.limited)  # Turned away at the door, it cost nothing.
            if attempt == ATTEMPTS:
                raise Outage(
                    f"{request.provider} failed {ATTEMPTS} times on this case ({failure})."
                )
            count = (
                1 if attempt > 3 else count
            )  # Some servers fail on a batch instead of saying no.
            await lane.failed(failure, started, attempt)
        lane.succeeded()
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

    def _batch(self, request: Request) -> int:
        # Seeded samples each need their own seed, and vLLM refuses a batch at temperature 0.
        greedy = request.temperature == 0 and request.provider != LOCAL
        if greedy or "seed" in request.params or request.kind == "embedding":
            return 1
        key = request.provider, request.model
        if key not in self._batches:
            self._batches[key] = batch_limit(request.provider, self._env)
        return self._batches[key]

    def _open(self, provider: str) -> tuple[Backend, Lane]:
        if provider not in self._providers:
            if provider == LOCAL:
                lane = Lane(provider, 1, None, self._notify)
                self._providers[provider] = LocalBackend(self._notify), lane
            else:
                endpoint = find_endpoint(provider, self._env)
                from gate.providers.compatible import (
                    CompatibleBackend,
                )  # The SDK is slow to import.

                lane = Lane(provider, self.limits.concurrency, self.limits.timeout, self._notify)
                self._providers[provider] = CompatibleBackend(endpoint), lane
        return self._providers[provider]


def _seeded(request: Request, index: int) -> Request:
    """Above temperature 0, one seed would make every repeat the same sample."""
    if "seed" not in request.params or request.temperature == 0:
        return request
    seed = (int(request.fingerprint, 16) + index) % 2**31
    return replace(request, params={**request.params, "seed": seed})
