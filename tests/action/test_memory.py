"""The hidden first line of the comment."""

import pytest

from gate.flows.pull_request.record import SavedState, SavedSuite
from gate.flows.pull_request.saved_state import MOST_BYTES, PREFIX, marker, read_marker
from gate.messages import digest
from gate.verdict.results.check import CaseResult, Example, Status, SuiteResult, Verdict
from gate.verdict.tally import Tally


def noise(*seed):
    """Text that does not compress."""
    return "".join(digest(seed, n) for n in range(6))


def red_suite(seed, cases):
    def case(n):
        tally, reply = Tally({noise(seed, n): 20}, 0), Example("A", noise(n, seed), False)
        return CaseResult(f"C{n}", noise(n), "A", Status.REGRESSED, head=tally, examples=(reply,))

    return SuiteResult(f"suite-{seed}", "path", tuple(map(case, range(cases))))


@pytest.mark.parametrize(("suites", "cases"), [(1, 1000), (60, 20)])
def test_detail_is_given_up_before_any_verdict(suites, cases):
    verdicts = {digest(n): SavedSuite.of(red_suite(n, cases)) for n in range(suites)}
    line = marker("a", SavedState(verdicts=verdicts, shown=tuple(verdicts)), str)
    assert len(line) < MOST_BYTES + 100
    kept = {key: saved.to_result() for key, saved in read_marker(line)[1].verdicts.items()}
    assert list(kept) == list(verdicts)
    for suite in kept.values():
        assert suite.verdict is Verdict.REGRESSION
        assert len(suite.cases) + suite.omitted[Status.REGRESSED] == cases


@pytest.mark.parametrize(
    "line",
    [f"{PREFIX}a AAAA -->", f"{PREFIX}a  -->", marker("a", SavedState(format=2, run=5), str)],
)
def test_a_damaged_or_newer_memory_is_empty_and_still_names_its_comment(line):
    assert read_marker(line) == ("a", SavedState())


def test_reply_shapes_and_half_characters_are_saved():
    tally = Tally({"A\ud83d": 3}, None, shapes={"fenced": 2})
    case = CaseResult("C1", "Hello \ud83d", "", Status.CHANGED, head=tally)
    state = SavedState(verdicts={"key": SavedSuite.of(SuiteResult("suite", "path", (case,)))})
    (read,) = read_marker(marker("a", state, str))[1].verdicts["key"].to_result().cases
    assert (read.input, read.head) == ("Hello ?", Tally({"A?": 3}, None, shapes={"fenced": 2}))
