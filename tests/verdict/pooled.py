"""Small net_loss suites whose every sample follows a script. See scripted.py for the letters."""

import asyncio
from dataclasses import replace

from gate.messages import Request
from gate.suites.types import BlockOn, Tolerance
from gate.verdict.check import run_comparisons
from gate.verdict.plan import plan_suite, together
from gate.verdict.results.facts import GroupDrifted, GroupFell
from gate.verdict.suite_result import build_suite_result
from tests.verdict.scripted import Script, Source, baseline, case, suite

SAME = Script()
BROKEN = Script(head="B")
FIXED = Script(control="B", stored="B")
WRONG = Script(head="B", control="B", stored="B")
HALF = Script(head="BA", screen="AB")
DRIFTED = Script(head="B", control="B")
NO_CONTROL = Script(head="B", control="!")


def broken_for(pairs):
    """Wrong while it is screened and in so many fresh pairs, and right from then on."""
    return Script(screen="B", head="B" * pairs + "|A")


def tagged(tag, *scripts):
    return [replace(script, tags=(*script.tags, tag)) for script in scripts]


def planned(
    scripts,
    size=20,
    *,
    name="s",
    prompt="new",
    recorded_with="old",
    app=None,
    temperature=0.7,
    block_on=BlockOn.NET_LOSS,
    everything=False,
    **tolerance,
):
    """A plan and its scripts by case id. Cases that do not move fill the suite up to `size`."""
    scripts = [*scripts, *[SAME] * (size - len(scripts))]
    scripts = {f"{name}{number}": script for number, script in enumerate(scripts)}
    cases = [case(key, s.expect, runs=4, tags=s.tags) for key, s in scripts.items()]

    def version(text, keep=lambda script: True):
        def request(case):
            system = text if scripts[case.id].reached else "old"
            user = (text == "new" and scripts[case.id].now_sends) or case.id
            messages = {"role": "system", "content": system}, {"role": "user", "content": user}
            return Request("sim", "sim", messages, temperature, app=app)

        own = [c for c in cases if scripts[c.id].only_in in (None, text) and keep(scripts[c.id])]
        return replace(
            suite(text, block_on=block_on, tolerance=Tolerance(**tolerance)),
            name=name,
            cases=tuple(replace(c, request=request(c)) for c in own),
            request_for=request,
        )

    recorded, stored = version(recorded_with, lambda script: script.stored), None
    history = [scripts[c.id] for c in recorded.cases]
    if any(script.anchor for script in history):
        first = version("first", lambda script: script.stored)
        stored = baseline(first, [script.anchor or script.stored for script in history])
    stored = baseline(recorded, [script.stored for script in history], stored)
    return plan_suite(version("old"), version(prompt), stored, everything=everything), scripts


def check_all(suites, source=Source, **settings):
    """Each suite's result, and the source that they drew their samples from."""
    plans = together([plan for plan, _ in suites])
    source = source({key: script for _, scripts in suites for key, script in scripts.items()})
    evidence = asyncio.run(run_comparisons(plans, source, **settings))
    return [build_suite_result(plan, evidence[plan.name]) for plan in plans], source


def check(scripts, size=20, *, source=Source, shards=1, **settings):
    results, source = check_all([planned(scripts, size, **settings)], source, shards=shards)
    return results[0], source


def result(scripts, size=20, **settings):
    return check(scripts, size, **settings)[0]


def findings(result):
    """The status of each, and the name of its group. Each must be the policy's own."""
    assert all(isinstance(found.remark, GroupFell | GroupDrifted) for found in result.findings)
    groups = ((found.status, found.remark.measured) for found in result.findings)
    return [(status, group.name or group.kind.value) for status, group in groups]
