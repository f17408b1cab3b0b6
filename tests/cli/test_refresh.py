import pytest

from tests.support.model_server import KEY, error
from tests.support.project import BENIGN, CASES, HARMFUL, PROMPT

C1, C2, C3, C4 = CASES


def test_a_baseline_is_sorted_json_with_no_key(gated):
    text, baseline = gated.read("baselines/dispute.json"), gated.baseline()
    assert list(baseline["cases"]) == ["C1", "C2", "C3", "C4"]
    assert (baseline["format"], baseline["model"]) == (1, "sim-1")
    assert baseline["cases"]["C3"]["answers"] == {"DR-107": 40}
    assert KEY not in text


def test_fresh_baselines_cost_nothing_and_stay_untouched(gated, model):
    gated.write(
        "baselines/dispute.json",
        gated.read("baselines/dispute.json").replace("\n", "\r\n").encode(),
    )
    gated.commit()
    assert "up to date" in gated.gate("refresh").out
    assert (model.calls, gated.git("status", "--porcelain")) == ([], "")


def test_only_stale_cases_are_recorded_and_orphans_go(gated, model):
    gated.suite(cases=[C1 | {"id": "renamed"}, C2 | {"input": "Still never here."}, C3])
    gated.write("baselines/gone.json", gated.read("baselines/dispute.json"))
    gated.write("baselines/latency.json", '{"p95": 1}')
    refreshed = gated.gate("refresh")
    assert model.samples == 40
    assert list(gated.baseline()["cases"]) == ["C2", "C3", "renamed"]
    assert "pruned C4" in refreshed.out
    assert sorted(p.name for p in (gated.root / "baselines").iterdir()) == [
        "dispute.json",
        "latency.json",
    ]


def test_a_renamed_suite_takes_its_baseline_along(gated, model):
    gated.git("mv", "prompts/dispute.gate.yaml", "prompts/cards.gate.yaml")
    assert gated.gate("refresh").code == 0
    assert [path.name for path in (gated.root / "baselines").iterdir()] == ["cards.json"]
    assert model.calls == []


def test_naming_a_suite_leaves_the_others_alone(gated):
    gated.suite("other")
    gated.prompt(BENIGN)
    gated.gate("refresh", "--suite", "other")
    assert gated.git("status", "--porcelain", "baselines") == "?? baselines/other.json"


def test_more_runs_or_all_records_again(gated, model):
    gated.gate("refresh", "--all")
    assert model.samples == 160
    gated.suite(runs=50)
    gated.gate("refresh")
    assert gated.baseline()["cases"]["C1"]["right"] == 50


def test_one_failed_case_leaves_the_whole_baseline_as_it_was(gated, model):
    blocked = error(400, "Filtered", code="content_filter")
    model.intercept = lambda call: blocked if b"My card" in call.data else None
    gated.prompt(BENIGN)
    failed = gated.gate("refresh")
    assert (failed.code, gated.git("status", "--porcelain", "baselines")) == (3, "")
    assert "C4: The content filter" in failed.out


def test_a_loss_is_reported_and_the_anchor_holds_until_accepted(gated, model):
    gated.prompt(HARMFUL)
    assert "fell since the last baseline: C3 from 100% to 0%" in gated.gate("refresh").out
    assert gated.baseline()["cases"]["C3"]["anchor"]["right"] == 40
    model.calls.clear()
    gated.gate("refresh", "--accept")
    assert (gated.baseline()["cases"]["C3"]["anchor"]["right"], model.calls) == (0, [])
    gated.prompt(PROMPT)
    gated.gate("refresh")
    assert gated.baseline()["cases"]["C3"]["anchor"]["right"] == 40


def test_a_damaged_baseline_is_replaced_and_a_newer_one_is_not(gated):
    gated.write("baselines/dispute.json", "<<<<<<< HEAD\n")
    assert "has a merge conflict" in gated.gate("validate").err
    assert "could not be read, and is replaced" in gated.gate("refresh").out
    gated.write("baselines/dispute.json", '{"format": 2}')
    refused = gated.gate("refresh")
    assert (refused.code, gated.read("baselines/dispute.json")) == (2, '{"format": 2}')
    assert "newer Prompt Gate" in refused.err


def test_baselines_cannot_be_written_outside_the_repository(project, model, tmp_path):
    project.suite()
    (tmp_path / "outside").mkdir()
    (project.root / "baselines").symlink_to(tmp_path / "outside")
    assert project.gate("refresh").code == 2
    assert (list((tmp_path / "outside").iterdir()), model.calls) == ([], [])


def test_history_follows_a_baseline_through_a_rename(gated, tmp_path):
    gated.prompt(HARMFUL)
    gated.release()
    gated.git("mv", "prompts/dispute.gate.yaml", "prompts/cards.gate.yaml")
    gated.release()
    shown = gated.gate("history", "--html", tmp_path / "history.html").out
    assert [line.split()[3] for line in shown.splitlines() if "Release" in line] == [
        "100%",
        "75%",
        "75%",
    ]
    assert "accuracy  █▂▂" in shown
    assert "<svg" in (tmp_path / "history.html").read_text("utf-8")


def test_the_longest_name_that_a_suite_file_can_have_is_saved(project, model):
    name = "n" * (255 - len(".gate.yaml"))
    project.suite(name)
    assert project.gate("refresh").code == 0
    assert project.baseline(name)["suite"] == name


@pytest.mark.parametrize(
    ("obstacle", "message"),
    [
        ("baselines", "baselines/: must be a folder that you can write to"),
        ("baselines/dispute.json/file", "baselines/dispute.json: is a folder"),
    ],
)
def test_a_place_that_cannot_take_a_baseline_is_named_before_any_call(
    project, model, obstacle, message
):
    project.suite()
    project.write(obstacle, "In the way.")
    refused = project.gate("refresh")
    assert (refused.code, model.calls) == (2, [])
    assert message in refused.err
