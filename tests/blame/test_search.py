"""The search on simulated edits. benchmarks/blame.py measures the same with more trials."""

import asyncio
import random

import pytest

from benchmarks.blame import (
    BORDERLINE,
    COLUMNS,
    SCENARIOS,
    Scenario,
    SimulatedEdit,
    borderline_row,
    trial,
)
from gate.verdict.blame.search import find_cause
from gate.verdict.results.blame import Answer, Share
from gate.verdict.stats import settings
from tests.test_docs import page


@pytest.mark.parametrize("scenario", [s for s in SCENARIOS if s.hunks <= 100], ids=lambda s: s.name)
def test_it_gives_the_right_answer_and_names_no_innocent_part(scenario):
    rng = random.Random(1)
    outcomes = [asyncio.run(trial(scenario, rng)) for _ in range(10)]
    assert sum(right for right, _, _ in outcomes) >= 9
    assert not any(wrong for _, wrong, _ in outcomes)


def search(scenario):
    edit = SimulatedEdit(scenario, random.Random(1))
    broken = [edit.broken_case(number) for number in range(scenario.cases)]
    return edit, asyncio.run(find_cause(edit.parts, broken, [], edit))


def test_a_part_that_flips_one_case_of_many_is_not_named():
    scenario = Scenario("", cases=12, culprits=2, seen=4, harm=lambda on, case: on[case == 0])
    edit, blame = search(scenario)
    assert (blame.culprits, blame.recovered) == (((edit.culprits[0],),), Share(11, 12, 12))


def test_it_stops_at_its_own_budget(monkeypatch):
    monkeypatch.setattr(settings, "BLAME_MOST_SAMPLES", 30)
    _, blame = search(Scenario(""))
    assert (blame.answer, blame.culprits) == (Answer.UNFINISHED, ())
    assert blame.samples <= 30


def test_the_published_table_has_the_benchmarks_rows():
    text = page("benchmarks/README.md")
    assert f"| {' | '.join(COLUMNS)} |" in text
    assert all(f"| {s.name} | {s.hunks:,} | {s.cases} |" in text for s in SCENARIOS)
    assert all(
        f"| {s.name} | {s.cases} | {s.borderline} | {s.flips_on} |" in text for s in BORDERLINE
    )


def test_a_published_row_with_borderline_cases_is_what_the_benchmark_gives():
    cells = asyncio.run(borderline_row(BORDERLINE[0], 250))
    assert f"| {' | '.join(cells)} |" in page("benchmarks/README.md")
