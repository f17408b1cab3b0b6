"""Which kinds of thing a change edits, so that the advice can fit."""

from collections.abc import Iterator

from gate.verdict.plan import Comparison, SuitePlan
from gate.verdict.results.facts import Edit


def edits(plan: SuitePlan) -> tuple[Edit, ...]:
    """In the order of `Edit`. Empty for a suite with no earlier version."""
    found = {edit for c in plan.comparisons for edit in _edits(c)} if plan.base else set()
    return tuple(edit for edit in Edit if edit in found)


def _edits(comparison: Comparison) -> Iterator[Edit]:
    head, new = comparison.head, comparison.head.request
    old = comparison.control.request if comparison.control else new
    if old.app != new.app:
        yield Edit.CODE if new.app else Edit.PROMPT
    else:
        if old.messages != new.messages:
            yield Edit.PROMPT
        if (old.provider, old.model) != (new.provider, new.model):
            yield Edit.MODEL
        # As text, because the order of a schema's fields is part of the request.
        if (old.api, old.temperature, str(old.params)) != (
            new.api,
            new.temperature,
            str(new.params),
        ):
            yield Edit.SETTINGS
    if comparison.is_new_input or old.images != new.images:
        yield Edit.CASES
    elif (base := comparison.base_case) and (base.grading, base.floors) != (
        head.grading,
        head.floors,
    ):
        yield Edit.GRADING
