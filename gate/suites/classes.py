"""Applying a class's rule to a request, and refusing the suites that contradict it."""

import re
from dataclasses import replace

from gate.errors import InputError
from gate.messages import Request
from gate.suites.class_rules import DEFAULT_SEED, ROBUSTNESS_RUNS
from gate.suites.format.case import CaseSpec
from gate.suites.format.errors import Location
from gate.suites.format.suite import SuiteSpec
from gate.suites.types import BlockOn, CaseClass

FIRST_TOTAL = 0.05
"""The `tolerance.total` that `init` writes."""
NET_LOSS_FROM = 50
"""With this many graded cases, nearly every edit breaks one, so the whole is judged instead."""
NET_LOSS_RUNS, NET_LOSS_RUNS_AT_ZERO = 4, 2
"""With many cases, a few samples of each measure the whole well."""

_FLOATING = re.compile(r"(^|[-:/@])(latest|auto)$", re.IGNORECASE)


def is_floating(model: str) -> bool:
    """Whether the name says that the provider may point it at another model any day."""
    return bool(_FLOATING.search(model))


def apply_class(request: Request, case_class: CaseClass) -> Request:
    """The request as its class sends it. A null parameter is not sent."""
    temperature, params, ours = request.temperature, dict(request.params), set()
    if case_class.rule.deterministic:
        temperature = 0.0
        if request.temperature != 0:
            ours.add("temperature")
        if "seed" not in params and request.api == "chat":  # The other APIs have no seed.
            params["seed"] = DEFAULT_SEED
            ours.add("seed")
    return replace(
        request,
        temperature=temperature,
        params={name: value for name, value in params.items() if value is not None},
        our_choices=frozenset(ours),
    )


def suite_runs(spec: SuiteSpec) -> int:
    """Samples in the baseline of an ordinary case."""
    if spec.block_on is BlockOn.ANY_CASE or "runs" in spec.model_fields_set:
        return spec.runs
    return NET_LOSS_RUNS_AT_ZERO if spec.temperature == 0 else NET_LOSS_RUNS


def case_runs(case: CaseSpec, case_class: CaseClass, suite: SuiteSpec) -> int:
    """A case with rules of its own is measured as closely under either policy."""
    checks = (check for own in (case.checks, *(t.checks for t in case.turns)) for check in own)
    has_own_rules = case.tolerance or case.require or any(check.critical for check in checks)
    return case_class.rule.runs(suite.runs if has_own_rules else suite_runs(suite))


def check_suite(spec: SuiteSpec, location: Location) -> None:
    """Refuse settings that the suite's own class overrules."""
    case_class = spec.case_class
    if case_class.rule.deterministic and spec.temperature:
        raise location.error(
            f"class {case_class} runs at temperature 0, so that a failure repeats. "
            "Remove `temperature`, "
            "or use class quality to judge a rate at production temperature.",
            "temperature",
        )
    if not case_class.rule.sampled:
        for key in sorted({"runs", "tolerance"} & spec.model_fields_set):
            raise location.error(
                f"class {case_class} passes or fails, and has no rate. Remove it.", key
            )
    if "runs" in spec.model_fields_set and spec.runs < case_class.rule.least_runs:
        raise location.error(
            f"class robustness needs {ROBUSTNESS_RUNS} samples to see a 1-in-40 shape 95% of "
            "the time. Raise or remove it.",
            "runs",
        )
    with location.at("class"):
        _require_settings_for(case_class, spec)


def check_case(spec: CaseSpec, case_class: CaseClass, suite: SuiteSpec, location: Location) -> None:
    """Refuse settings that the case's class overrules."""
    with location.at("class"):
        _require_settings_for(case_class, suite)
    if spec.tolerance and not case_class.rule.compared:
        raise location.error(f"class {case_class} is not judged on a drop. Remove it.", "tolerance")
    if spec.require and spec.require.accuracy is not None and not case_class.rule.sampled:
        problem = f"class {case_class} passes or fails, and has no rate. Remove it."
        raise location.error(problem, "require", "accuracy")


def _require_settings_for(case_class: CaseClass, spec: SuiteSpec) -> None:
    """Refuse a class that the suite's settings cannot serve."""
    if case_class.rule.strict_shape and spec.temperature == 0:
        raise InputError(
            "robustness looks for rare replies, which temperature 0 hides. "
            "Set the suite's `temperature` to what production uses."
        )
    if case_class.rule.needs_pinned_model and is_floating(spec.model):
        raise InputError(
            f"regression needs a pinned model, and {spec.model} is a floating alias. "
            "Name a dated version in `model`."
        )
    if case_class.rule.replayed and not spec.recording:
        raise InputError(
            "plumbing replays recorded replies. Add `recording: FILE.jsonl` to the suite, "
            "and make that file with `prompt-gate run --record FILE.jsonl`."
        )
