"""A check spread over a matrix of jobs."""

import shutil

from tests.support.project import HARMFUL


def run_shards(runner, pull, numbers):
    """The merge job, with these shards of two downloaded, and the shards' own steps."""
    merge, steps = runner.pull_request(pull), []
    folder = merge.folder / "runner_temp/shards"
    for number in numbers:
        job = runner.pull_request(pull, env={"GITHUB_JOB": "shard"})
        steps.append(job.run(shard=f"{number}/2"))
        (folder / str(number)).mkdir(parents=True)
        shutil.copy(job.workspace / steps[-1].outputs["report"], folder / str(number))
    return (lambda: merge.run(merge=folder)), steps


def test_shards_and_a_merge_give_one_verdict_and_one_comment(runner, github, model):
    pull = runner.open_pull(HARMFUL)
    merge, shards = run_shards(runner, pull, (1, 2))
    assert all(step.code == 0 and step.calls > 0 for step in shards)
    assert not github.comments
    step = merge()
    assert step.result == (1, "regression")
    assert step.calls == len(model.calls)
    assert "1 of 4 cases regressed" in github.comment

    model.calls.clear()
    merge, _ = run_shards(runner, runner.update(pull), (1, 2))
    assert (merge().code, model.calls, len(github.comments)) == (1, [], 1)


def test_a_missing_shard_is_an_error(runner, github):
    pull = runner.open_pull(HARMFUL)
    assert run_shards(runner, pull, (1,))[0]().result == (3, "error")
    assert "2/2 is missing" in github.comment
    assert run_shards(runner, pull, ())[0]().result == (3, "error")


def test_after_a_merge_only_the_merge_job_refreshes(runner):
    runner.project.prompt(HARMFUL)
    head, job = runner.push(), runner.pushed()
    assert job.run(shard="1/2").outputs == {"verdict": "skipped", "calls": "0", "report": ""}
    assert job.run(merge="shards").code == 0
    assert runner.origin.edited(head) == ["baselines/dispute.json"]
