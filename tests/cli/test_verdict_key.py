"""A verdict is reused while its key holds, so the key must cover all that decided it."""

import json

import pytest

from gate.flows.prepare.local_base import local_trees
from gate.flows.prepare.suites import prepare_check
from gate.flows.selection import Selection
from gate.flows.workspace import open_workspace
from tests.support.project import BENIGN, CASES, PROMPT

REACHED = [case | {"vars": {"new": n < 2}} for n, case in enumerate(CASES)]
KEYS = {"block_on": "net_loss", "template": "jinja", "cases": REACHED}
BASE = PROMPT + "{% if new %}{% endif %}"


def key(project, other=PROMPT):
    """Of an edit that reaches the first two cases."""
    project.commit()
    project.prompt(PROMPT + "{% if new %}Be brief.{% endif %}")
    project.prompt(other, "other")
    prepared = prepare_check(local_trees(open_workspace(project.root), None), Selection())
    project.git("checkout", "--", ".")
    return prepared.suites[0].static_result.key


def with_last(**changes):
    return [*REACHED[:3], REACHED[3] | changes]


@pytest.fixture
def first(project, model):
    project.suite(text=BASE, **KEYS)
    project.suite("other", block_on="net_loss")
    project.release()
    return key(project)


@pytest.mark.parametrize(
    ("keys", "same"),
    [
        ({"cases": with_last(id="renamed")}, True),
        ({"cases": with_last(tags=["de"])}, False),
        ({"cases": with_last(tolerance={"case": 0.2})}, False),
        ({"cases": REACHED[:3]}, False),
        ({"block_on": "any_case"}, False),
        ({"tolerance": {"total": 0.05}}, False),
    ],
)
def test_the_key_follows_the_bases_rules_and_its_unreached_cases(project, first, keys, same):
    project.suite(**KEYS | keys)
    assert (key(project) == first) is same


def test_the_key_follows_the_baseline(project, first):
    baseline = project.baseline()
    baseline["cases"]["C1"]["anchor"]["right"] = 1
    project.write("baselines/dispute.json", json.dumps(baseline))
    assert key(project) != first


def test_the_key_follows_the_suites_that_share_the_level(project, first):
    assert key(project, other=BENIGN) != first
