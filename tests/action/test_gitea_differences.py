"""Where Gitea differs from GitHub, on the stand-in. tests/forge has the real one."""

import json

import pytest

from gate.flows.push_baselines import side_branch
from gate.report.advice import ACCEPT_LABEL
from tests.support.github_server import PERSONAL, refusal
from tests.support.project import BENIGN, HARMFUL

SIDE = side_branch("main")
WORSE = HARMFUL + "never -> DR-201\n"


@pytest.fixture(autouse=True)
def _as_gitea(github):
    github.gitea = True


def relabel(runner, pull, added=(), removed=()):
    pull.labels = [name for name in pull.labels if name not in removed] + list(added)
    changes = {
        "added_labels": [{"name": name} for name in added] or None,
        "removed_labels": [{"name": name} for name in removed] or None,
    }
    payload = {"action": "label_updated", "pull_request": pull.json(), "changes": changes}
    return runner.job("pull_request", payload, commit=pull.head).run()


def test_a_label_names_who_added_it_and_moves_the_anchor(runner, github):
    pull = runner.open_pull(HARMFUL)
    red = runner.pull_request(pull, "opened").run()
    assert (red.code, red.said("warning")) == (1, "")
    assert relabel(runner, pull, ["docs", ACCEPT_LABEL]).code == 0
    assert "Accepted by maintainer" in github.comment
    runner.merge(pull)
    assert runner.pushed().run().code == 0
    baseline = json.loads(runner.origin.read("baselines/dispute.json"))
    assert baseline["cases"]["C3"]["anchor"]["right"] == 0


def test_a_label_that_stays_while_the_list_is_replaced_accepts_nothing_new(runner):
    pull = runner.open_pull(HARMFUL)
    assert relabel(runner, pull, [ACCEPT_LABEL]).code == 0
    runner.update(pull, WORSE)
    assert relabel(runner, pull, [ACCEPT_LABEL, "docs"], [ACCEPT_LABEL]).code == 1


def test_a_declined_push_is_proposed_and_other_pull_requests_are_left_alone(runner, github):
    runner.origin.protect("main", "error: Internal Server Error")
    runner.origin.git("branch", "release", "main")
    tip = runner.origin.tip()
    others = [
        github.add_pull("feature", tip, body="Mine"),
        github.add_pull(SIDE, tip, body="Mine", source="someone/prompts"),
        github.add_pull(SIDE, tip, body="Mine", target="release"),
    ]
    runner.project.prompt(BENIGN)
    runner.push()
    refused = runner.pushed().run()
    assert (refused.code, SIDE in refused.said("error")) == (3, True)
    assert "set `github-token` to a user's token" in refused.said("error")
    for _ in range(2):
        assert "pull request 4" in runner.pushed().run(github_token=PERSONAL).summary
    assert [pull.body for pull in others] == ["Mine"] * 3
    assert runner.origin.edited("main", SIDE) == ["baselines/dispute.json"]


def test_a_token_that_may_not_read_its_own_name_posts_no_second_comment(runner, github):
    github.intercept = lambda call: refusal(403, "read:user") if "/user" in call.path else None
    job = runner.pull_request(runner.open_pull(HARMFUL))
    steps = [job.run(github_token=PERSONAL) for _ in range(2)]
    assert len(github.comments) == 1
    assert "Gitea answered 403: read:user" in steps[1].said("warning")


def test_accepted_losses_that_cannot_be_read_are_reported(runner, github):
    github.intercept = lambda call: refusal(404, "No") if "/pulls" in call.path else None
    step = runner.job("workflow_dispatch").run()
    assert (step.code, "Accepted losses could not be read" in step.said("warning")) == (0, True)


def test_when_every_branch_declines_the_advice_is_not_about_permissions(runner):
    runner.origin.protect(f"main\nrefs/heads/{SIDE}", "No.")
    runner.project.prompt(BENIGN)
    runner.push()
    step = runner.pushed().run()
    assert step.code == 3
    assert f"Let the job push to {SIDE}." in step.said("error")
    assert "contents: write" not in step.said("error")
