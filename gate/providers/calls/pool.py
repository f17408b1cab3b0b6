"""Getting a number of replies to a request: batched, paced, retried and within the budget."""

import asyncio
import itertools
import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from gate.concurrency import gather_all
from gate.errors import BudgetSpent, MeasureError, NoAccess, Outage, Rejected
from gate.messages import APP, CHECK, UNKNOWN, CallUsage, Reply, Request, Usage
from gate.providers.apps.settings import AppSettings
from gate.providers.backend import Backend, Completion, Retryable, TooLarge
from gate.providers.calls.batch_size import BatchSize
from gate.providers.calls.conversation import Conversation, Message
from gate.providers.calls.interleave import Interleaver
from gate.providers.calls.prompt_cache import PromptCache
from gate.providers.calls.rate_limit import RateLimiter
from gate.providers.endpoints import LOCAL, batch_limit, find_endpoint, ignored_settings
from gate.providers.http.errors import BatchRefused
from gate.providers.our_choices import ChoiceRefused, RefusedChoices, without

ATTEMPTS = 10
"""The most attempts at one sample while other calls succeed. A timeout counts as three."""

Deliver = Callable[[int, Reply], None]
RejectionHandler = Callable[[Rejected], Awaitable[Reply]]
"""Turns a rejection into a reply that counts against the model, or raises it."""


@dataclass(frozen=True)
class Limits:
    concurrency: int = 8
    """Calls in flight to one provider."""
    max_calls: int | None = None
    timeout: float = 60.0
    """Seconds for one call, from sending it to the last byte."""
    apps: AppSettings = field(default_factory=AppSettings)


@dataclass
class _PendingRequest:
    """A request, and the samples that it still needs."""

    request: Request
    pending: deque[int]
    deliver: Deliver
    on_rejection: RejectionHandler | None
    separate: bool = False
    """Each sample gets a call of its own."""
    faults: Counter[int] = field(default_factory=Counter)
    """By sample index."""
    batch_refused: bool = False
    stopped: bool = False
    turn: Message = field(default_factory=dict)
    """That of the last completion."""


class Pool:
    """Builds each provider's client on first use, so that a run with no calls imports none."""

    def __init__(
        self, env: Mapping[str, str], limits: Limits, notify: Callable[[str], None]
    ) -> None:
        self.limits = limits
        self.usage: defaultdict[tuple[str, str], Usage] = defaultdict(Usage)
        """By provider and model."""
        self.notices: dict[str, None] = {}
        self.ran_out = False
        """Whether the call limit has stopped a call."""
        self._env = env
        self._notify = notify
        self.calls = 0
        self._providers: dict[str, tuple[Backend, RateLimiter]] = {}
        self._batches: dict[tuple[str, str], BatchSize] = {}
        self._interleaver = Interleaver()
        self._check_runs = itertools.count()
        self._conversations: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(limits.concurrency)
        )
        self._refused = RefusedChoices()
        self._cache = PromptCache(patience=limits.timeout / 6)

    def require(self, provider: str) -> None:
        """Check the provider's address, key and settings without making a call."""
        if provider == UNKNOWN:
            raise NoAccess("It cannot be read from that commit.")
        batch_limit(provider, self._env)
        if provider in (APP, CHECK):
            self.limits.apps.require()
        elif provider != LOCAL:
            find_endpoint(provider, self._env)

    async def sample(
        self,
        request: Request,
        indices: Iterable[int],
        deliver: Deliver,
        on_rejection: RejectionHandler | None = None,
        *,
        separate: bool = False,
    ) -> None:
        """Deliver one reply for each index, as soon as it has been paid for.

        The replies of one call share whatever went wrong with it. With `separate`, each gets its
        own call. The local model needs none: it draws every reply of a batch independently.
        """
        self.notices.update(dict.fromkeys(ignored_settings(request)))
        if request.provider == CHECK:  # Each is new to its worker, so none looks remembered.
            request = replace(request, model=f"{request.model} {next(self._check_runs)}")
        elif request.app and separate:
            request = replace(request, fresh=True)
        job = _PendingRequest(request, deque(indices), deliver, on_rejection)
        self._cache.expect(request, len(job.pending))
        if request.takes_several_calls:
            await gather_all([self._converse(job, index) for index in job.pending])
            return
        # In turn, one process of an application can serve every case once before any is repeated.
        if request.app or (separate and request.provider != LOCAL):
            job.separate = True
            await gather_all([self._work_in_turn(job, index) for index in job.pending])
        while job.pending:
            workers = min(math.ceil(len(job.pending) / self._size(job)), self.limits.concurrency)
            await gather_all(self._work(job) for _ in range(workers))

    def reopen(self, provider: str) -> None:
        """After an outage, try the provider again: only one of its models may be down."""
        if provider in self._providers:
            self._providers[provider] = self._providers[provider][0], self._limiter(provider)

    async def close(self) -> None:
        for backend in dict.fromkeys(backend for backend, _ in self._providers.values()):
            await backend.close()
        self._providers.clear()

    async def _converse(self, job: _PendingRequest, index: int) -> None:
        """Few are open at once, so that a call limit or an outage leaves few half done."""

        async def call(request: Request) -> tuple[Reply, Message]:
            got: dict[int, Reply] = {}
            step = _PendingRequest(request, deque([index]), got.__setitem__, None, separate=True)
            self._cache.expect(request, int(bool(conversation.calls)))
            await self._work(step)
            return got[index], step.turn

        request, conversation = job.request, Conversation(job.request, call)
        usage = self.usage[request.provider, request.model]
        await self._interleaver.wait(request, index)
        try:
            async with self._conversations[request.provider]:
                if job.stopped:
                    return
                try:
                    outcome: Reply | Rejected = await conversation.run()
                except Rejected as error:
                    turn = f"Turn {len(conversation.replies) + 1}: " * bool(request.turns)
                    outcome = Rejected(f"{turn}{error}")
            if isinstance(outcome, Reply):
                usage.replies += 1  # One conversation is one sample.
            elif job.on_rejection:
                reply = await job.on_rejection(outcome)
                outcome = replace(reply, earlier=tuple(conversation.replies))
            else:
                raise outcome
            job.deliver(index, outcome)
        except MeasureError:
            job.stopped = True
            raise
        finally:
            usage.replies -= len(conversation.calls)

    async def _work_in_turn(self, job: _PendingRequest, index: int) -> None:
        await self._interleaver.wait(job.request, index)
        await self._work(job)

    async def _work(self, job: _PendingRequest) -> None:
        """Make calls until none is left, or until the batch size turns out to be wrong.

        A retry queues again behind the other requests, so that one bad case cannot hold them up.
        """
        limiter = self._open(job.request.provider)[1]
        planned = self._size(job)
        try:
            while job.pending and not job.stopped and self._size(job) == planned:
                async with limiter.slot():
                    rejected = await self._use_slot(job)
                if rejected and job.on_rejection:
                    index, rejection = rejected
                    job.deliver(index, await job.on_rejection(rejection))
        except MeasureError:
            job.stopped = True
            raise

    async def _use_slot(self, job: _PendingRequest) -> tuple[int, Rejected] | None:
        """Make the next call. If it is rejected, return the sample for `on_rejection`."""
        while job.pending and not job.stopped:
            size = min(self._size(job), len(job.pending))
            indices = [job.pending.popleft() for _ in range(size)]
            try:
                replies = await self._attempt(job, indices)
            except BatchRefused:
                job.batch_refused = True
                job.pending.extendleft(reversed(indices))
                continue
            except TooLarge:
                if size == 1:
                    raise
                self._batch_size(job.request).too_many(size)
                job.pending.extendleft(reversed(indices))
                continue
            except Rejected as rejection:
                if job.on_rejection is None:
                    raise
                job.separate = True  # Or one call that gets through would outweigh many rejected.
                job.pending.extendleft(reversed(indices[1:]))
                return indices[0], rejection
            for index, reply in zip(indices, replies, strict=False):
                job.deliver(index, reply)
            job.pending.extendleft(reversed(indices[len(replies) :]))
            break
        return None

    async def _attempt(self, job: _PendingRequest, indices: list[int]) -> tuple[Reply, ...]:
        """Make one call. After a temporary failure, wait and return no reply."""
        request, count = job.request, len(indices)
        limiter, batch_size = self._open(request.provider)[1], self._batch_size(request)
        started, timed_out = time.monotonic(), False
        try:
            async with self._cache.marked(_seeded(request, indices[0])) as marked:
                started = time.monotonic()
                completion = await self._call(marked, count)
        except (NoAccess, Outage) as error:
            limiter.close(error)
            raise
        except Rejected:
            limiter.rejected()
            raise
        except TimeoutError:
            failure = Retryable(f"no full reply within --timeout, {self.limits.timeout:g} s")
            timed_out = True
        except Retryable as error:
            failure = error
        else:
            replies, job.turn = completion.replies, completion.turn
            limiter.succeeded(request.fingerprint, started)
            batch_size.answered(count, len(replies))
            if job.batch_refused and count == 1:
                batch_size.refused()
            return replies
        if failure.limited:
            limiter.limited(failure, started)
            return ()
        batch_size.failed(count, timed_out=timed_out)
        job.faults[indices[0]] += 3 if timed_out else 1
        attempt = job.faults[indices[0]]
        await limiter.failed(failure, request.fingerprint, started, 1 if timed_out else attempt)
        if attempt >= ATTEMPTS:
            raise limiter.case_outage(failure)
        return ()

    async def _call(self, request: Request, count: int) -> Completion:
        """If the model refuses a parameter that we chose, call again without it."""
        left_out = self._refused.known(request)
        while True:
            try:
                completion = await self._send(without(request, left_out), count)
            except ChoiceRefused as refusal:
                left_out |= refusal.names
            else:
                self.notices.update(dict.fromkeys(self._refused.confirm(request, left_out)))
                return completion

    async def _send(self, request: Request, count: int) -> Completion:
        backend, limiter = self._open(request.provider)
        if request.provider == CHECK:  # It costs nothing, so it counts as no call.
            return await backend.complete(request, count)
        usage = self.usage[request.provider, request.model]
        self._charge(usage, 1)
        started = time.monotonic()
        remote = request.provider not in (LOCAL, APP)  # An application's backend times its calls.
        deadline = limiter.outages.deadline(started) if remote else None
        try:
            async with asyncio.timeout(deadline):
                completion = await backend.complete(request, count)
        except Retryable as failure:
            if failure.limited:
                self._charge(usage, -1)  # A rate-limited call costs nothing.
            raise
        usage.replies += len(completion.replies)
        usage.input_tokens += completion.input_tokens
        usage.cached_tokens += completion.cached_tokens
        usage.cache_write_tokens += completion.cache_write_tokens
        usage.output_tokens += completion.output_tokens
        usage.latencies.append(seconds := time.monotonic() - started)
        if len(completion.replies) > 1:
            return completion
        own = CallUsage(completion.input_tokens, completion.output_tokens, round(seconds, 4))
        return replace(completion, replies=tuple(replace(r, usage=own) for r in completion.replies))

    def _charge(self, usage: Usage, calls: int) -> None:
        most = self.limits.max_calls
        if most is not None and self.calls + calls > most:
            self.ran_out = True
            raise BudgetSpent(f"The budget of {most:,} calls ran out. Raise max-calls.")
        self.calls += calls
        usage.calls += calls

    def _size(self, job: _PendingRequest) -> int:
        single = job.separate or job.batch_refused or not can_batch(job.request)
        return 1 if single else self._batch_size(job.request).size

    def _batch_size(self, request: Request) -> BatchSize:
        key = request.provider, request.model
        if key not in self._batches:
            self._batches[key] = BatchSize(batch_limit(request.provider, self._env))
        return self._batches[key]

    def _open(self, provider: str) -> tuple[Backend, RateLimiter]:
        if provider not in self._providers:
            self._providers[provider] = self._backend(provider), self._limiter(provider)
        return self._providers[provider]

    def _limiter(self, provider: str) -> RateLimiter:
        concurrency = 1 if provider == LOCAL else self.limits.concurrency
        return RateLimiter(provider, concurrency, self.limits.timeout, self._notify)

    def _backend(self, provider: str) -> Backend:
        if provider == LOCAL:
            from gate.providers.local import LocalBackend

            return LocalBackend(self._notify)
        if provider == CHECK:
            return self._open(APP)[0]
        if provider == APP:
            from gate.providers.apps.backend import AppBackend

            limits = self.limits
            return AppBackend(
                limits.apps, self._env, limits.timeout, limits.concurrency, self.notices
            )
        endpoint = find_endpoint(provider, self._env)
        from gate.providers.http.client import CompatibleBackend  # The SDK is slow to import.

        return CompatibleBackend(endpoint, self.limits.concurrency)


def _seeded(request: Request, index: int) -> Request:
    """Above temperature 0, one seed would make every repeat the same sample."""
    if "seed" not in request.params or request.temperature == 0:
        return request
    seed = (int(request.fingerprint, 16) + index) % 2**31
    return replace(request, params={**request.params, "seed": seed})


def can_batch(request: Request) -> bool:
    """Seeded samples each need their own seed, and vLLM refuses a batch at temperature 0."""
    greedy = request.temperature == 0 and request.provider != LOCAL
    has_n = request.kind == "chat" and request.api == "chat" and not request.app
    return has_n and not (greedy or "seed" in request.params or request.takes_several_calls)
