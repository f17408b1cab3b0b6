"""Each level of net_loss, at its edge. The scripts say what every single sample is."""

from dataclasses import replace

import pytest

from gate.messages import App
from gate.verdict.results.check import Cause, Status, Verdict
from gate.verdict.results.facts import GroupDrifted, GroupFell
from tests.verdict.pooled import (
    BROKEN,
    DRIFTED,
    FIXED,
    HALF,
    NO_CONTROL,
    SAME,
    broken_for,
    check_all,
    findings,
    planned,
    result,
    tagged,
)
from tests.verdict.scripted import Script


@pytest.mark.parametrize(("cases", "blocks"), [(8, False), (9, True)])
def test_the_first_stage_has_a_quarter_of_the_level_and_its_pairs_count_once(cases, blocks):
    """1 in 2^9 is under 0.225%, and 1 in 2^8 is not. The second stage finds nothing."""
    assert result([broken_for(1)] * cases).has_loss is blocks


@pytest.mark.parametrize(("twice", "blocks"), [(1, False), (2, True)])
def test_the_two_stages_are_combined_as_one_normal_statistic(twice, blocks):
    """2.47 standard errors are needed. Four losses and then five make 2.40, and six 2.61."""
    assert result([*[broken_for(3)] * twice, *[broken_for(2)] * (4 - twice)]).has_loss is blocks


@pytest.mark.parametrize(("cases", "blocks"), [(6, False), (7, True)])
def test_stability_has_one_stage_with_all_of_its_level(cases, blocks):
    """1 in 2^7 is under 0.9%."""
    found = result([Script(head="AB", expect="")] * cases, cases)
    status = Status.REGRESSED if blocks else Status.INCONCLUSIVE
    assert findings(found) == [(status, "stability")]
    assert found.findings[0].cause is Cause.STABILITY


@pytest.mark.parametrize(("cases", "blocks"), [(9, False), (10, True)])
def test_suspect_slices_take_half_of_the_level_however_many_they_are(cases, blocks):
    scripts = [*tagged("a", *[broken_for(1)] * 5), *tagged("b", *[broken_for(1)] * (cases - 5))]
    assert result(scripts).has_loss is blocks


def test_a_new_case_does_not_make_the_same_cases_a_second_suspect():
    assert result([*[broken_for(1)] * 9, Script(only_in="new", reached=False)]).has_loss


@pytest.mark.parametrize(("others", "blocks"), [(0, True), (6, False)])
def test_slices_share_their_level(others, blocks):
    """Six cases of a tag break, in an even trade. The more tags move, the less that shows."""
    scripts = [*tagged("fell", *[BROKEN] * 6), *[FIXED] * 6]
    for number in range(others):
        scripts += tagged(f"level {number}", *[BROKEN, FIXED] * 3)
    assert result(scripts).has_loss is blocks


@pytest.mark.parametrize(
    ("cases", "verdict"), [(9, Verdict.INCONCLUSIVE), (10, Verdict.REGRESSION)]
)
def test_the_baseline_alone_must_show_much_more_than_a_control(cases, verdict):
    """The whole suite has half of 0.1%, and ten broken cases have a mid-p of 1 in 2^11."""
    assert result([NO_CONTROL] * cases).verdict is verdict


@pytest.mark.parametrize(("cases", "blocks"), [(11, False), (12, True)])
def test_with_no_control_every_other_group_shares_the_other_half(cases, blocks):
    """There are four groups, and 1 in 2^13 is just under an eighth of 0.1%."""
    scripts = [*tagged("fell", *[NO_CONTROL] * cases), *tagged("level", SAME, SAME)]
    assert result(scripts, suite=0.9).has_loss is blocks


def test_suites_share_the_chance_of_a_false_alarm():
    """Nine losses in the first stage are just enough for one suite."""
    results, _ = check_all([planned([broken_for(1)] * 9, name=name) for name in "ab"])
    assert not any(found.has_loss for found in results)


@pytest.mark.parametrize(("suites", "blocks"), [(1, True), (2, False)])
def test_suites_share_the_chance_that_an_even_trade_blocks(suites, blocks):
    """Four broken cases have a mid-p of 3%."""
    results, _ = check_all([planned([BROKEN] * 4, name=f"s{n}") for n in range(suites)])
    assert results[0].has_loss is blocks


@pytest.mark.parametrize(
    ("scripts", "change", "needed"),
    [
        ([BROKEN] * 4, (1, 0.8), None),
        ([BROKEN] * 3, (1, 0.85), 42),
        ([NO_CONTROL] * 4, (1, 0.8), 86),
        ([NO_CONTROL, *[BROKEN] * 2], (1, 0.85), 42),
        ([NO_CONTROL, BROKEN], (1, 0.9), 62),
        ([*[NO_CONTROL] * 2, BROKEN], (1, 0.85), 120),
        ([broken_for(1)] * 4, (1, 0.8), 31),
        ([HALF] * 2, (1, 1 - 2 * 4 / 7 / 20), 85),
    ],
)
def test_a_doubt_says_how_many_cases_would_meet_the_level_that_it_missed(scripts, change, needed):
    (found,) = result(scripts).findings
    assert (found.status.blocks, found.cause) == (needed is None, Cause.MEAN)
    assert found.cases_needed == needed
    whole = found.remark.measured
    assert found.remark == GroupFell(whole, pytest.approx(change), 20, 0.03, False, needed)


@pytest.mark.parametrize(("other", "doubted"), [("B|A", False), ("BB|A", True)])
def test_a_noisy_drop_that_fresh_pairs_do_not_support_is_cleared(other, doubted):
    """The two stages need a p-value of 0.2 or less. These have 0.32 and 0.17."""
    found = result([replace(HALF, head="BB|A"), replace(HALF, head=other)])
    assert findings(found) == [(Status.INCONCLUSIVE, "accuracy")] * doubted


def test_fresh_pairs_cannot_clear_the_loss_of_a_case_that_has_none():
    found = result([NO_CONTROL, *[Script(screen="B")] * 2])
    assert findings(found) == [(Status.INCONCLUSIVE, "accuracy")]


@pytest.mark.parametrize("script", [BROKEN, Script(stored="B")], ids=["down", "up"])
@pytest.mark.parametrize(("cases", "drifts"), [(5, False), (6, True)])
def test_a_move_with_nothing_edited_is_drift_if_luck_cannot_explain_it(script, cases, drifts):
    found = result([script] * cases, prompt="old", everything=True)
    change = (1, 0.7) if script is BROKEN else (0.7, 1)
    assert findings(found) == [(Status.DRIFT, "accuracy")] * drifts
    for finding in found.findings:
        assert finding.cause is Cause.MEAN
        assert finding.remark == GroupDrifted(finding.remark.measured, change, of_control=False)
    assert found.cases[0].status is (Status.DRIFT if drifts else Status.UNCHANGED)


@pytest.mark.parametrize(
    ("cases", "noisy", "drifts"),
    [(3, False, False), (4, False, True), (5, True, False), (6, True, True)],
)
def test_a_control_that_fell_too_is_drift_and_noise_makes_that_harder(cases, noisy, drifts):
    found = result([*[DRIFTED] * cases, replace(SAME, screen="AB" if noisy else "A")])
    assert findings(found) == [(Status.DRIFT, "accuracy")] * drifts
    for finding in found.findings:
        assert (finding.cause, finding.remark.of_control) == (Cause.MEAN, True)
        assert finding.remark.change == pytest.approx((1, 1 - cases / 20))


@pytest.mark.parametrize(("cases", "drifts"), [(5, False), (6, True)])
def test_a_control_that_stands_in_for_another_models_baseline_shows_drift(cases, drifts):
    fell, level = Script(head="b", control="b"), Script(head="a", control="a")
    found = result([*[fell] * cases, *[level] * (20 - cases)])
    assert findings(found) == [(Status.DRIFT, "accuracy")] * drifts


def test_drift_is_measured_only_between_a_control_and_a_current_baseline():
    drift = result([*[DRIFTED] * 6, *[NO_CONTROL] * 2]).findings[-1]
    assert drift.remark.change == pytest.approx((1, 1 - 6 / 18))
    stale = result([*[DRIFTED] * 6, *[BROKEN] * 9], recorded_with="older")
    assert findings(stale) == [(Status.REGRESSED, "accuracy")]


@pytest.mark.parametrize(("cases", "status"), [(5, Status.INCONCLUSIVE), (6, Status.ERROR)])
def test_an_applications_low_control_is_doubted_even_where_noise_may_explain_it(cases, status):
    app = App("app", ".", ("run",), None, (), (), {}, None)
    found = result([*[DRIFTED] * cases, Script(screen="AB")], app=app)
    assert [(finding.status, finding.cause) for finding in found.findings] == [
        (status, Cause.CONTROL)
    ]


def test_being_less_stable_is_no_loss_if_it_comes_from_being_right_more_often():
    assert findings(result([Script(head="AB", control="B", stored="B")] * 20)) == []


@pytest.mark.parametrize(
    ("empty", "of_head", "blocks"), [(10, 0, False), (11, 0, True), (11, 1, False)]
)
def test_a_control_that_is_empty_far_more_often_than_head_excuses_nothing(empty, of_head, blocks):
    """1 in 2^11 is under 0.05%. No one case has more than a stray empty reply."""
    scripts = [*[Script(head="B", control="_|B")] * empty, *[Script(head="_|A")] * of_head]
    assert result(scripts).has_loss is blocks


def test_an_empty_control_is_believed_where_the_baseline_is_empty_half_the_time():
    assert not result([Script(head="B", control="_", stored="AA__")] * 14).has_loss
