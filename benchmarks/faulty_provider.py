"""A simulated provider with faults, under the product's own pool, saved replies and grading."""

import asyncio
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from gate.errors import Rejected
from gate.flows.check import gather_evidence
from gate.flows.sampling.replies import LiveReplies
from gate.flows.sampling.samples import GradedSamples
from gate.messages import Reply, Request
from gate.providers.backend import Completion
from gate.providers.calls.pool import Limits, Pool
from gate.suites.classes import NET_LOSS_RUNS
from gate.suites.grading_rules import AnswerRules, Grading
from gate.suites.types import BlockOn, Case, CaseClass, Floors, Suite
from gate.verdict.baseline.update import renew
from gate.verdict.plan import plan_suite
from gate.verdict.results.check import CheckResult
from gate.verdict.suite_result import build_suite_result

RIGHT, WRONG = "alpha", "beta"
_ENV = {"SIMULATED_BASE_URL": "http://127.0.0.1", "SIMULATED_API_KEY": "none"}
"""The pool checks that these are set. Nothing is sent."""


@dataclass(frozen=True)
class Call:
    number: int
    request: Request
    replies: tuple[Reply, ...]
    """What a healthy provider would send."""
    rng: random.Random
    cache: dict


Fault = Callable[[Call], Sequence[Reply]]


def healthy(call: Call) -> Sequence[Reply]:
    return call.replies


def rejects(share: float, prompt: str | None = None) -> Fault:
    def fault(call: Call) -> Sequence[Reply]:
        if call.rng.random() < share and prompt in (None, call.request.messages[0]["content"]):
            raise Rejected("HTTP 404.")
        return call.replies

    return fault


def spoils(when: Callable[[Call], bool], text: str = WRONG) -> Fault:
    """Every reply of these calls is `text`."""
    return lambda call: [Reply(text)] * len(call.replies) if when(call) else call.replies


def of_control(reply: Reply | None, when: Callable[[Call], bool]) -> Fault:
    """These calls with the old prompt get `reply`. With None, they are rejected."""

    def fault(call: Call) -> Sequence[Reply]:
        if call.request.messages[0]["content"] != "base" or not when(call):
            return call.replies
        if reply is None:
            raise Rejected("HTTP 400.")
        return [reply] * len(call.replies)

    return fault


def caches(call: Call) -> Sequence[Reply]:
    key = call.request.fingerprint, len(call.replies)
    if key in call.cache:
        return [replace(reply, cached=True) for reply in call.cache[key]]
    return call.cache.setdefault(key, call.replies)


@dataclass(frozen=True)
class Situation:
    """Each case's accuracy under the two prompts, and what the provider does during the check."""

    base: Sequence[float]
    head: Sequence[float] | None
    """None for `check --all` with nothing edited."""
    fault: Fault = healthy
    recorded: Sequence[float] | None = None
    """When the baseline was taken, if that was different."""
    case_class: CaseClass = CaseClass.QUALITY
    never: tuple[str, ...] = ()
    block_on: BlockOn = BlockOn.ANY_CASE


@dataclass
class _Backend:
    accuracies: dict[str, Sequence[float] | None]
    fault: Fault
    rng: random.Random
    calls: int = 0
    cache: dict = field(default_factory=dict)

    async def complete(self, request: Request, count: int) -> Completion:
        prompt, case = (message["content"] for message in request.messages)
        accuracy = self.accuracies[prompt][int(case)]
        replies = tuple(
            Reply(RIGHT if self.rng.random() < accuracy else WRONG) for _ in range(count)
        )
        self.calls += 1
        call = Call(self.calls, request, replies, self.rng, self.cache)
        await asyncio.sleep(0)
        return Completion(tuple(self.fault(call)))


class _SimulatedPool(Pool):
    def __init__(self, backend: _Backend) -> None:
        super().__init__(_ENV, Limits(), print)
        self._simulated = backend

    def _backend(self, provider: str) -> _Backend:
        return self._simulated


class _NoProgress:
    def advance(self, done: int = 0, *, wanted: int = 0) -> None:
        pass


async def check(situation: Situation, rng: random.Random) -> tuple[CheckResult, int]:
    """One check against a fresh baseline, and the calls that it made."""
    base = _suite("base", situation)
    head = _suite("head", situation) if situation.head else base
    earlier = _Backend({"base": situation.recorded or situation.base}, healthy, rng)
    replies = LiveReplies(_SimulatedPool(earlier), _NoProgress())
    samples = {c.id: await GradedSamples(replies, c.id, c).take(c.runs) for c in base.cases}
    plan = plan_suite(base, head, renew(base, {}, samples, accept=False), everything=True)
    now = _Backend({"base": situation.base, "head": situation.head}, situation.fault, rng)
    evidence = await gather_evidence([plan], None, LiveReplies(_SimulatedPool(now), _NoProgress()))
    return CheckResult((build_suite_result(plan, evidence[plan.name]),)), now.calls


def _suite(prompt: str, situation: Situation) -> Suite:
    rule = situation.case_class.rule
    temperature = 0 if rule.deterministic else 0.7

    def request(text: str) -> Request:
        messages = {"role": "system", "content": prompt}, {"role": "user", "content": text}
        return Request("simulated", "simulated", messages, temperature)

    grading = Grading(AnswerRules(labels=(RIGHT, WRONG)), (RIGHT,))
    runs = NET_LOSS_RUNS if situation.block_on is BlockOn.NET_LOSS else Suite.runs
    settings = {"runs": rule.runs(runs), "floors": Floors(never=situation.never)}
    cases = tuple(
        Case(name, name, request(name), grading, situation.case_class, **settings)
        for name in map(str, range(len(situation.base)))
    )
    return Suite(
        "s",
        "s",
        "simulated",
        "simulated",
        temperature,
        cases,
        lambda c: request(c.input),
        situation.block_on,
    )
