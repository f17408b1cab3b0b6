"""Where replies come from: the providers, or a recording. None is paid for twice."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Protocol

from gate.errors import MeasureError, NoAccess, Rejected
from gate.flows.sampling.empty_replies import EmptyReplies, is_empty
from gate.messages import CHECK, Reply, Request
from gate.providers.calls.pool import Pool, RejectionHandler
from gate.providers.saved.reply_file import Key, Replies
from gate.providers.saved.resume import ResumeLog


class Progress(Protocol):
    def advance(self, done: int = 0, *, wanted: int = 0) -> None:
        """Count replies that arrived, and further ones that were asked for."""


class LiveReplies:
    """Replies from the providers, or from what an earlier process saved."""

    def __init__(self, pool: Pool, progress: Progress, resume_log: ResumeLog | None = None) -> None:
        self.pool = pool
        self.replies = resume_log.load() if resume_log else Replies()
        self.used: set[tuple[Key, int]] = set()
        self.unusable: set[tuple[Key, int]] = set()
        self.paid = 0
        self.refusal: str | None = None
        """Why no call may be made, if none may."""
        self._progress = progress
        self._resume_log = resume_log
        self._awaited: dict[tuple[Key, int], asyncio.Event] = {}
        """Replies that have been asked for and have not come."""
        self._empty: defaultdict[tuple[str, str], EmptyReplies] = defaultdict(EmptyReplies)
        """By provider and model."""

    def require(self, providers: Iterable[str], key: Key, indices: Sequence[int]) -> None:
        """Raise now, before anything is paid for, if these replies could not be had or graded."""
        if any(index not in self.replies.of(key) for index in indices):
            if self.refusal:
                raise NoAccess(self.refusal)
            for provider in providers:
                self.pool.require(provider)

    async def get(
        self,
        key: Key,
        request: Request,
        indices: Sequence[int],
        on_rejection: RejectionHandler | None = None,
        *,
        separate: bool = False,
    ) -> list[Reply]:
        replies, empty = self.replies.of(key), self._empty[request.provider, request.model]
        if request.app and request.app.http and not request.app.serve:
            self.discard_for_next_run(key, indices)  # Another deployment may answer by then.

        def deliver(index: int, reply: Reply) -> None:
            replies[index] = reply
            self.used.add((key, index))
            self.paid += 1
            self._progress.advance(1)
            if is_empty(reply):
                empty.in_doubt.append((key, index, reply))
            else:
                self._answered(request, reply)
                self._save(key, index, reply)

        self.used.update((key, index) for index in indices if index in replies)
        while missing := [(key, index) for index in indices if index not in replies]:
            if empty.outage:
                raise empty.outage
            unasked = [sample for sample in missing if sample not in self._awaited]
            if not unasked:
                await self._awaited[missing[0]].wait()
                continue
            settled = asyncio.Event()
            self._awaited.update(dict.fromkeys(unasked, settled))
            self._progress.advance(wanted=len(unasked))
            try:
                await self.pool.sample(
                    request, [i for _, i in unasked], deliver, on_rejection, separate=separate
                )
            finally:
                for sample in unasked:
                    del self._awaited[sample]
                settled.set()
                self._progress.advance(wanted=-sum(i not in replies for _, i in unasked))
        return [replies[index] for index in indices]

    async def rule_out_outage(self, request: Request, other_side: Request | None) -> None:
        """A reply to `request` was empty. Raise if the model now gives nothing else."""
        model = request.provider, request.model
        if other_side and (other_side.provider, other_side.model) != model:
            other_side = None

        async def calls_in_flight() -> None:
            for settled in set(self._awaited.values()):
                await settled.wait()

        async def call(test: Request) -> None:
            with contextlib.suppress(Rejected):
                await self.pool.sample(test, [0], lambda _, reply: self._answered(test, reply))

        try:
            await self._empty[model].rule_out_outage(request, other_side, calls_in_flight, call)
        except MeasureError:
            for key, index, _ in self._empty[model].in_doubt:  # No shard or recording keeps them.
                self.replies.of(key).pop(index, None)
                self.used.discard((key, index))
            raise

    def _answered(self, request: Request, reply: Reply) -> None:
        """Empty replies are saved for a later run only once the model has answered again."""
        if not is_empty(reply) and reply.finish != "rejected":
            for believed in self._empty[request.provider, request.model].answered(request):
                self._save(*believed)

    def _save(self, key: Key, index: int, reply: Reply) -> None:
        if self._resume_log and (key, index) not in self.unusable:
            self._resume_log.add(key, index, reply)

    def discard_for_next_run(self, key: Key, indices: Iterable[int]) -> None:
        """These replies could not be used, so a later command should ask again."""
        self.unusable.update((key, index) for index in indices)

    async def grader_reply(self, key: Key, request: Request, index: int, *older: int) -> Reply:
        """The reply of a judge, an embedding model or a check in code."""
        if request.provider == CHECK:
            return await self._run_check(key, request, index)
        self.require([request.provider], key, [index])
        try:
            return (await self.get(key, request, [index]))[0]
        except Rejected as error:  # Not a rejection of the prompt, on either side of a comparison.
            raise MeasureError(f"The grading model {request.model}: {error}") from None

    async def _run_check(self, key: Key, request: Request, index: int) -> Reply:
        """It is not paid for, so no later run is given its verdict. Only a merge is."""
        verdicts = self.replies.of(key)
        if index not in verdicts:
            await self.pool.sample(request, [index], verdicts.__setitem__)
        return verdicts[index]


class RecordedReplies:
    """Replies from a recording, and no network."""

    def __init__(self, replies: Replies, path: str) -> None:
        self.used: set[tuple[Key, int]] = set()
        self._path = path
        self._exact = replies.by_key
        self._renamed = {key[1]: found for key, found in replies.by_key.items()}

    def count(self, key: Key) -> int:
        return len(self._of(key))

    def require(self, providers: Iterable[str], key: Key, indices: Sequence[int]) -> None:
        recorded = self._of(key)
        if any(index not in recorded for index in indices):
            has = f"only {len(recorded)} replies to" if recorded else "no reply to"
            raise MeasureError(
                f"Not recorded: {self._path} has {has} this request. "
                f"Record it with `prompt-gate run --record {self._path}`."
            )

    async def get(
        self,
        key: Key,
        request: Request,
        indices: Sequence[int],
        on_rejection: RejectionHandler | None = None,
        *,
        separate: bool = False,
    ) -> list[Reply]:
        self.require((), key, indices)
        self.used.update((key, index) for index in indices)
        return [self._of(key)[index] for index in indices]

    async def grader_reply(self, key: Key, request: Request, index: int, *older: int) -> Reply:
        """An earlier release recorded fewer judgements, so there may be only an `older` index."""
        recorded = next((one for one in (index, *older) if one in self._of(key)), index)
        return (await self.get(key, request, [recorded]))[0]

    def discard_for_next_run(self, key: Key, indices: Iterable[int]) -> None:
        """A recording stays as it is."""

    async def rule_out_outage(self, request: Request, other_side: Request | None) -> None:
        """That was done when the recording was made."""

    def _of(self, key: Key) -> dict[int, Reply]:
        return self._exact.get(key) or self._renamed.get(key[1], {})


ReplySource = LiveReplies | RecordedReplies
