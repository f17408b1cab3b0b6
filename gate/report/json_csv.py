"""Results as JSON and CSV, for other programs. docs/reports.md lists the fields."""

import csv
import io
import json
from dataclasses import asdict
from typing import Any

from gate.report import phrases, side_by_side
from gate.report.blame import blame_fields
from gate.report.escape import cell
from gate.report.sentences import say, say_all
from gate.verdict.results.check import (
    CaseResult,
    CheckResult,
    Overall,
    SliceResult,
    Spend,
    SuiteResult,
)
from gate.verdict.results.run import Measurement, RunResult, SuiteRun
from gate.verdict.stats.evidence import wilson_interval
from gate.verdict.tally import Tally

FORMAT = 1
CSV_COLUMNS = (
    "suite",
    "case",
    "temperature",
    "samples",
    "distinct",
    "stability",
    "accuracy",
    "accuracy_low",
    "accuracy_high",
    "stably_wrong",
    "expected",
    "top_answer",
    "answers",
    "input",
    "error",
)


def check_json(result: CheckResult) -> str:
    return report_json(
        verdict=result.verdict,
        partial=result.partial,
        **spend_fields(result.spend),
        base_commit=result.base_commit or None,
        errors=result.errors,
        notices=result.notices,
        suites=[_suite(suite) for suite in result.suites],
    )


def run_json(result: RunResult) -> str:
    return report_json(
        **spend_fields(result.spend),
        partial=result.partial,
        replayed=result.replayed,
        only_at_zero=dict(result.only_at_zero),
        notices=result.notices,
        suites=[_run(run) for run in result.suites],
    )


def run_csv(result: RunResult) -> str:
    out = io.StringIO()
    writer = csv.DictWriter(out, CSV_COLUMNS)
    writer.writeheader()
    for run in result.suites:
        writer.writerows(_row(run, case) for case in run.cases)
    return out.getvalue()


def report_json(**fields: Any) -> str:
    return json.dumps({"format": FORMAT, **fields}, indent=2, ensure_ascii=False) + "\n"


def spend_fields(spend: Spend) -> dict[str, Any]:
    return {
        "calls": spend.calls,
        "samples": spend.samples,
        "reused_samples": spend.resumed,
        "tokens": {"input": spend.input_tokens, "output": spend.output_tokens},
        "latency": {"median": spend.median_latency, "p95": spend.p95_latency},
        "cost": dict(spend.cost),
        "prompt_cache": {"tokens": spend.cached_tokens, "saved": dict(spend.saved)},
    }


def _suite(suite: SuiteResult) -> dict[str, Any]:
    return {
        "name": suite.name,
        "verdict": suite.verdict,
        "summary": phrases.headline(suite),
        "path": suite.path,
        "provider": suite.provider,
        "model": suite.model,
        "temperature": suite.temperature,
        "tolerance": asdict(suite.tolerance),
        "block_on": suite.block_on,
        "overall": _overall(suite.overall) if suite.overall else None,
        "slices": [slice_fields(found) for found in suite.slices],
        "side_by_side": side_by_side.fields(suite.side_by_side),
        "since_anchor": suite.since_anchor._asdict() if suite.since_anchor else None,
        "edits": suite.edits,
        "usage": asdict(suite.usage) if suite.usage else None,
        "detectable_drop": suite.detectable_drop,
        "accepted": suite.accepted,
        "reused": suite.reused,
        "weakenings": suite.weakenings,
        "findings": [
            {
                "status": f.status,
                "cause": f.cause,
                "text": say(f.remark),
                "cases_needed": f.cases_needed,
            }
            for f in suite.findings
        ],
        **blame_fields(suite.blame),
        "warnings": say_all(suite.warnings),
        "notices": say_all(suite.notices),
        "omitted": dict(suite.omitted),
        "cases": [_case(case) for case in suite.cases],
    }


def _overall(whole: Overall) -> dict[str, Any]:
    unknown = dict.fromkeys(("before", "interval", "fixed", "broken"))
    accuracy = asdict(whole.change) if whole.change else unknown
    stability = {"before": whole.stability_before, "after": whole.stability}
    scores = [found._asdict() for found in whole.scores]
    others = {"stability": stability, "scores": scores, "from_baseline": whole.from_baseline}
    return {"cases": whole.cases, **accuracy, "after": whole.accuracy, **others}


def slice_fields(found: SliceResult) -> dict[str, Any]:
    described = {"moved": found.moved, "now_answered": found.now_answered}
    return {"kind": found.slice.kind, "name": found.slice.name, **asdict(found.change), **described}


def _case(case: CaseResult) -> dict[str, Any]:
    return {
        "id": case.id,
        "status": case.status,
        "cause": case.cause,
        "base": _tally(case.base),
        "head": _tally(case.head),
        "control": _tally(case.control),
        "notes": say_all(case.notes),
        **_described(case),
    }


def _described(case: CaseResult | Measurement) -> dict[str, Any]:
    return {
        "class": case.case_class,
        "input": case.input,
        "expected": case.expected,
        "known_failure": case.known_failure,
        "examples": [asdict(example) for example in case.examples],
    }


def _tally(tally: Tally | None) -> dict[str, Any] | None:
    if tally is None:
        return None
    interval = None if tally.right is None else wilson_interval(tally.right, tally.samples)
    return {
        "answers": dict(tally.answers),
        "samples": tally.samples,
        "accuracy": tally.accuracy,
        "accuracy_interval": [round(end, 4) for end in interval] if interval else None,
        "stability": tally.stability,
        "distinct": tally.distinct,
        "stably_wrong": tally.stably_wrong,
        "failures": dict(tally.failures),
        "shapes": dict(tally.shapes),
    }


def _run(run: SuiteRun) -> dict[str, Any]:
    return {
        "name": run.name,
        "provider": run.provider,
        "model": run.model,
        "temperature": run.temperature,
        "accuracy": run.accuracy,
        "stability": run.stability,
        "failures": say_all(run.failures),
        "warnings": say_all(run.warnings),
        "cases": [
            {
                "id": case.id,
                **(_tally(case.tally) or {}),
                "failure": case.failure and say(case.failure),
                "error": case.error,
            }
            | _described(case)
            for case in run.cases
        ],
    }


def _row(run: SuiteRun, case: Measurement) -> dict[str, object]:
    row: dict[str, object] = {
        "suite": run.name,
        "case": case.id,
        "temperature": 0.0 if case.case_class.rule.deterministic else run.temperature,
        "expected": case.expected,
        "input": case.input,
        "error": case.error,
    }
    if tally := case.tally:
        row |= {
            "samples": tally.samples,
            "distinct": tally.distinct,
            "stability": None if tally.stability is None else round(tally.stability, 4),
            "stably_wrong": str(tally.stably_wrong).lower(),
            "top_answer": tally.usual,
            "answers": json.dumps(dict(tally.answers), ensure_ascii=False),
        }
        if tally.right is not None:
            shares = tally.right / tally.samples, *wilson_interval(tally.right, tally.samples)
            names = "accuracy", "accuracy_low", "accuracy_high"
            row |= {name: round(share, 4) for name, share in zip(names, shares, strict=True)}
    return {name: cell(value) if isinstance(value, str) else value for name, value in row.items()}
