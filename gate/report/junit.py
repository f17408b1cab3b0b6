"""Results as JUnit XML, in the dialect that GitLab and Jenkins read."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gate.report import phrases
from gate.report.blame import blame_text
from gate.report.escape import showable
from gate.report.sentences import say, say_all
from gate.report.side_by_side import loss_lines
from gate.report.view import Row, SuiteView, suite_view
from gate.text import count, shorten
from gate.verdict.results.check import CaseResult, Cause, CheckResult, Example, Status
from gate.verdict.results.run import Measurement, RunResult, SuiteRun
from gate.verdict.tally import Tally

_Outcome = Literal["passed", "failure", "error", "skipped"]

_NAME = "prompt-gate"


@dataclass(frozen=True)
class _Test:
    name: str
    outcome: _Outcome
    message: str
    details: Sequence[str] = ()


@dataclass(frozen=True)
class _Group:
    name: str
    tests: Sequence[_Test]
    remarks: Sequence[str] = ()
    location: dict[str, str] = field(default_factory=dict)


def check_xml(result: CheckResult) -> str:
    groups = [_checked_suite(suite_view(suite)) for suite in result.suites]
    if result.errors:
        errors = enumerate(result.errors, 1)
        groups.insert(0, _Group(_NAME, [_Test(f"error {n}", "error", text) for n, text in errors]))
    return _document(groups)


def run_xml(result: RunResult) -> str:
    return _document([_measured_suite(*named) for named in phrases.runs_by_name(result).items()])


def _checked_suite(view: SuiteView) -> _Group:
    suite = view.suite
    tests = [_checked_case(row, suite.accepted) for row in view.rows]
    tests += [
        _Test(f"whole suite: {item.cause}", _outcome(item.status, suite.accepted), say(item.remark))
        for item in suite.findings
    ]
    tests += [
        _Test(
            f"unlisted cases: {status}",
            _outcome(status, suite.accepted),
            f"{count(number, 'more case')}: {status}",
        )
        for status, number in suite.omitted.items()
    ]
    if suite.side_by_side and not suite.findings:
        tests.append(_Test(f"whole suite: {Cause.SIDE_BY_SIDE}", "passed", view.figures[0]))
    remarks = [view.headline, *view.figures, *view.slices, *view.weakenings]
    remarks += [line for loss in view.losses for line in loss_lines(loss)]
    remarks += [blame_text(view.blame)] if view.blame else []
    remarks += view.explanations + view.warnings + view.settings + view.notices
    return _Group(suite.name, tests, remarks, {"file": suite.path})


def _checked_case(row: Row, accepted: bool) -> _Test:
    case, outcome, message = row.case, _outcome(row.case.status, accepted), row.label
    if case.status.blocks and accepted:
        message += " (accepted)"
    elif outcome == "passed" and case.head is None:
        outcome, message = "skipped", f"{message}, not run"
    arms = (("Base", case.base), ("Control", case.control), ("Head", case.head))
    rates = [f"{name}: {_rates(tally)}" for name, tally in arms if tally]
    details = [*say_all(case.notes), *_question(case), *rates, *_wrong_replies(case.examples)]
    return _Test(case.id, outcome, message, details)


def _outcome(status: Status, accepted: bool) -> _Outcome:
    if status.blocks and not accepted:
        return "failure"
    if status is Status.ERROR:
        return "error"
    return "skipped" if status is Status.INCONCLUSIVE else "passed"


def _measured_suite(name: str, runs: Sequence[SuiteRun]) -> _Group:
    tests = []
    for run in runs:
        suffix = f" at temperature {phrases.temperature(run.temperature)}" if len(runs) > 1 else ""
        tests += [_measured_case(case, suffix) for case in run.cases]
        tests += [
            _Test(f"whole suite: floor{suffix}", "failure", text) for text in say_all(run.failures)
        ]
    return _Group(name, tests, say_all(warning for run in runs for warning in run.warnings))


def _measured_case(case: Measurement, suffix: str) -> _Test:
    outcome: _Outcome = "passed" if case.tally else "skipped"
    if case.failure or case.error:
        outcome = "failure" if case.failure else "error"
    facts = [
        say(case.failure) if case.failure else None,
        case.error,
        _rates(case.tally) if case.tally else None,
    ]
    message, *others = [fact for fact in facts if fact] or ["not run"]
    details = [*others, *_question(case), *_wrong_replies(case.examples)]
    return _Test(case.id + suffix, outcome, message, details)


def _question(case: CaseResult | Measurement) -> list[str]:
    shown = {"Input": case.input, "Expected": case.expected, "Known failure": case.known_failure}
    return [f"{name}: {shorten(text, 500)}" for name, text in shown.items() if text]


def _rates(tally: Tally) -> str:
    accuracy = (
        "" if tally.right is None else f"accuracy {phrases.rate(tally.right, tally.samples)}, "
    )
    return (
        f"{accuracy}stability {phrases.percent(tally.stability)}, answers {phrases.answers(tally)}"
    )


def _wrong_replies(examples: Iterable[Example]) -> Iterator[str]:
    for example in examples:
        if example.right is False:
            reasons = "; ".join(filter(None, (*example.failures, example.detail)))
            yield f"Wrong reply{f' ({reasons})' if reasons else ''}: {example.text}"


def _document(groups: Sequence[_Group]) -> str:
    everything = [test for group in groups for test in group.tests]
    root = Element("testsuites", {"name": _NAME, **_totals(everything)})
    for group in groups:
        suite = SubElement(root, "testsuite", {"name": group.name, **_totals(group.tests)})
        for test, name in zip(group.tests, _unique_names(group.tests), strict=True):
            attributes = {"classname": group.name, "name": name, **group.location}
            _describe(SubElement(suite, "testcase", attributes), test)
        if group.remarks:
            SubElement(suite, "system-out").text = "\n".join(group.remarks)
    indent(root)
    # XML cannot hold these characters, even as references, so they are spelled out.
    body = showable(tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _describe(element: Element, test: _Test) -> None:
    if test.outcome == "passed":
        child = SubElement(element, "system-out")
    else:
        child = SubElement(element, test.outcome, message=test.message)
    # GitLab shows the text and Jenkins leads with the attribute, so both carry the message.
    child.text = "\n".join([test.message, *test.details])


def _unique_names(tests: Iterable[_Test]) -> Iterator[str]:
    """GitLab keeps only the first of the tests that share a name."""
    seen: Counter[str] = Counter()
    for test in tests:
        seen[test.name] += 1
        yield test.name if seen[test.name] == 1 else f"{test.name} ({seen[test.name]})"


def _totals(tests: Sequence[_Test]) -> dict[str, str]:
    outcomes = Counter(test.outcome for test in tests)
    return {
        "tests": str(len(tests)),
        "failures": str(outcomes["failure"]),
        "errors": str(outcomes["error"]),
        "skipped": str(outcomes["skipped"]),
    }
