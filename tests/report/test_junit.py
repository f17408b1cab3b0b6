from xml.etree.ElementTree import fromstring

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gate.report.junit import check_xml, run_xml
from gate.verdict.results.check import Cause, Example, Status, SuiteFinding
from gate.verdict.results.run import Measurement, RunResult, SuiteRun
from tests.support.results import case, check, regressed, suite, tally


def parse(xml):
    return fromstring(xml.encode())


def outcomes(xml):
    return {
        test.get("name"): test[0].tag.replace("system-out", "passed")
        for test in parse(xml).iter("testcase")
    }


def totals(element):
    return [int(element.get(name)) for name in ("tests", "failures", "errors", "skipped")]


@pytest.mark.parametrize(
    ("status", "outcome", "once_accepted"),
    [
        (Status.REGRESSED, "failure", "passed"),
        (Status.WEAKENED, "failure", "passed"),
        (Status.ERROR, "error", "error"),
        (Status.INCONCLUSIVE, "skipped", "skipped"),
        (Status.DRIFT, "passed", "passed"),
        (Status.CHANGED, "passed", "passed"),
        (Status.IMPROVED, "passed", "passed"),
        (Status.NEW, "passed", "passed"),
        (Status.UNCHANGED, "passed", "passed"),
    ],
)
def test_a_status_sets_the_outcome(status, outcome, once_accepted):
    only = case("C1", status)
    assert outcomes(check_xml(check(suite(only)))) == {"C1": outcome}
    assert outcomes(check_xml(check(suite(only, accepted=True)))) == {"C1": once_accepted}


def test_a_case_that_did_not_run_is_skipped_unless_it_should_have():
    cases = [case(status, status, head=None) for status in Status]
    found = outcomes(check_xml(check(suite(*cases))))
    assert found["unchanged"] == found["removed"] == "skipped"
    assert (found["error"], found["weakened"]) == ("error", "failure")


def test_a_failure_says_what_happened():
    test = parse(check_xml(check(suite(regressed())))).find("testsuite/testcase")
    assert test.attrib == {
        "classname": "dispute",
        "name": "C9",
        "file": "prompts/dispute.gate.yaml",
    }
    failure = test.find("failure")
    assert failure.get("message") == "regressed, stably wrong"
    assert "Head: accuracy 0% (0–16%), stability 100%, answers DR-201 ×20" in failure.text
    assert "Wrong reply: The code is DR-201." in failure.text


def test_totals_add_up_by_suite_and_overall():
    first = suite(regressed(), case(), case("C2", head=None))
    second = suite(case("C1", Status.ERROR), name="tone")
    root = parse(check_xml(check(first, second)))
    assert [totals(element) for element in root] == [[3, 1, 0, 1], [1, 0, 1, 0]]
    assert totals(root) == [4, 1, 1, 1]


def test_findings_errors_and_omitted_cases_are_tests_with_distinct_names():
    findings = [SuiteFinding(s, Cause.MEAN, "It fell.") for s in (Status.REGRESSED, Status.DRIFT)]
    result = check(suite(findings=findings, omitted={Status.WEAKENED: 3}), errors=("No base.",))
    assert outcomes(check_xml(result)) == {
        "error 1": "error",
        "whole suite: mean": "failure",
        "whole suite: mean (2)": "passed",
        "unlisted cases: weakened": "failure",
    }


def test_weakenings_are_in_the_suites_output():
    root = parse(check_xml(check(suite(case(), weakenings=("C4 is removed.",)))))
    assert "C4 is removed." in root.findtext("testsuite/system-out")


def test_a_run_fails_only_where_a_requirement_does():
    cases = (
        Measurement("wrong", "", "", tally({"DR-201": 5})),
        Measurement("low", "", "", tally({"DR-201": 5}), failure="Below 90%."),
        Measurement("down", "", "", None, error="503"),
    )
    run = SuiteRun("dispute", "groq", "a-model", 0.7, cases, failures=("Too few pass.",))
    assert outcomes(run_xml(RunResult((run,)))) == {
        "wrong": "passed",
        "low": "failure",
        "down": "error",
        "whole suite: floor": "failure",
    }


def test_temperatures_share_a_test_suite():
    cases = (Measurement("C1", "", "", tally({"DR-107": 5})),)
    xml = run_xml(RunResult(tuple(SuiteRun("dispute", "", "", t, cases) for t in (0, 0.7))))
    assert len(parse(xml)) == 1
    assert list(outcomes(xml)) == ["C1 at temperature 0", "C1 at temperature 0.7"]


def test_characters_that_xml_forbids_are_spelled_out():
    xml = check_xml(check(suite(case("a\x00\x1b\ud83d\uffff é<&>"))))
    assert list(outcomes(xml)) == [r"a\x00\x1b\ud83d\uffff é<&>"]


@given(st.text(st.characters(exclude_categories=())))
@example(']]></failure><testcase name="forged"/><!-- &x; \ud800\ufffe\x0b')
def test_any_text_leaves_the_document_well_formed(text):
    examples = (Example(text, text, False, (text,), text),)
    head = tally({text: 3})
    bad = regressed(text, input=text, expected=text, notes=(text,), examples=examples, head=head)
    checked = check(suite(bad, name=text, warnings=(text,)), errors=(text,))
    measured = Measurement(text, text, text, head, examples=examples, failure=text, error=text)
    ran = RunResult((SuiteRun(text, text, text, None, (measured,), (text,), (text,)),))
    for xml in (check_xml(checked), run_xml(ran)):
        assert len(parse(xml).findall(".//testcase")) == 2
