"""A suite with no labels, as a pull request meets it."""

from gate.report.advice import ACCEPT_LABEL
from tests.side_by_side.support import PROMPT, Desk
from tests.support.project import Project

HARMFUL = PROMPT.replace("Be kind.", "Be rude to every 2.") + "Reword.\n"


def test_it_blocks_is_reused_is_accepted_and_merges_for_nothing(runner, github, model, tmp_path):
    files = Desk(Project(tmp_path / "desk"), model).project
    suite, prompt = "prompts/desk.gate.yaml", "prompts/desk.md"
    runner.merge(runner.open_pull({suite: files.read(suite), prompt: PROMPT}))
    pull = runner.open_pull({prompt: HARMFUL})
    assert runner.pull_request(pull, "opened").run().code == 1
    first = github.comment.partition("\n")[2].partition("**Next:**")[0]
    assert "| Old reply | New reply |" in first
    assert "Line 2 of `prompts/desk.md`" in first

    again = runner.pull_request(runner.update(pull)).run()
    assert (again.code, again.calls) == (1, 0)
    assert first in github.comment.replace(
        "This suite is as it was when it was last measured, so that verdict stands.\n\n", ""
    )

    accepted = runner.pull_request(pull, "labeled", ACCEPT_LABEL).run()
    assert (accepted.result, accepted.calls) == ((0, "pass"), 0)
    runner.merge(pull)
    merged = runner.pushed().run()
    assert (merged.code, merged.calls) == (0, 0)
