"""Which samples net_loss draws, to screen a suite and to confirm a loss."""

from collections import Counter
from dataclasses import replace

import pytest

from gate.errors import BudgetSpent
from gate.verdict.results.check import Cause, Status, Verdict
from gate.verdict.results.facts import Listed, Listing, MeanNotSettled
from gate.verdict.sampling import Stage
from tests.verdict.pooled import (
    BROKEN,
    DRIFTED,
    FIXED,
    HALF,
    NO_CONTROL,
    SAME,
    WRONG,
    check,
    check_all,
    planned,
    tagged,
)
from tests.verdict.scripted import Script, Source

UNGRADED = Script(expect="")


def screened(source):
    """How many cases had each number of samples."""
    return Counter(source.by_case(Stage.SCREEN, head=True).values())


def paired(source):
    return Counter((+source.by_case(Stage.CONFIRM, head=False)).values())


def spot_checked(source):
    return (+source.by_case(Stage.SCREEN, head=False)).keys()


def with_more_slices(count):
    return [Script(tags=tuple(map(str, range(count))))] * 2


@pytest.mark.parametrize(
    ("script", "temperature", "samples"),
    [(SAME, 0.7, {2: 25, 1: 5}), (SAME, 0, {1: 30}), (UNGRADED, 0.7, {2: 30})],
)
def test_a_harmless_edit_takes_one_sample_a_case_and_two_for_stability(
    script, temperature, samples
):
    result, source = check([script] * 30, temperature=temperature)
    assert (result.verdict, screened(source), source.drawn(head=False)) == (
        Verdict.PASS,
        samples,
        0,
    )


def test_with_no_baseline_the_control_is_sampled_as_often_as_head():
    _, source = check([Script(stored=None)] * 30)
    assert source.by_case(head=False) == source.by_case(head=True)


@pytest.mark.parametrize(
    ("broken", "tolerance", "again"),
    [(2, 0.1, False), (3, 0.1, True), (12, 0.03, True), (13, 0.16, False), (13, 0.17, True)],
)
def test_a_suite_gets_second_samples_past_half_its_tolerance_unless_it_plainly_fell(
    broken, tolerance, again
):
    _, source = check(tagged("fell", *[BROKEN] * broken), 40, suite=tolerance)
    assert (screened(source) == {2: 40}) is again


@pytest.mark.parametrize(
    ("cases", "slices", "again"), [(13, 1, True), (14, 1, False), (13, 40, True), (13, 41, False)]
)
def test_a_slice_gets_second_samples_if_it_is_low_and_few_would_be_by_luck(cases, slices, again):
    """Two broken cases have a p-value of 1 in 8."""
    low = tagged("low", BROKEN, BROKEN, *[SAME] * (cases - 2))
    _, source = check([*low, *with_more_slices(slices - 1)], 40, suite=0.5)
    drawn = source.by_case(Stage.SCREEN)
    assert all(drawn[f"s{number}"] == 2 for number in range(cases)) is again
    assert screened(source)[1]


@pytest.mark.parametrize(
    ("low", "others", "own"), [(4, 15, True), (4, 16, False), (3, 1, False), (2, 0, True)]
)
def test_five_cases_stored_as_wrong_are_checked_and_one_of_each_slice_that_could_hide_a_loss(
    low, others, own
):
    tags = "abcdefgh"
    scripts = [script for tag in tags for script in tagged(tag, *[WRONG] * low)]
    _, source = check([*scripts, *[Script(tags=tuple(tags))] * others, SAME], temperature=0)
    slices = {int(name[1:]) // low for name in spot_checked(source)}
    assert (len(slices) == 8) is own
    assert len(spot_checked(source)) < 13 if own else len(spot_checked(source)) == 5


@pytest.mark.parametrize(
    ("right", "wrong", "replaced"),
    [(1, 0, False), (2, 0, True), (2, 1, False), (19, 61, False), (20, 60, True)],
)
def test_a_control_that_is_often_right_replaces_a_baseline_of_wrong_cases(right, wrong, replaced):
    scripts = [*[Script(head="B", stored="B")] * right, *[WRONG] * wrong]
    result, source = check(scripts, temperature=0, suite=0.5)
    low = tuple(f"s{number}" for number in range(right + wrong))
    assert source.by_case(Stage.SCREEN, head=False) == dict.fromkeys(low, 1)
    assert result.notices == (Listed(Listing.BASELINE_TOO_LOW, low),) * replaced
    assert result.overall.change.broken == right * replaced


@pytest.mark.parametrize("script", [FIXED, Script(head="B", stored="ABBB"), Script(stored=None)])
def test_a_case_that_is_sometimes_right_gets_no_spot_check(script):
    _, source = check([script], temperature=0, suite=0.5)
    assert source.drawn(head=False) == (script.stored is None)


def test_a_case_whose_second_sample_is_right_gets_no_spot_check():
    _, source = check([Script(screen="BA", stored="B")] * 30)
    assert (screened(source), source.drawn(head=False)) == ({2: 30}, 0)


@pytest.mark.parametrize(
    ("scripts", "size", "pairs"),
    [
        pytest.param([BROKEN] * 9, 20, {1: 20}, id="a large loss needs one stage"),
        pytest.param([BROKEN] * 3, 20, {1: 20}, id="repeats cannot settle a steady doubt"),
        pytest.param([BROKEN] * 4, 20, {1: 16, 4: 4}, id="cases that flipped"),
        pytest.param([BROKEN] * 6, 20, {1: 14, 2: 6}, id="more of them need fewer repeats"),
        pytest.param([*[BROKEN] * 8, FIXED, FIXED], 20, {1: 10, 4: 10}, id="fixed ones too"),
        pytest.param([*[BROKEN] * 4, HALF], 20, {1: 16, 3: 4}, id="flips are most of the loss"),
        pytest.param([*[BROKEN] * 3, FIXED, *[HALF] * 4], 10, {4: 10}, id="or less than half"),
        pytest.param(
            [DRIFTED, *[Script(screen="A", head="B")] * 2], 10, {9: 10}, id="a small loss"
        ),
        pytest.param([HALF] * 6, 10, {3: 10}, id="noise repeats every case"),
        pytest.param([HALF] * 2, 10, {9: 10}, id="at most eight times"),
        pytest.param([HALF] * 2, 20, {5: 20}, id="within 100 pairs"),
        pytest.param([HALF] * 4, 60, {2: 60}, id="or two pairs a case"),
        pytest.param([*[HALF] * 4, *[WRONG] * 5], 60, {2: 58, 1: 2}, id="less the spot checks"),
        pytest.param([HALF], 10, {1: 10}, id="too little support"),
        pytest.param([*[BROKEN] * 2, HALF], 21, {1: 21}, id="too little noise"),
    ],
)
def test_the_second_stage_repeats_what_can_settle_the_suspicion(scripts, size, pairs):
    assert paired(check(scripts, size, stability=1)[1]) == pairs


def test_a_flip_that_a_fresh_pair_shows_again_needs_no_second_sample():
    assert screened(check([BROKEN] * 13, 40)[1]) == {2: 25, 1: 15}


def test_a_suspect_slice_is_confirmed_along_with_twenty_other_cases():
    result, source = check(tagged("fell", *[BROKEN] * 9), 40, suite=0.5)
    assert (result.has_loss, paired(source)) == (True, {1: 29})


def test_only_a_suspects_cases_with_no_control_get_more_samples_of_head():
    _, source = check([NO_CONTROL, *tagged("fell", NO_CONTROL, *[BROKEN] * 9)], suite=0.9)
    drawn = source.by_case(Stage.CONFIRM, head=True)
    assert {name: count for name, count in drawn.items() if count != 1} == {"s1": 2}


def test_the_whole_suite_is_repeated_first_and_then_the_likeliest_slice_with_what_is_left():
    """Of 100 pairs, each stage of the whole takes 45."""
    _, source = check([*tagged("a", *[HALF] * 3), *tagged("b", *[HALF] * 2)], 45, stability=1)
    assert paired(source) == {2: 42, 5: 3}


def test_a_slice_that_needs_fewer_repeats_takes_none_from_the_whole():
    noisy = [Script(screen="AB", head=letter, control=letter, stored="AB") for letter in "AABB"]
    _, source = check([*tagged("a", *[HALF] * 6), *noisy], 10, stability=1)
    assert paired(source) == {4: 10}


@pytest.mark.parametrize(("size", "pairs"), [(10, {2: 10}), (52, {2: 52})])
def test_stability_takes_two_pairs_of_each_case(size, pairs):
    assert paired(check([Script(head="AB", expect="")] * size, size)[1]) == pairs


def test_a_whole_suite_that_is_confirmed_ends_the_work_on_its_slices():
    scripts = [*tagged("fell", *[BROKEN] * 5), *[BROKEN] * 5]
    assert paired(check(scripts)[1]) == {1: 20}


def test_a_slice_that_is_confirmed_does_not_end_the_work_on_another():
    scripts = [*tagged("a", *[BROKEN] * 10), *tagged("b", *[BROKEN] * 6)]
    assert paired(check(scripts, suite=0.9)[1]) == {1: 14, 3: 6}


def test_slices_that_share_cases_share_their_repeats():
    scripts = tagged("a", *tagged("b", *[BROKEN] * 7), BROKEN)
    assert paired(check(scripts, suite=0.9)[1]) == {1: 12, 2: 8}


@pytest.mark.parametrize(("broken", "pairs"), [(3, 0), (10, 20)])
def test_a_shard_confirms_only_what_has_clearly_fallen(broken, pairs):
    assert check([BROKEN] * broken, shards=2)[1].drawn(Stage.CONFIRM, head=False) == pairs


def limited(calls):
    class Limited(Source):
        call_limit = calls
        calls_made = property(Source.drawn)

        def stream(self, *key):
            stream = super().stream(*key)

            async def take(count):
                if self.calls_made + max(count - len(stream.taken), 0) > calls:
                    raise BudgetSpent("No more calls.")
                return await type(stream).take(stream, count)

            stream.take = take
            return stream

    return Limited


@pytest.mark.parametrize(
    ("script", "verdict"), [(BROKEN, Verdict.REGRESSION), (SAME, Verdict.ERROR)]
)
def test_a_call_limit_keeps_calls_for_confirming_only_if_the_suite_plainly_fell(script, verdict):
    result, source = check([script] * 82, temperature=0, source=limited(80))
    kept = script is BROKEN
    assert result.verdict is verdict
    assert (source.drawn(Stage.SCREEN) < 80) is kept
    left_out = [case for case in result.cases if case.status is Status.ERROR]
    assert len(left_out) == 82 - source.drawn(Stage.SCREEN)
    assert all(("max-calls" in case.notes[0]) is kept for case in left_out)


def test_under_a_call_limit_every_suite_gets_a_part_of_the_first_look():
    suites = [planned([BROKEN] * 45, name=name, temperature=0) for name in "ab"]
    assert all(result.overall for result in check_all(suites, limited(80))[0])


def test_second_samples_leave_the_calls_that_are_kept_for_confirming():
    _, source = check([BROKEN] * 10, 40, source=limited(100))
    assert screened(source) == {2: 25, 1: 15}


def test_those_calls_also_serve_cases_with_no_control():
    assert check([NO_CONTROL] * 12, source=limited(90))[0].has_loss


def test_under_a_call_limit_one_suite_is_confirmed_before_the_next_gets_more():
    suites = [planned([BROKEN] * 10, 10, name=name, temperature=0) for name in "ab"]
    results, _ = check_all(suites, limited(40))
    assert [result.verdict for result in results] == [Verdict.REGRESSION, Verdict.INCONCLUSIVE]


def test_running_out_of_calls_while_confirming_is_said_once_for_the_suite():
    result, _ = check([replace(BROKEN, control="$")] * 9)
    found = [(finding.status, finding.cause, finding.remark) for finding in result.findings]
    assert found == [(Status.INCONCLUSIVE, Cause.MEAN, MeanNotSettled("No more calls."))]
    assert (result.verdict, result.detectable_drop) == (Verdict.INCONCLUSIVE, None)
