"""Which samples the figures of net_loss count, and which findings it reports."""

from dataclasses import replace

import pytest

from gate.suites.types import BlockOn
from gate.verdict.results.check import Cause, Status
from gate.verdict.results.facts import BaseDidNotRun, Fact
from gate.verdict.stats.paired import detectable_loss
from tests.verdict.pooled import (
    BROKEN,
    DRIFTED,
    FIXED,
    HALF,
    NO_CONTROL,
    SAME,
    broken_for,
    check,
    check_all,
    findings,
    planned,
    result,
    tagged,
)
from tests.verdict.scripted import Script

UNREACHED = Script(reached=False)


@pytest.mark.parametrize(
    ("scripts", "change"),
    [
        pytest.param([*[BROKEN] * 7, broken_for(1)], (1, 0.6), id="not the repeats of flips"),
        pytest.param([HALF] * 2, (1, 1 - 2 * 4 / 7 / 20), id="the repeats, if of every case"),
        pytest.param([Script(screen="B")] * 4, (1, 1), id="only fresh pairs, once cleared"),
        pytest.param([Script(screen="B", control="!")] * 4, (1, 1), id="fresh, with no control"),
        pytest.param([*[BROKEN] * 9, DRIFTED], (0.95, 0.5), id="the control, not the baseline"),
        pytest.param([*[BROKEN] * 9, *[UNREACHED] * 11], (1, 0.55), id="unreached cases too"),
        pytest.param([Script(stored=None, control="BA")], (0.975, 1), id="a control standing in"),
    ],
)
def test_the_accuracy_counts(scripts, change):
    found = result(scripts).overall.change
    assert (found.cases, found.before, found.after) == pytest.approx((20, *change))


def test_second_samples_count_only_where_the_whole_group_had_them():
    low = tagged("low", *[Script(screen="BA")] * 4, *[SAME] * 8)
    found = result([*low, *[SAME] * 48], suite=0.5, stability=1)
    (tag,) = found.slices
    assert tag.change.after == pytest.approx(1 - 2 / 12)
    assert found.overall.change.after < 1 - 2 / 60
    assert {row.head.samples for row in found.cases[:12]} == {2}


def test_a_slices_second_samples_of_the_control_do_not_count_in_the_whole():
    low = tagged("low", *[Script(screen="BA", control="AB", stored=None)] * 12)
    found = result(low, 60, suite=0.5, stability=1)
    assert found.slices[0].change.before == 0.5
    assert found.overall.change.before > 1 - 6 / 60


def test_a_suite_that_had_second_samples_counts_them_on_both_sides():
    found = result([Script(screen="BA", control="AB", stored=None)] * 40, suite=0.5, stability=1)
    assert (found.overall.change.before, found.overall.change.after) == (0.5, 0.5)


@pytest.mark.parametrize(("size", "blocks"), [(39, True), (40, False)])
def test_cases_that_the_edit_does_not_reach_dilute_a_loss_under_the_bases_policy(size, blocks):
    plan, scripts = planned([*[BROKEN] * 4, *[UNREACHED] * (size - 4)], suite=0.1)
    plan = replace(plan, head=replace(plan.head, block_on=BlockOn.ANY_CASE))
    assert check_all([(plan, scripts)])[0][0].has_loss is blocks


def test_cases_that_an_edit_turns_into_one_request_still_count_one_by_one():
    assert result([replace(BROKEN, now_sends="the same")] * 9).has_loss


def test_unreached_cases_count_towards_stability_in_the_share_that_was_sampled_twice():
    unsteady = replace(UNREACHED, stored="ABCD")
    assert result([*[SAME] * 50, *[unsteady] * 10]).overall.stability == pytest.approx(25 / 30)


@pytest.mark.parametrize(
    ("scripts", "reported"),
    [
        pytest.param(
            tagged("a", *[BROKEN] * 10),
            [(Status.REGRESSED, "accuracy"), (Status.REGRESSED, "a")],
            id="a loss names its slice",
        ),
        pytest.param(
            tagged("wide", *tagged("a", *[BROKEN] * 12), SAME),
            [(Status.REGRESSED, "accuracy"), (Status.REGRESSED, "a")],
            id="but not one that only holds that slice",
        ),
        pytest.param(
            [*tagged("a", *[BROKEN] * 2), *[BROKEN] * 8],
            [(Status.REGRESSED, "accuracy")],
            id="nor a doubt beside it",
        ),
        pytest.param(
            tagged("a", *[BROKEN] * 3), [(Status.INCONCLUSIVE, "accuracy")], id="one doubt"
        ),
        pytest.param(
            [*tagged("a", *[BROKEN] * 3), *[FIXED] * 3],
            [(Status.INCONCLUSIVE, "a")],
            id="a doubt of a slice alone",
        ),
        pytest.param(tagged("a", *[DRIFTED] * 6), [(Status.DRIFT, "accuracy")], id="one drift"),
        pytest.param(
            [*[DRIFTED] * 6, *[BROKEN] * 2],
            [(Status.INCONCLUSIVE, "accuracy"), (Status.DRIFT, "accuracy")],
            id="a doubt beside drift",
        ),
        pytest.param(
            [*[DRIFTED] * 6, *[BROKEN] * 9],
            [(Status.REGRESSED, "accuracy"), (Status.DRIFT, "accuracy")],
            id="a loss beside drift",
        ),
        pytest.param(
            [*[DRIFTED] * 6, *[Script(screen="B")] * 2],
            [(Status.DRIFT, "accuracy")],
            id="drift beside noise",
        ),
        pytest.param(
            [*tagged("a", *[DRIFTED] * 6), *[replace(FIXED, control="A")] * 5, *[BROKEN] * 9],
            [(Status.REGRESSED, "accuracy"), (Status.DRIFT, "a")],
            id="a loss beside a slice's drift",
        ),
        pytest.param(
            [replace(BROKEN, only_in="old")] * 9,
            [(Status.WEAKENED, "accuracy")],
            id="removed cases still count",
        ),
        pytest.param(
            [*[BROKEN] * 10, Script(only_in="old")],
            [(Status.REGRESSED, "accuracy")],
            id="both commits' cases show one loss",
        ),
    ],
)
def test_each_thing_is_reported_once_and_the_worst_first(scripts, reported):
    found = result(scripts)
    assert findings(found) == reported
    for finding in found.findings:
        assert finding.cause is (Cause.SLICE if finding.remark.measured.name else Cause.MEAN)
        if finding.status.blocks:
            assert finding.remark.of_base_cases is (finding.status is Status.WEAKENED)


@pytest.mark.parametrize(
    ("script", "status", "base", "head", "control"),
    [
        (SAME, Status.UNCHANGED, 4, 2, None),
        (BROKEN, Status.BROKEN, 4, 2, None),
        (FIXED, Status.IMPROVED, 4, 2, None),
        (Script(head="AB"), Status.UNCHANGED, 4, 2, None),
        (Script(head="B", expect=""), Status.CHANGED, 4, 2, None),
        (Script(stored="ABCD", expect=""), Status.UNCHANGED, 4, 2, None),
        (Script(head="B", stored=None), Status.BROKEN, 2, 2, 2),
        (Script(only_in="new", reached=False), Status.NEW, None, 2, None),
        (Script(control="!", stored=None), Status.NEW, None, 2, None),
        (Script(head="B", control="!", stored=None), Status.INCONCLUSIVE, None, 2, None),
        (Script(head="!"), Status.ERROR, None, None, None),
    ],
)
def test_a_screened_cases_own_row(script, status, base, head, control):
    row = result([script], 6, suite=0.5).cases[0]
    counts = [tally and tally.samples for tally in (row.base, row.head, row.control)]
    assert (row.status, *counts) == (status, base, head, control)
    notes = {Status.ERROR: ("Refused.",), Status.INCONCLUSIVE: (Fact.NOTHING_TO_HOLD_IT_TO,)}
    assert row.notes == notes.get(status, ())
    assert {example.answer for example in row.examples} == set(row.head.answers if head else ())


@pytest.mark.parametrize(
    ("script", "temperature", "status"),
    [
        (Script(control="B"), 0.7, Status.UNCHANGED),
        (Script(control="B"), 0, Status.IMPROVED),
        (Script(control="B", stored=None), 0.7, Status.IMPROVED),
        (Script(head="B", stored="AB"), 0.7, Status.UNCHANGED),
        (Script(head="B", stored="AAAB"), 0.7, Status.BROKEN),
    ],
)
def test_a_flip_against_one_noisy_control_sample_must_show_against_the_baseline_too(
    script, temperature, status
):
    row = result([script, *[BROKEN] * 12], 14, temperature=temperature).cases[0]
    assert (row.status, row.control.samples) == (status, 1)


@pytest.mark.parametrize(("screen", "broken"), [("B", 10), ("BA", 0)])
def test_a_second_sample_checks_a_flip_and_enters_no_figure(screen, broken):
    found, source = check([Script(screen=screen)] * 10, 40, suite=1, stability=1)
    assert found.overall.change.broken == broken
    assert found.overall.change.after < 1 - 5 / 40
    drawn = source.by_case()
    assert [drawn[f"s{number}"] for number in range(10)] == [2] * 10
    assert 1 in drawn.values()


@pytest.mark.parametrize(("scripts", "head", "control"), [([BROKEN] * 4, 3, 1), ([HALF] * 2, 7, 5)])
def test_a_row_shows_repeats_only_if_every_case_had_them(scripts, head, control):
    row = result(scripts).cases[0]
    assert (row.head.samples, row.control.samples) == (head, control)


def test_an_unedited_case_with_no_baseline_is_unchanged():
    row = result([Script(head="B", stored=None)], prompt="old", everything=True).cases[0]
    assert (row.status, row.notes, row.base) == (Status.UNCHANGED, (), None)


def test_a_base_that_cannot_run_is_said_once():
    found = result([NO_CONTROL] * 10)
    assert found.warnings == (BaseDidNotRun("Refused.", has_baseline=True),)


@pytest.mark.parametrize(
    ("scripts", "tolerance", "expected"),
    [
        ([], 0.03, detectable_loss(20, 0, 0.05)),
        ([BROKEN, FIXED], 0.03, detectable_loss(20, 0.1, 0.05)),
        ([Script(head="AB", stored="AB")] * 20, 0.03, detectable_loss(40, 5 / 6, 0.009)),
        ([BROKEN, FIXED], 0.5, 0.5 + 1.2816 * ((0.1 + detectable_loss(20, 0.1, 0.05)) / 20) ** 0.5),
        ([], 0.9, 1),
    ],
    ids=["steady", "cases moved", "noisy", "a wide tolerance", "at most everything"],
)
def test_the_detectable_loss_passes_both_tests_and_the_tolerance(scripts, tolerance, expected):
    assert result(scripts, suite=tolerance).detectable_drop == round(expected, 3)


def test_a_steady_suites_detectable_loss_grows_with_the_suites_that_share_its_level():
    suites = [planned([Script(stored=None)] * 20, name=name, temperature=0) for name in "ab"]
    assert check_all(suites)[0][0].detectable_drop == round(detectable_loss(20, 0, 0.025), 3)
