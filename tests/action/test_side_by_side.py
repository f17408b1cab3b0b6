"""A suite with no labels, as a pull request meets it."""

from gate.report.advice import ACCEPT_LABEL
from tests.side_by_side.support import PROMPT, Desk

HARMFUL = PROMPT.replace("Be kind.", "Be rude to every 2.") + "Reword.\n"


def test_it_blocks_is_reused_is_accepted_and_merges_for_nothing(runner, github, model):
    Desk(runner.project, model)
    runner.push()
    runner.project.prompt(HARMFUL, "desk")
    pull = runner.open_pull()
    assert runner.pull_request(pull, "opened").run().code == 1
    first = github.comment.partition("\n")[2].partition("<details>")[0]
    assert "| Old reply | New reply |" in first
    assert "Line 2 of `prompts/desk.md`" in first

    again = runner.pull_request(runner.update(pull)).run()
    assert (again.code, again.calls) == (1, 0)
    assert all(block in github.comment for block in first.split("\n\n"))

    accepted = runner.pull_request(pull, "labeled", ACCEPT_LABEL).run()
    assert (accepted.result, accepted.calls) == ((0, "pass"), 0)
    runner.merge(pull)
    merged = runner.pushed().run()
    assert (merged.code, merged.calls) == (0, 0)
