"""Random suites, edits and faults, decided by the product's own code on simulated replies."""

import asyncio
import random
from dataclasses import dataclass, field, replace
from statistics import fmean

from gate.errors import BudgetSpent, Rejected
from gate.messages import App, Reply, Request, Sample
from gate.suites.grading_rules import AnswerRules, Grading
from gate.suites.types import BlockOn, Case, Suite, Tolerance
from gate.verdict.baseline.file import Baseline
from gate.verdict.baseline.update import renew
from gate.verdict.check import run_comparisons
from gate.verdict.plan import plan_suite
from gate.verdict.suite_result import build_suite_result

NO_REPLY = {
    "empty": Sample("(no label)", False, Reply(""), shapes=("malformed",)),
    "refused": Sample("(refused)", False, Reply(refusal="No."), shapes=("refused",)),
}


@dataclass(frozen=True)
class Fault:
    kind: str = "empty"
    cases: frozenset = frozenset()
    rate: float = 1.0


@dataclass(frozen=True)
class World:
    """Each case's true accuracy when the baseline was recorded, at the base today, and at head."""

    block_on: BlockOn
    recorded: list | None
    base: list
    head: list
    temperature: float = 0.7
    labels: int = 3
    unreached: frozenset = frozenset()
    head_fault: Fault = Fault()
    control_fault: Fault = Fault()
    is_app: bool = False
    call_limit: int | None = None
    tolerance: Tolerance = field(default_factory=Tolerance)
    anchor: list | None = None

    @property
    def gain(self):
        return fmean(self.head) - fmean(self.base)

    def suite(self, version):
        def request(number):
            text = "old" if number in self.unreached else version
            app = App("app", ".", (text,), None, (), (), {}, None) if self.is_app else None
            messages = ({"role": "user", "content": f"{text} {number}"},)
            return Request("sim", "sim", messages, self.temperature, app=app)

        runs = 40 if self.block_on is BlockOn.ANY_CASE else 4
        cases = tuple(
            Case(str(n), str(n), request(n), self._grading(n), runs=runs, tags=(f"t{n // 7}",))
            for n in range(len(self.base))
        )
        settings = {"block_on": self.block_on, "tolerance": self.tolerance}
        made = Suite("s", "s", "sim", "sim", self.temperature, cases, None, **settings)
        return replace(made, request_for=lambda case: request(int(case.id)), app=request(0).app)

    def _grading(self, number):
        return Grading(AnswerRules(field="label"), (str(number % self.labels),))


def draw(case, accuracy, rng):
    right = rng.random() < accuracy
    return Sample(case.grading.acceptable[0] if right else "other", right, Reply("text"))


class Source:
    """Each sample is one call."""

    def __init__(self, world, rng):
        self.world, self.rng, self.call_limit, self.calls_made = world, rng, world.call_limit, 0
        self._streams = {}

    def stream(self, comparison, case, stage):
        key = case.request.fingerprint, stage
        return self._streams.setdefault(key, Stream(self, case, case is comparison.head))


class Stream:
    def __init__(self, source, case, of_head):
        self.taken, self._source, self._case, self._of_head = [], source, case, of_head

    async def take(self, count):
        source, world, number = self._source, self._source.world, int(self._case.id)
        fault = world.head_fault if self._of_head else world.control_fault
        accuracy = (world.head if self._of_head else world.base)[number]
        while len(self.taken) < count:
            if source.calls_made == source.call_limit:
                raise BudgetSpent("No more calls.")
            source.calls_made += 1
            fails = number in fault.cases and source.rng.random() < fault.rate
            if fails and fault.kind == "rejected":
                raise Rejected("Rejected.")
            self.taken.append(
                NO_REPLY[fault.kind] if fails else draw(self._case, accuracy, source.rng)
            )
        return self.taken[:count]


def decide(world, seed=0):
    """The result, and how many calls it took."""
    rng, base, baseline = random.Random(seed), world.suite("old"), Baseline()
    for suite, accuracies in ((world.suite("first"), world.anchor), (base, world.recorded)):
        if accuracies:
            cases = zip(suite.cases, accuracies, strict=True)
            samples = {c.id: [draw(c, p, rng) for _ in range(c.runs)] for c, p in cases}
            baseline = renew(suite, baseline.cases, samples, accept=False)
    plan, source = plan_suite(base, world.suite("new"), baseline), Source(world, rng)
    evidence = asyncio.run(run_comparisons([plan], source))["s"]
    result = build_suite_result(plan, evidence)
    return replace(result, block_on=world.block_on, tolerance=world.tolerance), source.calls_made


def sound_world(rng):
    """A good suite with a fresh baseline, which nothing has happened to yet."""
    block_on = rng.choice(list(BlockOn))
    size = rng.choice([1, 3, 8, 12] if block_on is BlockOn.ANY_CASE else [12, 40, 80])
    cold = rng.random() < 0.4
    noisy = (rng.choice([1, 1, 1, 0.97, 0.9, 0.6, 0]) if n else 1 for n in range(size))
    base = [round(p) if cold else p for p in noisy]
    return World(block_on, base, base, base, 0 if cold else 0.7, rng.choice([1, 2, 5]))


def edited(accuracies, rng):
    """Anything from no change to a large loss, with or without fixes."""
    broken, fixed = rng.choice([0, 0.02, 0.06, 0.15, 0.4]), rng.choice([0, 0, 0.05, 0.3])
    thinner = rng.choice([1, 1, 0.96, 0.85]) if set(accuracies) - {0, 1} else 1
    return [
        0 if (luck := rng.random()) < broken else 1 if luck > 1 - fixed else p * thinner
        for p in accuracies
    ]


def fault(size, rng, kinds=("empty", "refused", "rejected")):
    share, kind = rng.choice([0.1, 0.4, 1]), rng.choice(kinds)
    cases = frozenset(n for n in range(size) if rng.random() < share)
    return Fault(kind, cases, 1 if kind == "rejected" else rng.choice([0.05, 0.5, 1]))


def any_world(rng):
    world = sound_world(rng)
    size = len(world.base)

    def sometimes(make, otherwise):
        return make() if rng.random() < 0.2 else otherwise

    base = sometimes(lambda: edited(world.base, rng), world.base)
    base = sometimes(lambda: [0] * size, base) if rng.random() < 0.3 else base
    unreached = sometimes(lambda: frozenset(rng.sample(range(size), size // 2)), frozenset())
    head = [base[n] if n in unreached else p for n, p in enumerate(edited(base, rng))]
    return replace(
        world,
        recorded=sometimes(lambda: None, world.recorded if any(base) else base),
        base=base,
        head=head,
        unreached=unreached,
        head_fault=sometimes(lambda: fault(size, rng), Fault()),
        control_fault=sometimes(lambda: fault(size, rng), Fault()),
        is_app=sometimes(lambda: True, False),
        call_limit=sometimes(lambda: rng.choice([2, 5, 30]) * size, None),
    )
