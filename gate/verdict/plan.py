"""What a check has to find out: which cases changed, and what each is compared with."""

import random
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gate.errors import InputError
from gate.messages import Request, digest
from gate.suites.changes.match import pair_cases, pair_up
from gate.suites.grading_rules import Check
from gate.suites.types import BlockOn, Case, CaseClass, Suite, Tolerance
from gate.verdict.baseline.file import Baseline, BaselineEntry
from gate.verdict.tally import Tally


@dataclass(frozen=True, eq=False)
class Comparison:
    """Head's prompt on one input, under one way of grading it. Copies of a case share one."""

    suite: str
    sample_group: str
    """Comparisons in one group share their replies wherever their requests are the same."""
    head: Case
    control: Case | None
    """The same case with the base's prompt. None where that is no different, or there is none."""
    base_case: Case | None
    """The case as the base commit has it, grading and all."""
    baseline: BaselineEntry | None
    """Recorded counts for this input and grading, perhaps from an older prompt."""
    tolerance: Tolerance
    floors_only: bool = False
    """Only its floors can block, because another comparison tests it for a drop."""
    no_control: str = ""
    """Why the base's side cannot be run, where that is known before any call."""

    @property
    def baseline_is_current(self) -> bool:
        return bool(self.baseline and self.base_case and self.baseline.is_current(self.base_case))

    @property
    def current_baseline(self) -> Tally | None:
        """Its counts, if they are of the base's own request."""
        return self.baseline.tally if self.baseline and self.baseline_is_current else None

    @property
    def is_new_input(self) -> bool:
        old, new = self.base_case, self.head
        return old is None or (old.input_hash, old.case_class) != (new.input_hash, new.case_class)

    @property
    def is_unedited(self) -> bool:
        """Whether base sends and grades the same, so that only the provider can move it."""
        earlier = self.base_case or self.baseline
        return earlier is not None and earlier.fingerprint == self.head.fingerprint

    @property
    def old_request(self) -> str:
        """A fingerprint of what it is compared with."""
        stored = self.baseline.request if self.baseline else ""
        return self.control.request.fingerprint if self.control else stored

    @property
    def sends_another(self) -> bool:
        """Whether the change alters its request, and there is an earlier one to compare with."""
        only_stored = self.base_case is None and self.baseline and not self.is_unedited
        return bool(self.control or only_stored)


@dataclass(frozen=True)
class CasePlan:
    base: Case | None
    head: Case | None
    entry: BaselineEntry | None = None
    current: Comparison | None = None
    """The case as head has it. None where it need not run."""
    original: Comparison | None = None
    """The case as base has it, where the change edits or removes it and alters its request too."""
    is_reached: bool = False
    """Whether the change alters what is sent for the base's version of it."""

    turn: float = 0
    """Its place in the seeded order in which cases are judged side by side."""

    @property
    def side_by_side(self) -> Comparison | None:
        """The base's version of it, so that a change cannot choose what it is judged on."""
        found = self.original or self.current
        return found if found and found.control and found.head.rule.compared else None

    @property
    def tags(self) -> tuple[str, ...]:
        """The base commit's, so that a change cannot move a case into a slice or out of one."""
        case = self.base or self.head
        return case.tags if case else ()


@dataclass(frozen=True)
class SuitePlan:
    name: str
    base: Suite | None
    head: Suite
    """For a deleted suite: the base's file with head's prompt, and no cases."""
    tolerance: Tolerance
    cases: tuple[CasePlan, ...]
    among: int = 1
    """How often the check judges the change by many cases together: pooled, or side by side."""
    new_code: str = ""
    """The lines that the change adds to an application."""

    @property
    def block_on(self) -> BlockOn:
        return (self.base or self.head).block_on

    def is_pooled(self, comparison: Comparison) -> bool:
        pooled = (self.base or self.head).pools(comparison.base_case or comparison.head)
        apart = comparison.floors_only or comparison.head.side_by_side_only
        return pooled and comparison.head.rule.compared and not apart

    @cached_property
    def judge(self) -> Mapping[str, Any] | None:
        """The base's. One that the change adds can only make the check stricter."""
        suite = self.base or self.head
        settings = suite.side_by_side or self.head.side_by_side
        return suite.with_task(settings) if settings else None

    @cached_property
    def side_by_side(self) -> set[Comparison]:
        return {c.side_by_side for c in self.cases if c.side_by_side} if self.judge else set()

    @cached_property
    def graded(self) -> "SuitePlan":
        """Without the cases that are only judged side by side."""

        def kept(comparison: Comparison | None) -> Comparison | None:
            return None if comparison and comparison.head.side_by_side_only else comparison

        if not self.judge:
            return self
        cases = (
            replace(case, current=kept(case.current), original=kept(case.original))
            for case in self.cases
            if any(side and not side.side_by_side_only for side in (case.base, case.head))
        )
        return replace(self, cases=tuple(cases))

    @cached_property
    def comparisons(self) -> list[Comparison]:
        found = (c for case in self.cases for c in (case.current, case.original) if c)
        return list(dict.fromkeys(found))


def together(plans: Sequence[SuitePlan]) -> list[SuitePlan]:
    """The plans of one check. A suite that the change does not reach takes no share of luck."""
    among = sum(any(c.sends_another and p.is_pooled(c) for c in p.comparisons) for p in plans)
    among += sum(bool(plan.side_by_side) for plan in plans)
    return [replace(plan, among=max(among, 1)) for plan in plans]


def plan_suite(
    base: Suite | None,
    head: Suite,
    baseline: Baseline,
    *,
    everything: bool = False,
    classes: Collection[CaseClass] = (),
    no_control: str = "",
) -> SuitePlan:
    """With no base suite, a baseline is all there is to compare with, at default tolerances."""
    entries = match_records(baseline, base or head)
    plans = []
    copies: dict[object, Comparison] = {}

    def shared(comparison: Comparison | None) -> Comparison | None:
        if comparison and no_control:
            comparison = replace(comparison, no_control=no_control)
        return comparison and copies.setdefault(_what_it_asks(comparison), comparison)

    for old, new in pair_cases(base.cases if base else (), head.cases):
        case = old or new
        if case is None or (classes and not {c.case_class for c in (old, new) if c} & set(classes)):
            continue
        entry = entries.get(case.id) if old or not base else None
        plan = CasePlan(old, new, entry)
        comparison = _comparison(plan, base, head, new, everything) if new else None
        original = _original(plan, head, old, comparison) if old else None
        reached = bool(original or (comparison and comparison.sends_another))
        plans.append(CasePlan(old, new, entry, shared(comparison), shared(original), reached))
    if head.side_by_side or (base and base.side_by_side):
        plans = _with_turns(plans)
    return SuitePlan(head.name, base, head, base.tolerance if base else Tolerance(), tuple(plans))


def _with_turns(plans: list[CasePlan]) -> list[CasePlan]:
    """A random order, seeded by the requests, with the cases of each set of tags spread evenly."""
    alike: defaultdict[frozenset[str], list[tuple[str, int]]] = defaultdict(list)
    for at, plan in enumerate(plans):
        if found := plan.side_by_side:
            seed = digest(found.old_request, found.head.request.fingerprint)
            alike[frozenset(plan.tags)].append((seed, at))
    turns: dict[int, float] = {}
    for cases in alike.values():
        start = random.Random(min(cases)[0]).random()
        turns |= {at: (start + n) / len(cases) for n, (_, at) in enumerate(sorted(cases))}
    return [replace(plan, turn=turns.get(at, 0)) for at, plan in enumerate(plans)]


def _what_it_asks(comparison: Comparison) -> object:
    """Equal for copies of a case. A recording has replies of its own for each."""
    if comparison.head.rule.replayed:
        return comparison
    cases = filter(None, (comparison.head, comparison.control, comparison.base_case))
    rules = [
        (c.fingerprint, c.case_class, c.floors, c.tolerance, c.has_own_tolerance, c.known_failure)
        for c in cases
    ]
    return *rules, comparison.old_request, comparison.floors_only


def cases_that_cannot_run(plan: SuitePlan) -> list[str]:
    """The base's cases that nothing is compared on, because head's prompt cannot take them."""
    first = next(iter(plan.head.cases), None)
    return [
        case.base.id
        for case in plan.cases
        if case.base
        and not (case.original or (case.current and case.current.control))
        and request_from(plan.head, case.base, case.head or first) is None
    ]


def match_records(baseline: Baseline, suite: Suite) -> Mapping[str, BaselineEntry]:
    """Each case's baseline entry by the case's id, following renames."""
    pairs = pair_up(
        list(baseline.cases.items()),
        suite.cases,
        (lambda old: (old[0], old[1].input_hash), lambda case: (case.id, case.input_hash)),
        (lambda old: old[1].fingerprint, lambda case: case.fingerprint),
        (lambda old: old[1].input_hash, lambda case: case.input_hash),
        (lambda old: old[0], lambda case: case.id),
    )
    return {case.id: old[1] for old, case in pairs if old and case}


def _comparison(
    plan: CasePlan, base: Suite | None, head: Suite, case: Case, everything: bool
) -> Comparison | None:
    old, entry = plan.base, plan.entry
    case = _with_names_of(old, case) if old and old is not case else case
    if old and case.side_by_side_only and old.grading.fingerprint == case.grading.fingerprint:
        # Adding `side_by_side` does not switch off the base's test of stability.
        case = replace(case, side_by_side_only=old.side_by_side_only, runs=old.runs)
    same_kind = old is None or old.case_class is case.case_class
    control = None
    if base and old and same_kind and old.request.fingerprint != case.request.fingerprint:
        request = request_from(base, case, old)
        if request and request.fingerprint != case.request.fingerprint:
            control = replace(case, request=request)
    if case.side_by_side_only and not control:
        return None
    fits = entry and (entry.is_comparable(case) or (control and entry.is_current(control)))
    comparison = Comparison(
        suite=head.name,
        sample_group=_group(head, plan),
        head=case,
        control=control,
        base_case=old,
        baseline=entry if fits else None,
        tolerance=old.tolerance if old else base.tolerance if base else Tolerance(),
    )
    edited = not (comparison.is_unedited and same_kind) or (old and _demands_more(old, case))
    return comparison if edited or everything else None


def _with_names_of(old: Case, case: Case) -> Case:
    """Baselines and slices go by a check's name, so a change cannot rename one for its own test."""

    def named(check: Check) -> Check:
        same = [
            was
            for was in old.grading.checks
            if (was.kind, was.value, was.turn) == (check.kind, check.value, check.turn)
        ]
        is_renamed = same and all(was.name != check.name for was in same)
        return replace(check, name=same[0].name) if is_renamed else check

    checks = tuple(map(named, case.grading.checks))
    if checks == case.grading.checks:
        return case
    return replace(case, grading=replace(case.grading, checks=checks))


def _original(
    plan: CasePlan, head: Suite, old: Case, comparison: Comparison | None
) -> Comparison | None:
    new = plan.head
    request = request_from(head, old, new or next(iter(head.cases), None))
    if request is None:
        return None
    if request.images != old.images:  # A replaced file must not hide what the prompt loses.
        request = replace(request, images=old.images)
    same_request = new is not None and request.fingerprint == new.request.fingerprint
    grading = old.grading
    if old.rule.replayed:
        if not (new and same_request):
            return None  # Head's recording need not hold a request that head no longer makes.
        grading = replace(grading, recording=new.grading.recording)
    case = replace(old, request=request, grading=grading)
    same_case = new is not None and (new.fingerprint, new.case_class) == (
        case.fingerprint,
        case.case_class,
    )
    if case.fingerprint == old.fingerprint or (new and same_case and not _demands_more(new, old)):
        return None
    entry = plan.entry
    return Comparison(
        suite=head.name,
        sample_group=_group(head, plan),
        head=case,
        control=old,
        base_case=old,
        baseline=entry if entry and entry.is_comparable(old) else None,
        tolerance=old.tolerance,
        floors_only=same_case and comparison is not None,
    )


def sample_group(suite: str, case: str) -> str:
    """Recordings store it, so `run` and `check` must agree on it."""
    return f"{suite}/{case}"


def _group(head: Suite, plan: CasePlan) -> str:
    case = plan.head or plan.base
    return sample_group(head.name, case.id if case else "") + ("" if plan.head else "/removed")


def request_from(suite: Suite, case: Case, native: Case | None) -> Request | None:
    """What a suite sends for the other commit's case. Its own case lends any missing variable."""
    if native and (native.input_hash, native.case_class) == (case.input_hash, case.case_class):
        return native.request
    if native:
        known = case.request.tool_names  # A result would excuse a call to one of these.
        results = {name: text for name, text in native.tool_results.items() if name not in known}
        results |= case.tool_results
        case = replace(case, vars={**native.vars, **case.vars}, tool_results=results)
    try:
        return suite.request_for(case)
    except InputError:
        return None


def _demands_more(one: Case, other: Case) -> bool:
    """Whether `other` is held to any floor that `one` is not."""
    old, new = one.floors, other.floors
    if one.known_failure and not other.known_failure and not other.rule.sampled:
        return True
    if (new.accuracy or 0) > (old.accuracy or 0) or set(new.never) - set(old.never):
        return True
    before, after = old.cases_passing, new.cases_passing
    return after is not None and (
        before is None or after.share > before.share or after.accuracy > before.accuracy
    )
