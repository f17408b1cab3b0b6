"""The samples that a verdict can ask for. Whoever calls the verdict supplies them."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, Protocol

from gate.concurrency import gather_all
from gate.errors import InputError, MeasureError, NoAccess, Outage, Rejected
from gate.messages import Preference, Sample
from gate.suites.types import Case
from gate.verdict.plan import Comparison
from gate.verdict.stats.evidence import fisher_p
from gate.verdict.stats.settings import FAILED_TRIES, FAILING_P

NO_REPLY = "Its replies are empty or refused."
_NEITHER_REPLIES = (
    "Both versions now get only empty replies or refusals, where the baseline has answers, so they "
    "cannot be compared. Check the provider's filters. If this is how it stays, record it on the "
    "default branch with `prompt-gate refresh --all`."
)


class Stage(Enum):
    SCREEN = 0
    CONFIRM = 1
    """The only samples that may prove a loss. Each comes from a call of its own."""
    REMARK = 2
    """Fresh samples for a remark that never blocks, so they may share calls."""


class SampleStream(Protocol):
    """An endless sequence of independent samples, each drawn once, when it is first needed."""

    async def take(self, count: int) -> Sequence[Sample]:
        """The first `count` samples. Raises MeasureError."""

    @property
    def taken(self) -> Sequence[Sample]: ...


class SampleSource(Protocol):
    @property
    def call_limit(self) -> int | None: ...

    @property
    def calls_made(self) -> int: ...

    def stream(self, comparison: Comparison, case: Case, stage: Stage) -> SampleStream:
        """The same sample group, request, grading and stage always give the same samples."""

    async def prefer(
        self, comparison: Comparison, judge: Mapping[str, Any], pair: int, *replies: Sample
    ) -> Preference:
        """One judgement of two replies, in that order. Each number of `pair` gets a fresh one."""


class BaseCannotRun(MeasureError):
    """The base commit's request is refused: a retired model, a provider that is no longer used."""


def is_no_reply(sample: Sample) -> bool:
    """Whether it is wrong for being empty, refused or rejected."""
    reply = sample.reply
    empty = sample.shapes and not (reply.text.strip() or reply.tool_calls)
    return not sample.right and bool(
        empty or "refused" in sample.shapes or reply.finish == "rejected"
    )


class HeadAndControl:
    def __init__(self, source: SampleSource, comparison: Comparison) -> None:
        self._source = source
        self._comparison = comparison
        self.screen = source.stream(comparison, comparison.head, Stage.SCREEN)
        self.fresh = source.stream(comparison, comparison.head, Stage.CONFIRM)
        self.for_remarks = source.stream(comparison, comparison.head, Stage.REMARK)
        self.base_failure: str | None = comparison.no_control or None

    async def base(self, case: Case, stage: Stage, count: int) -> Sequence[Sample]:
        """Samples of the base's side: the comparison's `control` or its `base_case`."""
        if self.base_failure is None:
            stream = self._source.stream(self._comparison, case, stage)
            try:
                samples = await stream.take(count)
                if not await self._has_failed(case, stream):
                    return samples
                self.base_failure = NO_REPLY
            except (Rejected, NoAccess, Outage, InputError) as error:
                shared = case.request.provider == self._comparison.head.request.provider
                if shared and not isinstance(error, Rejected):
                    raise
                self.base_failure = str(error)
        raise BaseCannotRun(self.base_failure)

    async def _has_failed(self, case: Case, control: SampleStream) -> bool:
        """Whether it is empty or refused, unlike its baseline and by more than a stray call."""
        comparison, failures = self._comparison, sum(map(is_no_reply, control.taken))
        if not failures or case.request.fingerprint == comparison.head.request.fingerprint:
            return False
        if case.side_by_side_only:  # One reply a case says too little, so all are judged together.
            return False
        stored, known = comparison.current_baseline, self.stored_failures
        head, tries = self.head_taken, len(control.taken)
        if 2 * known >= stored.samples if stored else all(map(is_no_reply, head)):
            return False  # Nothing says that it ever did better.
        if failures == tries and all(map(is_no_reply, await control.take(FAILED_TRIES))):
            if all(map(is_no_reply, head)) and all(
                map(is_no_reply, await self.screen.take(FAILED_TRIES))
            ):
                raise MeasureError(_NEITHER_REPLIES)
            return True
        if stored is None:
            return False
        others = [
            (sum(map(is_no_reply, head)), len(head)),
            *[(known, stored.samples)] * (known > 0),
        ]
        return all(fisher_p(failures, tries, *other) <= FAILING_P for other in others)

    @property
    def stored_failures(self) -> int:
        """About how many such replies the baseline has. Those are the old version's own."""
        stored = self._comparison.current_baseline
        shapes = stored.shapes if stored else {}
        return max(shapes.get(shape, 0) for shape in ("malformed", "refused", "truncated"))

    async def pairs(self, case: Case, count: int) -> tuple[Sequence[Sample], Sequence[Sample]]:
        """Fresh samples of head and of the base's side, drawn side by side."""
        head, base = await gather_all(
            [self.fresh.take(count), self.base(case, Stage.CONFIRM, count)]
        )
        return head, base

    def require_same_reading(self) -> None:
        """Call it before a baseline alone proves a loss. Baselines hold counts, not replies, so
        one from an earlier release cannot be graded again under today's reading."""
        if self._comparison.baseline and any(sample.disputed for sample in self.head_taken):
            raise MeasureError(
                "The base commit could not be run, and the baseline may have counted replies like "
                "these under an earlier release's reading. Look at them with `prompt-gate run`."
            )

    @property
    def head_taken(self) -> list[Sample]:
        """Head's samples from every stage."""
        return [*self.screen.taken, *self.fresh.taken, *self.for_remarks.taken]

    def base_taken(self, stage: Stage) -> Sequence[Sample]:
        """None of a control that failed."""
        case = self._comparison.control or self._comparison.base_case
        if case is None or self.base_failure:
            return ()
        return self._source.stream(self._comparison, case, stage).taken
