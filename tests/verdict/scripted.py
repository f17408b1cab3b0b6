"""Suites made in memory, and samples that follow a script, so that a rule is tested exactly.

A script has one letter for each sample, and A is the right answer. It repeats, or only the part
after a `|` does: `BB|A` is wrong twice and then always right. `_` is an empty reply, `!` a
rejected request, and `$` the end of the call budget. A small letter comes from another model.
"""

import asyncio
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import chain, cycle, islice

from gate.errors import BudgetSpent, Rejected
from gate.messages import Reply, Request, Sample
from gate.suites.grading_rules import AnswerRules, Grading
from gate.suites.types import Case, Suite
from gate.verdict.baseline.file import Baseline
from gate.verdict.baseline.update import renew
from gate.verdict.check import run_comparisons
from gate.verdict.plan import plan_suite
from gate.verdict.sampling import Stage
from gate.verdict.suite_result import build_suite_result


def case(name="c", expect="A", input=None, **settings):
    grading = Grading(AnswerRules(labels=tuple("ABCD")), tuple(expect))
    made = Case(name, input or name, Request("sim", "sim", ()), grading, **settings)
    return replace(made, runs=made.rule.runs(made.runs))


def suite(prompt, *cases, **settings):
    def request(case):
        messages = {"role": "system", "content": prompt}, {"role": "user", "content": case.input}
        return Request("sim", "sim", messages, 0 if case.rule.deterministic else 0.7)

    cases = tuple(replace(case, request=request(case)) for case in cases)
    return Suite("s", "s.gate.yaml", "sim", "sim", 0.7, cases, request, **settings)


def prompt_of(case):
    return case.request.messages[0]["content"]


def samples(script, case, count):
    once, _, repeated = script.rpartition("|")
    letters = "".join(islice(chain(once, cycle(repeated)), count))
    if "!" in letters:
        raise Rejected("Refused.")
    if "$" in letters:
        raise BudgetSpent("No more calls.")
    expected = case.grading.acceptable
    return [
        Sample(
            letter.upper(),
            letter.upper() in expected if expected else None,
            Reply(model="another" if letter.islower() else "sim"),
            shapes=("malformed",) if letter == "_" else (),
        )
        for letter in letters
    ]


def baseline(suite, scripts, earlier=None):
    drawn = {c.id: samples(s, c, c.runs) for c, s in zip(suite.cases, scripts, strict=True)}
    return renew(suite, earlier.cases if earlier else {}, drawn, accept=False)


@dataclass(frozen=True)
class Script:
    """One case. Head's screen follows `screen`, if given, and its later samples follow `head`."""

    head: str = "A"
    control: str = "A"
    stored: str | None = "A"
    screen: str | None = None
    control_screen: str | None = None
    anchor: str | None = None
    """An earlier baseline than the stored one."""
    # Only pooled.py reads the rest.
    expect: str = "A"
    tags: tuple[str, ...] = ()
    reached: bool = True
    now_sends: str | None = None
    """In place of its own input, under the new prompt."""
    only_in: str | None = None
    """The prompt, `old` or `new`, of the one commit that has the case."""


@dataclass
class Stream:
    script: str
    case: Case
    taken: list = field(default_factory=list)

    async def take(self, count):
        if count > len(self.taken):
            self.taken = samples(self.script, self.case, count)
        return self.taken[:count]


class Source:
    call_limit, calls_made = None, 0

    def __init__(self, scripts):
        self._scripts, self._streams = scripts, {}

    def stream(self, comparison, case, stage):
        script = self._scripts[case.id]
        of_head = prompt_of(case) == prompt_of(comparison.head)
        later, first = (
            (script.head, script.screen) if of_head else (script.control, script.control_screen)
        )
        letters = first if first and stage is Stage.SCREEN else later
        key = of_head, stage, case.fingerprint
        return self._streams.setdefault(key, Stream(letters, case))

    def drawn(self, stage=None, *, head=None):
        return self.by_case(stage, head=head).total()

    def by_case(self, stage=None, *, head=None):
        found = Counter()
        for (of_head, its_stage, _), stream in self._streams.items():
            if head in (None, of_head) and stage in (None, its_stage):
                found[stream.case.id] += len(stream.taken)
        return found


def decide_plan(plan, scripts, *, call_limit=False):
    source = Source(scripts)
    source.call_limit = 10**6 if call_limit else None
    evidence = asyncio.run(run_comparisons([plan], source))
    return build_suite_result(plan, evidence[plan.name]), source


def decide(*scripts, prompt="new", has_base=True, of_suite=None, **settings):
    """The result of a change to the prompt, and the source that it drew its samples from."""
    cases = [case(str(number), **settings) for number in range(len(scripts))]
    base, head = (suite(text, *cases, **(of_suite or {})) for text in ("old", prompt))
    stored = None
    if scripts[0].anchor:
        stored = baseline(base, [script.anchor for script in scripts])
    if scripts[0].stored:
        stored = baseline(base, [script.stored for script in scripts], stored)
    plan = plan_suite(base if has_base else None, head, stored or Baseline(), everything=True)
    return decide_plan(plan, {c.id: script for c, script in zip(cases, scripts, strict=True)})
