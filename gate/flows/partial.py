"""Narrowing a check to some cases, and remembering those that blocked last time."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from gate.atomic_write import write_atomically
from gate.errors import InputError
from gate.flows.prepare.suites import PreparedCheck, PreparedSuite
from gate.flows.selection import CaseFilter, partial_notice
from gate.messages import digest
from gate.providers.saved.resume import state_folder
from gate.suites.types import BlockOn
from gate.verdict.blame.cases import blocking_cases
from gate.verdict.results.check import CheckResult, Status


def narrow(prepared: PreparedCheck, only: CaseFilter) -> PreparedCheck:
    if not only.is_partial:
        return prepared
    plans = [suite.plan for suite in prepared.suites]
    only.require_known(side for plan in plans for side in (plan.base, plan.head) if side)
    suites = [s for s in (_narrowed(suite, only) for suite in prepared.suites) if s.plan.cases]
    if not suites:
        raise InputError("None of the chosen cases is in these suites. Run a whole check.")
    sizes = sum(len(suite.plan.cases) for suite in suites), sum(len(plan.cases) for plan in plans)
    notices = partial_notice(*sizes), *prepared.notices
    return replace(prepared, suites=tuple(suites), notices=notices)


def _narrowed(suite: PreparedSuite, only: CaseFilter) -> PreparedSuite:
    plan, result = suite.plan, suite.static_result
    cases = [c for c in plan.cases if any(s and only.has(plan.name, s) for s in (c.base, c.head))]
    plan = replace(plan, cases=tuple(cases), tolerance=replace(plan.tolerance, total=None))
    # Cases that were picked because they failed say nothing about the suite as a whole.
    if plan.base and plan.block_on is BlockOn.NET_LOSS and not only.tags:
        plan = replace(plan, base=replace(plan.base, block_on=BlockOn.ANY_CASE))
        notice = "The chosen cases were judged one by one. A whole check judges them together."
        result = replace(result, block_on=BlockOn.ANY_CASE, notices=(*result.notices, notice))
    return replace(suite, plan=plan, static_result=result)


class LastFailures:
    """The cases that blocked when they were last checked, kept outside the repository."""

    def __init__(self, env: Mapping[str, str], root: Path) -> None:
        self._path = state_folder(env) / f"failed-{digest(str(root))}.json"

    def require(self) -> dict[str, list[str]]:
        if found := self._read():
            return found
        raise InputError(
            "No case blocked the last check here on its own. Run it without `--failed`."
        )

    def remember(self, result: CheckResult) -> None:
        """A case that was left out, or could not be measured, keeps its place."""
        earlier = self._read()
        failed = dict(earlier)
        for suite in result.suites:
            settled = {case.id for case in suite.cases if case.status is not Status.ERROR}
            kept = [name for name in earlier.get(suite.name, ()) if name not in settled]
            failed[suite.name] = [*kept, *(case.id for case in blocking_cases(suite))]
        failed = {name: ids for name, ids in failed.items() if ids}
        if failed != earlier:
            with contextlib.suppress(InputError):  # A read-only home must not fail a check.
                write_atomically(self._path, json.dumps(failed))

    def _read(self) -> dict[str, list[str]]:
        try:
            return TypeAdapter(dict[str, list[str]]).validate_json(self._path.read_bytes())
        except (OSError, ValueError):
            return {}
