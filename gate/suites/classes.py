"""The settings that each test class fixes, and the suites that contradict them."""

import re
from dataclasses import replace

from gate.errors import InputError
from gate.exchange import Request
from gate.suites.problems import Place
from gate.suites.spec import SuiteSpec
from gate.suites.types import CaseClass

DEFAULT_SEED = 1
ATTEMPTS = 2
"""A deterministic case blocks when it fails, and fails again."""
RECORDED_RUNS = 5
"""How many replies are recorded for a plumbing case. It replays all that there are."""
ROBUSTNESS_RUNS = 119
"""The fewest samples that show a 1-in-40 shape 95% of the time: 1 - (39/40) ** 119 > 0.95."""

_FLOATING = re.compile(r"(^|[-:/@])(latest|auto)$", re.IGNORECASE)


def is_floating(model: str) -> bool:
    """Whether the name says that the provider may point it at another model any day."""
    return bool(_FLOATING.search(model))


def settle(request: Request, kind: CaseClass) -> Request:
    """The request as its class sends it. A null parameter is not sent."""
    params = {"seed": DEFAULT_SEED, **request.params} if kind.deterministic else request.params
    return replace(
        request,
        temperature=0.0 if kind.deterministic else request.temperature,
        params={name: value for name, value in params.items() if value is not None},
    )


def runs_for(kind: CaseClass, runs: int) -> int:
    if kind.deterministic:
        return ATTEMPTS
    if kind is CaseClass.PLUMBING:
        return RECORDED_RUNS
    return max(runs, ROBUSTNESS_RUNS) if kind is CaseClass.ROBUSTNESS else runs


def check_suite(spec: SuiteSpec, place: Place) -> None:
    """Refuse settings that the suite's own class overrules."""
    kind = spec.kind
    if kind.deterministic and spec.temperature:
        raise place.error(
            f"class {kind} runs at temperature 0, so that a failure repeats. Remove `temperature`, "
            "or use class quality to judge a rate at production temperature.",
            "temperature",
        )
    if kind.deterministic or kind is CaseClass.PLUMBING:
        for key in sorted({"runs", "tolerance"} & spec.model_fields_set):
            raise place.error(f"class {kind} passes or fails, and has no rate. Remove it.", key)
    too_few = "runs" in spec.model_fields_set and spec.runs < ROBUSTNESS_RUNS
    if kind is CaseClass.ROBUSTNESS and too_few:
        raise place.error(
            f"class robustness needs {ROBUSTNESS_RUNS} samples to see a 1-in-40 shape 95% of "
            "the time. Raise or remove it.",
            "runs",
        )
    with place.at("class"):
        check_case(kind, spec)


def check_case(kind: CaseClass, spec: SuiteSpec) -> None:
    """Refuse a class that the suite's settings cannot serve."""
    if kind is CaseClass.ROBUSTNESS and spec.temperature == 0:
        raise InputError(
            "robustness looks for rare replies, which temperature 0 hides. "
            "Set the suite's `temperature` to what production uses."
        )
    if kind is CaseClass.REGRESSION and is_floating(spec.model):
        raise InputError(
            f"regression needs a pinned model, and {spec.model} is a floating alias. "
            "Name a dated version in `model`."
        )
    if kind is CaseClass.PLUMBING and not spec.recording:
        raise InputError(
            "plumbing replays recorded replies. Add `recording: FILE.jsonl` to the suite, "
            "and make that file with `prompt-gate run --record FILE.jsonl`."
        )
