"""Builders of result values, for testing the reports."""

from gate.verdict.results.check import (
    CaseResult,
    Cause,
    CheckResult,
    Example,
    Status,
    SuiteFinding,
    SuiteResult,
)
from gate.verdict.results.facts import Change, GroupFell, Slice, SliceKind
from gate.verdict.tally import Tally, commonest_first


def tally(answers, expected="DR-107"):
    return Tally(commonest_first(answers), answers.get(expected, 0))


def case(id="C1", status=Status.UNCHANGED, **fields):
    defaults = {
        "input": "This is theft, I cancelled in March and you still charge me.",
        "expected": "DR-107",
        "acceptable": ("DR-107",),
        "base": tally({"DR-107": 39, "DR-201": 1}),
        "head": tally({"DR-107": 8}),
    }
    return CaseResult(id=id, status=status, **(defaults | fields))


def regressed(id="C9", **fields):
    defaults = {
        "cause": Cause.ACCURACY,
        "head": tally({"DR-201": 20}),
        "control": tally({"DR-107": 20}),
        "examples": (Example("DR-201", "The code is DR-201.", False),),
    }
    return case(id, Status.REGRESSED, **(defaults | fields))


def slice_fell(name="refund"):
    fact = GroupFell(Slice(SliceKind.LABEL, name), Change(0.9, 0.1), 25, 0.1, False, None)
    return SuiteFinding(Status.REGRESSED, Cause.SLICE, fact)


def suite(*cases, name="dispute", **fields):
    defaults = {"provider": "groq", "model": "a-model", "temperature": 0.7}
    return SuiteResult(name, f"prompts/{name}.gate.yaml", cases, **(defaults | fields))


def check(*suites, **fields):
    return CheckResult(suites, **fields)
