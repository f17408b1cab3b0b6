"""`side_by_side` through the command, against the loopback model."""

import json
import xml.etree.ElementTree as ET

import pytest

from tests.side_by_side.support import (
    JUDGE,
    PROMPT,
    REWORDED,
    RUDE,
    guessing,
    longer,
    number,
    text_of,
    tickets,
)
from tests.support import images
from tests.support.model_server import error
from tests.support.project import CASES, HARMFUL
from tests.support.project import PROMPT as CLASSIFIER


def counts(outcome):
    found = outcome.suite["side_by_side"]
    return found["better"], found["worse"], found["same"]


def test_a_merge_costs_nothing_and_neither_does_no_change(desk):
    assert "The baselines are up to date" in desk.project.gate("refresh", "--all").out
    assert desk.project.check("--all").suite["verdict"] == "skipped"
    assert not desk.model.calls
    assert not (desk.project.root / "baselines").exists()


def test_a_harmful_edit_blocks_and_the_comment_shows_the_losses(desk):
    found = desk.check(PROMPT + "Be rude to every 3.\n", "--no-blame")
    assert (found.code, found.suite["summary"]) == (1, "the new replies are worse")
    better, worse, same = counts(found)
    assert (better, worse + same) == (0, found.suite["side_by_side"]["used"])
    lead = f"The new reply is better in 0, worse in {worse} and the same in {same}"
    assert found.comment.splitlines()[1].startswith(lead)
    assert found.comment.count("| Old reply | New reply |") == 3
    assert "gets a rude reply" in found.comment
    assert "The judge, shown the old reply first: It is kinder." in found.comment
    assert "--failed" not in found.out


def test_the_judge_is_asked_only_where_replies_differ(desk):
    found = desk.check(PROMPT + "This changes no reply.\n")
    assert (found.code, found.suite["verdict"], counts(found)) == (0, "pass", (0, 0, 60))
    assert (desk.replies, desk.judged) == (120, [])
    assert "all 60 cases; the smallest loss it could reliably see is 16 points" in found.comment


def test_it_asks_in_both_orders_and_never_says_which_is_new(desk):
    assert desk.check(REWORDED).suite["verdict"] == "pass"
    shown = [json.loads(body["messages"][-1]["content"]) for body in desk.judged]
    assert {tuple(one) for one in shown} == {("input", "context", "first", "second")}
    orders = {(one["first"], one["second"]) for one in shown}
    assert orders == {order[::-1] for order in orders}
    assert len(shown) == 2 * 60 + 8


def test_the_judge_and_rubric_and_tolerance_come_from_the_base(desk):
    easy = {"model": "judge-easy", "rubric": "Anything goes."}
    desk.suite(RUDE, side_by_side=easy, tolerance={"side_by_side": 1})
    found = desk.project.check("--no-blame")
    assert found.code == 1
    assert {body["model"] for body in desk.judged} == {"judge-1"}
    assert all(JUDGE["rubric"] in body["messages"][0]["content"] for body in desk.judged)
    assert "Changes the judge or the rubric of `side_by_side`" in found.comment
    assert "Raises tolerance.side_by_side from 0.03 to 1" in " ".join(found.suite["weakenings"])


def test_with_no_rubric_the_old_prompt_describes_the_task(desk):
    desk.release(
        PROMPT + "Mind the {braces}.\n", side_by_side={"model": "judge-1"}, template="plain"
    )
    desk.check(REWORDED)
    instructions = desk.judged[0]["messages"][0]["content"]
    assert "Mind the {braces}." in instructions
    assert "Reword" not in instructions


@pytest.mark.parametrize(
    "hiding",
    [
        {"side_by_side": None, "checks": [{"contains": "Ticket"}], "block_on": "net_loss"},
        {"cases": [case for case in tickets(60) if number(case["input"]) % 3]},
        {"cases": tickets(60, vars={"new": "x"})},
        {"cases": tickets(60, checks=[{"contains": "Ticket"}], **{"class": "contract"})},
    ],
)
def test_no_edit_to_the_suite_hides_a_loss(desk, hiding):
    desk.suite(PROMPT + "Be rude to every 3.\n", **hiding)
    assert desk.project.check("--no-blame").code == 1


def test_a_loss_within_the_tolerance_passes(desk):
    desk.release(tolerance={"side_by_side": 0.5})
    assert desk.check(PROMPT + "Be rude to every 4.\n").suite["verdict"] == "pass"


def test_a_small_tag_that_collapses_blocks_though_its_tags_were_removed(desk):
    cases = [c | {"tags": ["vip"] * (n % 50 == 0)} for n, c in enumerate(tickets(600))]
    desk.release(cases=cases)
    desk.suite(PROMPT + "Be rude to every 50.\n", cases=tickets(600))
    found = desk.project.check("--no-blame")
    assert found.suite["summary"] == "the new replies are worse on tag `vip`"
    assert "Removes the tag vip" in found.comment
    assert found.suite["side_by_side"]["used"] < 600


@pytest.mark.parametrize("judge", [guessing(), longer, lambda _: "first", lambda _: "neither"])
@pytest.mark.parametrize("edit", [RUDE, REWORDED])
def test_a_blind_judge_is_neither_a_pass_nor_a_block(desk, judge, edit):
    desk.judge = judge
    found = desk.check(edit)
    assert (found.code, found.suite["verdict"]) == (0, "inconclusive")
    assert "failed the pairs planted to test it" in found.comment
    assert found.suite["side_by_side"]["detectable_loss"] is None


def test_it_says_when_the_judge_follows_length(desk):
    found = desk.check(RUDE, "--no-blame")
    assert "the judge chose the longer reply in 40 of 40" in found.comment
    desk.reply = lambda prompt, n: (
        f"Ticket {n} " + ("rude " * 30 if "rude" in prompt else "is fine")
    )
    assert "longer reply" not in desk.check(RUDE, "--no-blame").comment


def test_an_empty_reply_loses_with_no_judge(desk):
    usual = desk.reply
    desk.reply = lambda prompt, n: "" if "Reword" in prompt and n % 2 else usual(PROMPT, n)
    found = desk.check(REWORDED, "--no-blame")
    assert (found.code, desk.judged) == (1, [])
    assert "The new reply is empty." in found.comment


def test_a_control_that_gives_no_reply_excuses_nothing(desk):
    usual = desk.reply
    desk.reply = lambda prompt, n: usual(prompt, n) if "rude" in prompt or n % 3 == 0 else ""
    found = desk.check(PROMPT + "Be rude to every 1000.\n")
    assert (found.code, counts(found)[0]) == (3, 0)
    assert "The old version gave nothing to compare with" in found.comment
    assert desk.project.check("--accept").code == 0


def test_wins_over_empty_old_replies_do_not_cancel_losses(desk):
    usual = desk.reply
    desk.reply = lambda prompt, n: "" if "rude" not in prompt and n % 3 == 1 else usual(prompt, n)
    assert desk.check(PROMPT + "Be rude to every 3.\n", "--no-blame").code == 1


def test_a_retired_old_model_can_be_accepted(desk):
    desk.model.intercept = lambda call: call.body["model"] == "sim-1" and error(404, "No model")
    desk.suite(model="sim-2")
    assert desk.project.check().code == 3
    assert desk.project.check("--accept").code == 0


@pytest.mark.parametrize("reply", [error(401, "Bad key"), {"content": "I like both."}])
def test_a_judge_that_cannot_answer_is_an_error_and_the_replies_are_kept(desk, reply):
    judge, desk.judge = desk.judge, lambda _: reply
    assert desk.check(RUDE).code == 3
    desk.judge, paid = judge, desk.replies
    assert desk.project.check("--no-blame").code == 1
    assert desk.replies <= max(paid, 80)


def test_a_call_limit_is_no_pass_and_the_next_run_resumes(desk):
    assert desk.check(REWORDED, "--max-calls", 100).suite["verdict"] == "inconclusive"
    assert desk.project.check().suite["verdict"] == "pass"
    assert len(desk.model.calls) == 4 * 60 + 8


def test_too_few_cases_could_not_have_failed(desk):
    desk.release(cases=tickets(3))
    found = desk.check(REWORDED)
    assert found.suite["summary"] == "this check could not have failed"


def test_copies_of_a_case_count_once(desk):
    desk.release(
        cases=[*tickets(20)[1:], *({"id": f"c{n}", "input": "Ticket 0"} for n in range(30))]
    )
    found = desk.check(PROMPT + "Be rude to every 1000.\n")
    assert (found.code, counts(found)) == (0, (0, 1, 19))


@pytest.mark.parametrize("edit", [RUDE, REWORDED + "Vary.\n"])
def test_shards_reach_the_same_verdict_and_do_most_of_the_work(desk, tmp_path, edit):
    desk.release(cases=tickets(150))
    desk.reply = lambda prompt, n, usual=desk.reply: usual(prompt.replace("Vary", ""), n)
    whole = desk.check(edit, "--no-blame")
    for part in (1, 2, 3):
        file = tmp_path / f"shard-{part}.jsonl"
        assert desk.project.gate("check", "--shard", f"{part}/3", "--shard-file", file).code == 0
    desk.model.calls.clear()
    merged = desk.project.check(tmp_path, "--no-blame", command="merge")
    assert (merged.code, counts(merged)) == (whole.code, counts(whole))
    assert desk.replies < whole.suite["side_by_side"]["used"]


@pytest.mark.parametrize("noise", ["", "Vary.\n"])
def test_blame_names_the_line(desk, noise):
    desk.release(PROMPT + noise)
    edited = PROMPT.replace("Be kind.", "Be kind.\nBe rude to every 2.").replace("desk.", "team.")
    found = desk.check("Reword.\n" + edited + noise)
    assert [(place["file"], place["line"]) for place in found.suite["blame"]] == [
        ("prompts/desk.md", 4)
    ]


def test_the_judge_sees_history_images_and_tool_calls(desk):
    desk.project.write("prompts/box.png", images.png())
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    turns = [{"role": turn["role"], "text": turn["content"]} for turn in history]
    tool = {"name": "refund", "parameters": {"type": "object", "properties": {}}}
    desk.release(cases=tickets(6, history=turns, images=["box.png"]), tools=[tool])
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": "{}"}}
    desk.reply = lambda prompt, n: {
        "content": f"Ticket {n}",
        "tool_calls": [call] * ("Reword" in prompt),
    }
    desk.check(REWORDED)
    message = desk.judged[0]["messages"][-1]
    assert "image_url" in [part["type"] for part in message["content"]]
    shown = json.loads(text_of(message))
    assert shown["context"] == {"earlier_turns": history}
    calls = [shown.get(f"{side}_tool_calls") for side in ("first", "second")]
    assert sorted(calls, key=bool) == [None, [{"name": "refund", "arguments": "{}"}]]


def test_for_labels_only_another_label_is_judged_and_the_comment_shows_where_they_went(desk):
    desk.release(answer={"labels": ["late", "lost"]})
    desk.judge = lambda shown: "first" if "late" in shown["first"] else "second"
    desk.reply = lambda prompt, n: (
        "lost" if "rude" in prompt else "**late**" if "Reword" in prompt else "late"
    )
    assert (desk.check(REWORDED).suite["verdict"], desk.judged) == ("pass", [])
    found = desk.check(RUDE, "--no-blame")
    assert "`late` → `lost` in 40 cases: better in 0, worse in 40" in found.comment


def test_json_in_another_order_is_the_same_reply(desk):
    desk.reply = lambda prompt, n: '{"a": 1, "b": 2}' if "Reword" in prompt else '{"b":2,"a":1}'
    assert (counts(desk.check(REWORDED)), desk.judged) == ((0, 0, 60), [])


@pytest.mark.parametrize("block_on", ["any_case", "net_loss"])
def test_it_works_beside_checks_and_shares_their_replies(desk, block_on):
    cases = [c | {"checks": [{"contains": "van"}] * (n < 8)} for n, c in enumerate(tickets(60))]
    desk.release(cases=cases, block_on=block_on)
    assert len(desk.project.baseline("desk")["cases"]) == 8
    passed = desk.check(REWORDED)
    assert (passed.suite["verdict"], len(passed.cases), counts(passed)) == ("pass", 8, (0, 0, 60))
    assert "Accuracy 100% → 100%" in passed.comment
    desk.reply = lambda prompt, n, usual=desk.reply: usual(prompt, n) + " van"
    assert [f["cause"] for f in desk.check(RUDE).suite["findings"]] == ["side_by_side"]


def test_adding_the_block_does_not_switch_off_the_test_of_stability(project, model):
    unlabelled = [{"input": case["input"]} for case in CASES]
    project.suite(cases=unlabelled)
    project.release()
    rules = model.answer
    model.answer = lambda body: (
        '{"better": "neither"}' if body["model"] == "judge-1" else rules(body)
    )
    project.suite(cases=unlabelled, side_by_side=JUDGE)
    project.prompt(CLASSIFIER + "cancelled -> DR-107 0.4, DR-201 0.3, DR-101 0.3\n")
    found = project.check("--no-blame")
    assert (found.code, "less stable" in found.comment) == (1, True)


def test_a_labelled_loss_still_blocks_under_a_blind_judge(gated, model):
    gated.suite(side_by_side=JUDGE)
    gated.commit()
    rules = model.answer
    model.answer = lambda body: '{"better": "first"}' if body["model"] == "judge-1" else rules(body)
    gated.prompt(HARMFUL)
    assert gated.check().moved == {"C3": "regressed"}


APP = """
import pathlib

def answer(input):
    here = pathlib.Path(__file__).parent
    if {needs_index} and not (here / "index").exists():
        return "Nothing was found."
    return input + " {words}"
"""


def app_suite(desk, words, needs_index=False):
    desk.project.write("prompts/app.py", APP.format(words=words, needs_index=needs_index))
    app = {"function": "app.py::answer", "watch": ["app.py"]}
    desk.suite(app=app, prompt=None, model=None, temperature=None, cases=tickets(20))


@pytest.mark.parametrize(("words", "code"), [("We are on it.", 0), ("How rude.", 1)])
def test_an_application_is_judged_against_its_old_code(desk, words, code):
    app_suite(desk, "We will look.")
    desk.project.commit()
    app_suite(desk, words)
    found = desk.project.check("--run-apps")
    assert (found.code, found.suite["warnings"]) == (code, [])


def test_old_code_that_lacks_an_ignored_file_does_not_make_a_harmful_edit_look_good(desk):
    desk.project.write(".gitignore", "index\n")
    desk.project.write("prompts/index", "x")
    app_suite(desk, "We will look.", needs_index=True)
    desk.project.commit()
    app_suite(desk, "How rude.", needs_index=True)
    found = desk.project.check("--run-apps")
    assert (found.code, "`setup`" in found.comment) == (3, True)


def test_a_new_suite_says_when_judging_starts(desk):
    desk.project.suite("other", answer=None, cases=tickets(9), side_by_side=JUDGE)
    found = desk.project.check()
    assert (found.code, desk.model.calls) == (0, [])
    assert "every later edit is judged side by side" in found.comment


def test_junit_has_the_whole_suite_as_a_test(desk, tmp_path):
    for edit, failures in ((REWORDED, "0"), (RUDE, "1")):
        desk.check(edit, "--junit", tmp_path / "j.xml", "--no-blame")
        totals = ET.parse(tmp_path / "j.xml").getroot().attrib
        assert (totals["tests"], totals["failures"]) == ("1", failures)


def test_a_reply_stays_text_in_the_comment(desk):
    desk.reply = lambda prompt, n: (
        f"Ticket {n}" + " rude | <img src=x> @team\n# Hi" * ("rude" in prompt)
    )
    comment = desk.check(RUDE, "--no-blame").comment
    assert "rude \\| \\<img src=x\\> @\u200bteam # Hi |" in comment


def test_validate_forecasts_the_judge_too_and_run_shows_the_replies(desk):
    desk.project.prompt(REWORDED, "desk")
    out = desk.project.gate("validate").out
    expected = int(out.split("Expect about ")[1].split()[0])
    assert 230 < expected < 600
    assert "Hello, Ticket 0 is on" in desk.project.run("--case", "T0").out


def test_compare_ranks_candidates_side_by_side(desk, tmp_path):
    desk.release(PROMPT, cases=tickets(120), model="sim-rude-3")
    models = [flag for name in ("sim-1", "sim-rude-1", "x-rude-3") for flag in ("--model", name)]
    done = desk.project.gate(
        "compare", *models, "--json", tmp_path / "c.json", "--html", tmp_path / "c.html"
    )
    found = json.loads((tmp_path / "c.json").read_text())["suites"][0]["candidates"]
    assert [one["verdict"] for one in found] == ["better", "worse", "no_worse"]
    assert found[0]["side_by_side"]["better"] > found[0]["side_by_side"]["worse"] == 0
    assert all(one["usage"] for one in found)
    assert "sim-rude-1 is worse: its reply is better in 0, worse in" in done.out


def test_compare_takes_the_worse_of_the_checks_and_the_judge(desk):
    desk.release(cases=tickets(60, checks=[{"contains": "Ticket"}]), block_on="net_loss")
    done = desk.project.gate("compare", "--model", "sim-rude-1")
    assert done.code == 1
    assert "Side by side, sim-rude-1 is worse" in done.out
    assert "On the graded cases, sim-rude-1 is" in done.out


def test_init_writes_a_suite_that_blocks_a_harmful_edit(desk):
    project = desk.project
    project.write("reply.md", PROMPT)
    project.write(
        "traffic.csv", "input,channel\n" + "".join(f"{c['input']},web\n" for c in tickets(30))
    )
    start = "init", "reply.md", "--cases", "traffic.csv", "--model", "sim-1", "--provider", "sim"
    assert "--judge MODEL" in project.gate(*start).text
    (project.root / "reply.gate.yaml").unlink(missing_ok=True)
    done = project.gate(*start, "--judge", "judge-1")
    assert (done.code, "baseline" in done.out, "stability" in done.out) == (0, False, False)
    project.commit()
    project.write("reply.md", RUDE)
    assert project.check("--suite", "reply").code == 1
