import pytest

from tests.support.project import BENIGN, HARMFUL


@pytest.fixture
def shards(tmp_path):
    return tmp_path / "shards"


def measure(project, folder, *names):
    for name in names:
        path = folder / f"shard-{name.replace('/', '-of-')}.jsonl"
        assert project.gate("check", "--shard", name, "--shard-file", path).code == 0


def test_shards_share_the_work_and_the_merge_gives_one_verdict(gated, model, shards, monkeypatch):
    gated.prompt(HARMFUL)
    whole = gated.check()
    model.calls.clear()
    measure(gated, shards, "1/2")
    assert len({body["messages"][-1]["content"] for body in model.bodies}) == 2
    measure(gated, shards, "2/2")
    monkeypatch.delenv("SIM_API_KEY")
    merged = gated.check(shards, command="merge")
    assert (merged.code, merged.suite) == (1, whole.suite)
    assert merged.report["calls"] == len(model.calls)


def test_the_mean_is_judged_across_shards(project, model, shards):
    cases = [{"input": f"Charged twice, {n}.", "expect": "DR-101"} for n in range(8)]
    project.suite(cases=cases, tolerance={"case": 0.6, "stability": 0.6})
    project.release()
    project.prompt("twice -> DR-101 0.7, UNKNOWN 0.3\n")
    measure(project, shards, *(f"{n}/8" for n in range(1, 9)))
    merged = project.check(shards, command="merge")
    assert (merged.code, merged.suite["findings"][0]["cause"]) == (1, "mean")


def test_a_missing_shard_is_an_error(gated, shards):
    gated.prompt(BENIGN)
    assert gated.check(shards, command="merge").code == 3
    measure(gated, shards, "1/3", "3/3")
    merged = gated.check(shards, command="merge")
    assert (merged.code, merged.report["verdict"]) == (3, "error")
    assert "The shard 2/3 is missing" in merged.comment


def test_shards_of_another_change_are_refused(gated, shards):
    gated.prompt(BENIGN)
    measure(gated, shards, "1/1")
    gated.prompt(HARMFUL)
    assert "was measured for other commits" in gated.gate("merge", shards).err


@pytest.mark.parametrize("name", ["0/2", "3/2", "two"])
def test_a_bad_shard_is_named(gated, name):
    assert f'"{name}" should be I/N' in gated.gate("check", "--shard", name).err
