"""One comparison's samples, and the earlier counts that they are compared with."""

from collections.abc import Iterator, Sequence

from gate.errors import MeasureError
from gate.messages import Sample
from gate.verdict.plan import Comparison
from gate.verdict.results.facts import BaseDidNotRun, ModelChanged, Remark
from gate.verdict.sampling import BaseCannotRun, HeadAndControl, SampleSource, Stage
from gate.verdict.tally import Tally


class CaseSamples:
    """What both policies keep for each comparison while they work on it."""

    def __init__(self, comparison: Comparison, source: SampleSource) -> None:
        self.comparison = comparison
        self.case = comparison.head
        self.sides = HeadAndControl(source, comparison)
        self.stopped: MeasureError | None = None
        self.model_change: ModelChanged | None = None
        self.baseline_too_low = False

    @property
    def stored(self) -> Tally | None:
        """The baseline's counts, where they can be held against head."""
        comparison = self.comparison
        # A doubt about it matters only where there is a control to use instead.
        doubted = self.model_change or self.baseline_too_low
        trusted = comparison.baseline_is_current and not (doubted and comparison.control)
        usable = trusted or comparison.base_case is None or self.sides.base_failure
        return comparison.baseline.tally if comparison.baseline and usable else None

    @property
    def compares(self) -> bool:
        """Whether a drop can block: the prompt differs, and there is something to compare with."""
        comparison = self.comparison
        if not self.case.rule.compared or comparison.floors_only or comparison.is_unedited:
            return False
        return comparison.control is not None or (
            comparison.base_case is None and bool(comparison.baseline)
        )

    async def reference(self, size: int) -> Tally | None:
        """The baseline or, standing in for it, as many samples of the control."""
        if self.stored is None and self.comparison.control:
            try:
                return Tally.of(await self.sides.base(self.comparison.control, Stage.SCREEN, size))
            except BaseCannotRun:
                pass
        return self.stored

    def note_model(self, samples: Sequence[Sample]) -> None:
        stored, before = self.comparison.baseline, self.comparison.base_case
        models = {sample.reply.model for sample in samples if sample.reply.model}
        same_model = before is not None and before.request.model == self.case.request.model
        if same_model and stored and stored.model and models and stored.model not in models:
            self.model_change = ModelChanged(stored.model, min(models))


def about_the_base(cases: Sequence[CaseSamples]) -> Iterator[Remark]:
    if failure := next(filter(None, (case.sides.base_failure for case in cases)), None):
        yield BaseDidNotRun(failure, any(case.stored for case in cases))
    if changed := next(filter(None, (case.model_change for case in cases)), None):
        yield changed
