"""An audit of judges, as terminal text and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from tabulate import tabulate

from gate.messages import LEADS
from gate.report import phrases
from gate.report.escape import one_line
from gate.report.json_csv import report_json, spend_fields
from gate.text import NO_VALUE, count, list_ids, percent, points, shorten
from gate.verdict.audit import GOOD_ENOUGH, SURELY_ABOVE, Answered, AuditResult, JudgeAudit

_HEADER = (
    *("Judge", "Agrees with the\npicks (95% interval)", "Same in\nboth orders"),
    *("Chose the\nlonger reply", "Tokens\nfor a pair", "Cost of\n1,000 pairs"),
)
_CHOICES = {lead: name for name, lead in LEADS.items()}
_SHOWN, _LISTED = 3, 10


def headline(result: AuditResult) -> str:
    best, good = result.recommended, [judge.name for judge in result.good_enough]
    if not (answered := [judge for judge in result.judges if not judge.error]):
        return "No judge could be audited."
    if best is None:
        likely = any(judge.may_be_good_enough for judge in answered)
        likely |= not any(pick.lead for pick in result.picks)
        step = "More picks would tell." if likely else "Try a stronger model, or a clearer rubric."
        return f"No judge was shown to be good enough. {step}"
    if len(good) == 1:
        return f"Use {best.name}: it is {'the only one that is ' * bool(answered[1:])}good enough."
    if result.can_rank_by_cost:
        return f"Use {best.name}: it is the cheapest judge that is good enough."
    return (
        f"Good enough: {list_ids(good)}, and {best.name} agrees most. To find the cheapest, give "
        "each `prices=INPUT/OUTPUT` in one currency."
    )


def audit_text(result: AuditResult) -> str:
    rows = [_cells(judge) for judge in result.judges if not judge.error]
    method = (
        f"{count(len(result.picks), 'pick')}, in which the longer reply was chosen "
        f"{percent(result.chose_longer)} of the time. Good enough is {percent(GOOD_ENOUGH)} "
        f"agreement on the picks that have a winner, with an interval above "
        f"{percent(SURELY_ABOVE)}, and not by length alone."
    )
    blocks = [
        one_line(headline(result)),
        tabulate(rows, _HEADER, disable_numparse=True) if rows else "",
        method,
        *("\n".join(_trouble(judge)) for judge in result.judges),
        *(f"note: {one_line(text)}" for text in result.notices),
        f"This audit took {phrases.spend(result.spend, latency=False)}",
    ]
    return "\n\n".join(filter(None, blocks))


def _cells(judge: JudgeAudit) -> list[str]:
    cost, (low, high) = judge.cost, map(points, judge.interval)
    tokens = cost and cost.input_tokens and 2 * (cost.input_tokens + (cost.output_tokens or 0))
    priced = cost and judge.price is not None and phrases.money(judge.price, cost.currency or "")
    return [
        one_line(shorten(judge.name, 60)),
        f"{judge.agreement:.1%} ({low}–{high}%)",
        NO_VALUE if judge.check else f"{judge.same_in_both_orders:.1%}",
        percent(judge.chose_longer),
        f"{tokens:,.0f}" if tokens else NO_VALUE,
        priced or NO_VALUE,
    ]


def _trouble(judge: JudgeAudit) -> Iterator[str]:
    if judge.error:
        yield one_line(f"error: {judge.name}: {judge.error}")
    if left_out := judge.left_out:
        yield one_line(f"{judge.name} left out {count(len(left_out), 'pick')}: {left_out[0]}")
    if worst := judge.disagreements[:_SHOWN]:
        yield one_line(f"Where {judge.name} disagrees most:")
    for found in map(_disagreement, worst):
        yield "  Line {line}: the pick is {better}, and it chose {judge}.".format(**found)
        for key in ("input", "first", "second", "reason"):
            yield f"    {key.title()}: {one_line(shorten(found[key], 160))}"


def _disagreement(one: Answered) -> dict[str, Any]:
    pick = one.pick
    texts = {"input": pick.case.input, "first": pick.first.text, "second": pick.second.text}
    choices = {"better": _CHOICES[pick.lead], "judge": _CHOICES[one.forwards.lead]}
    return {"line": pick.line, **texts, **choices, "reason": one.forwards.reason}


def audit_json(result: AuditResult) -> str:
    return report_json(
        **spend_fields(result.spend),
        notices=result.notices,
        summary=headline(result),
        recommended=result.recommended and result.recommended.name,
        picks=len(result.picks),
        chose_longer=result.chose_longer,
        judges=[_judge(judge) for judge in result.judges],
    )


def _judge(judge: JudgeAudit) -> dict[str, Any]:
    figures = "agreement", "interval", "same_in_both_orders", "chose_longer"
    return {
        **{name: getattr(judge, name) for name in ("name", "provider", "model", "check", "error")},
        **{name: None if judge.error else getattr(judge, name) for name in figures},
        "left_out": len(judge.left_out),
        "good_enough": judge.is_good_enough,
        "cost_per_1000_pairs": judge.price,
        "usage": judge.cost and asdict(judge.cost),
        "disagreements": [_disagreement(one) for one in judge.disagreements[:_LISTED]],
    }
