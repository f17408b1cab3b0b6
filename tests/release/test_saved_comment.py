"""A pull request comment that a release wrote, with its saved verdicts and acceptance."""

import base64
import json
import zlib

import pytest

from gate.flows.pull_request.saved_state import marker, read_marker
from tests.release.scenario import LABEL, SECOND
from tests.support.github_server import BOT
from tests.support.runner import Runner


@pytest.fixture
def runner(released, github, tmp_path):
    return Runner(github, released, tmp_path / "runs")


def open_pull(runner, release, comment, *labels):
    release.copy_into(runner.project, "change")
    pull = runner.open_pull(labels=list(labels))
    runner.github.add_comment(pull.number, BOT, release.text(f"comment-{comment}.txt"))
    return pull


def unpack(comment):
    return json.loads(zlib.decompress(base64.b64decode(comment.split()[2])))


def only_old_fields(new, old):
    """`new` without the fields that later releases added."""
    if isinstance(old, dict):
        return {key: only_old_fields(new[key], old[key]) for key in old}
    if isinstance(old, list):
        return [only_old_fields(*pair) for pair in zip(new, old, strict=True)]
    return new


def suites_named(report, flag):
    return tuple(suite["name"] for suite in report["suites"] if suite[flag])


@pytest.mark.parametrize("name", ["blocking", "accepted"])
def test_the_saved_state_is_read_whole(release, name):
    """This holds even when a new method no longer reuses the old verdicts."""
    comment = release.text(f"comment-{name}.txt")
    identity, state = read_marker(comment)
    verdicts = [saved.to_result().verdict for saved in state.verdicts.values()]
    assert verdicts == ["regression", "regression", "pass"]
    written = marker(identity, state, str)
    assert only_old_fields(unpack(written), unpack(comment)) == unpack(comment)


def test_the_saved_state_keeps_blame_and_slices():
    _, state = read_marker(SECOND.text("comment-accepted.txt"))
    saved = next(s for s in state.verdicts.values() if s.name == "tickets").to_result()
    assert (saved.blame.answer, len(saved.blame.culprits)) == ("one", 1)
    assert saved.blame.recovered.good == saved.blame.recovered.tried > 0
    refund = next(found for found in saved.slices if found.slice.name == "refund")
    assert (refund.change.before, refund.change.after, refund.now_answered) == (1, 0, "fraud")


def test_a_verdict_of_the_old_method_is_measured_again(runner, release, model):
    pull = open_pull(runner, release, "blocking")
    step = runner.pull_request(pull).run(**release.inputs)
    assert (step.result, suites_named(step.report, "reused")) == ((1, "regression"), ())
    model.calls.clear()
    again = runner.pull_request(pull).run(**release.inputs)
    assert (suites_named(again.report, "reused"), model.calls) == (release.losing, [])
    for new, old in zip(
        again.report["suites"], release.json("check-reused.json")["suites"], strict=True
    ):
        assert set(old) <= set(new)


@pytest.mark.parametrize("remeasure", ["false", "true"])
def test_the_acceptance_still_holds(runner, release, github, remeasure):
    pull = open_pull(runner, release, "accepted", LABEL)
    step = runner.pull_request(pull).run(remeasure=remeasure, **release.inputs)
    assert step.result == (0, "pass")
    assert suites_named(step.report, "accepted") == release.losing
    assert "Accepted by maintainer" in github.comment


def test_the_acceptance_covers_no_later_edit(runner, release):
    pull = open_pull(runner, release, "accepted", LABEL)
    release.edit_harmlessly(runner.project)
    step = runner.pull_request(runner.update(pull)).run(**release.inputs)
    assert step.result == (1, "regression")
    assert set(suites_named(step.report, "accepted")) == set(release.losing) - {release.edited}
