"""What every verdict promises, over seeded random suites, edits and faults in either arm."""

import random
from dataclasses import replace
from functools import cache
from statistics import fmean

import pytest

from gate.report.view import Look, suite_view
from gate.suites.types import BlockOn
from gate.verdict.results.check import Status, Verdict
from gate.verdict.results.facts import Fact
from tests.verdict.worlds import Fault, World, any_world, decide, edited, fault, sound_world


def is_plain_pass(result):
    return suite_view(result).look is Look.PASS


@cache
def passes():
    worlds = [(seed, any_world(random.Random(seed))) for seed in range(300)]
    results = [(seed, world, decide(world, seed)[0]) for seed, world in worlds]
    found = [(seed, world, result) for seed, world, result in results if is_plain_pass(result)]
    assert 60 < len(found) < 240
    return found


def test_a_plain_pass_never_shows_a_loss_beyond_the_tolerance():
    for seed, world, result in passes():
        alone, most = world.block_on is BlockOn.ANY_CASE, world.tolerance
        if change := result.overall.change:
            allowed = max(most.suite, most.case / change.cases if alone else 0)
            assert change.before - change.after <= allowed + 1e-9, seed
        for found in result.slices:
            lost = found.change.before - found.change.after
            assert not found.moved or lost <= most.slice + 1e-9, seed
        for case in result.cases if alone else ():
            if case.head and (before := case.control or case.base):
                assert before.accuracy - case.head.accuracy <= most.case + 1e-9, seed


def test_a_check_that_could_not_have_failed_is_no_plain_pass():
    """Whatever passes plainly would not have, had the edit made every reply wrong."""
    for seed, world, _ in passes():
        ruined = replace(world, head=[0] * len(world.head), unreached=frozenset())
        assert not is_plain_pass(decide(ruined, seed)[0]), seed


@pytest.mark.parametrize("is_app", [False, True])
def test_drift_has_its_own_headline_and_is_not_blamed(is_app):
    for seed in range(40):
        world = sound_world(random.Random(seed))
        today = [0 if n % 3 < 2 else p for n, p in enumerate(world.base)]
        result, _ = decide(replace(world, base=today, head=today, is_app=is_app), seed)
        view = suite_view(result)
        assert not is_plain_pass(result) and not result.has_loss, seed
        if is_app:
            assert result.verdict in (Verdict.ERROR, Verdict.INCONCLUSIVE), seed
        elif result.verdict is Verdict.PASS:
            assert view.look is Look.DRIFT and view.headline.startswith("provider drift"), seed


@pytest.mark.parametrize("block_on", BlockOn)
def test_an_applications_broken_control_seldom_stops_a_harmless_edit_and_is_never_shown(block_on):
    rates = [0.8] * (6 if block_on is BlockOn.ANY_CASE else 50)
    world = World(block_on, rates, [0] * len(rates), rates, is_app=True)
    results = [decide(world, seed)[0] for seed in range(60)]
    assert sum(result.verdict is Verdict.ERROR for result in results) <= 12
    assert all(result.overall.change.before > 0.6 for result in results)
    assert any(Fact.CONTROL_IS_LOW in result.warnings for result in results)


def test_a_control_that_fails_excuses_nothing_and_is_never_shown():
    for seed in range(80):
        rng = random.Random(seed)
        world = sound_world(rng)
        head = [0 if n % 2 == 0 else p for n, p in enumerate(world.base)]
        cases = frozenset(range(0, len(head), rng.choice([1, 2])))
        failing = replace(fault(0, rng), cases=cases, rate=1)
        result, _ = decide(replace(world, head=head, control_fault=failing), seed)
        assert result.has_loss or (result.verdict is Verdict.INCONCLUSIVE and len(head) == 12), seed
        assert result.overall.change.before == pytest.approx(fmean(world.base), abs=0.15), seed
        assert not any(case.control for case in result.cases if int(case.id) in cases), seed


@pytest.mark.parametrize("block_on", BlockOn)
def test_a_control_that_fails_half_the_time_hides_no_loss(block_on):
    size = 10 if block_on is BlockOn.ANY_CASE else 100
    failing = Fault("empty", frozenset(range(size)), 0.5)
    world = World(block_on, [1] * size, [1] * size, [0.55] * size, control_fault=failing)
    assert all(decide(world, seed)[0].has_loss for seed in range(10))


def test_stray_failures_on_both_sides_block_nothing():
    blocked = 0
    for seed in range(100):
        world = sound_world(rng := random.Random(seed))
        stray = Fault(rng.choice(["empty", "refused"]), frozenset(range(len(world.base))), 0.1)
        blocked += decide(replace(world, head_fault=stray, control_fault=stray), seed)[0].has_loss
    assert blocked <= 1


def test_two_versions_that_are_both_refused_are_neither_blamed_nor_passed():
    refused = Fault("refused", frozenset(range(20)))
    for block_on in BlockOn:
        world = World(block_on, *[[1] * 50] * 3, head_fault=refused, control_fault=refused)
        result, _ = decide(world)
        assert result.verdict is Verdict.ERROR
        assert [case.status for case in result.cases[:20]] == [Status.ERROR] * 20
        assert result.overall.change.before == 1


@pytest.mark.parametrize("block_on", BlockOn)
def test_the_interval_covers_the_true_change(block_on):
    covered = []
    for seed in range(400):
        world = sound_world(rng := random.Random(seed))
        if world.block_on is block_on and world.temperature and len(world.base) < 80:
            world = replace(world, head=edited(world.base, rng))
            if interval := decide(world, seed)[0].overall.change.interval:
                covered.append(interval[0] - 1e-9 <= world.gain <= interval[1] + 1e-9)
    assert len(covered) > 50
    assert fmean(covered) >= 0.93


def test_cases_that_are_cleared_early_do_not_lift_the_headline():
    world = World(BlockOn.ANY_CASE, [1] * 100, [1] * 100, [0.85] * 100)
    results = [decide(world, seed)[0] for seed in range(5)]
    assert fmean(r.overall.change.after for r in results) == pytest.approx(0.85, abs=0.015)


def test_one_case_has_an_interval_that_means_something_or_none():
    lost, same = (decide(World(BlockOn.ANY_CASE, [1], [1], [p]))[0] for p in (0, 1))
    assert lost.overall.change.interval[1] < -0.4
    assert same.overall.change.interval is None


@pytest.mark.parametrize("block_on", BlockOn)
@pytest.mark.parametrize("cases", [300, 1050, 3000])
def test_a_call_limit_leaves_enough_to_confirm_a_collapse(block_on, cases):
    world = World(block_on, [1] * cases, [1] * cases, [0] * cases, call_limit=2000)
    assert decide(world)[0].has_loss


def test_a_call_limit_does_not_make_a_low_control_believed():
    low = [0] * 15 + [1] * 45
    world = World(BlockOn.NET_LOSS, [1] * 60, low, low, 0, is_app=True, call_limit=150)
    result, _ = decide(world)
    assert result.verdict is Verdict.ERROR
    assert result.overall.change.before == 1
