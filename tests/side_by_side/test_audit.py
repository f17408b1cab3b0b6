import json

import pytest

from tests.side_by_side.support import JUDGE, longer, sound, tickets
from tests.support.model_server import error


def picks(count=40):
    """The polite reply is better. It is the longer one in three pairs of four."""
    for n in range(count):
        good, bad = f"Ticket {n} is on its way.", f"Ticket {n}, rude" + "!" * 40 * (n % 4 == 0)
        first, second, better = (good, bad, "first") if n % 2 else (bad, good, "second")
        yield {"input": f"Ticket {n}", "first": first, "second": second, "better": better, "by": 1}


@pytest.fixture
def audit(desk, tmp_path):
    judges = {"judge-long": longer, "judge-first": lambda _: "first"}

    def answer(body):
        shown = json.loads(body["messages"][-1]["content"])
        if "reply" in shown:
            return json.dumps({"reason": "Tone.", "score": float("rude" not in shown["reply"])})
        return json.dumps({"reason": "Tone.", "better": judges.get(body["model"], sound)(shown)})

    def run(*models, lines=None, flags=()):
        file, report = tmp_path / "picks.jsonl", tmp_path / "audit.json"
        file.write_text("\n".join(map(json.dumps, picks())) if lines is None else lines)
        named = [flag for model in models for flag in ("--model", model)]
        done = desk.project.gate("audit", "--picks", file, "--json", report, *named, *flags)
        done.report = json.loads(report.read_text()) if done.code != 2 else None
        return done

    desk.model.answer = answer
    return run


def figures(done):
    keys = "model", "agreement", "same_in_both_orders"
    return [tuple(judge[key] for key in keys) for judge in done.report["judges"]]


def test_it_audits_the_suites_judge_with_its_rubric(audit, desk):
    done = audit()
    assert (done.code, figures(done)) == (0, [("judge-1", 1, 1)])
    assert all(JUDGE["rubric"] in body["messages"][0]["content"] for body in desk.judged)
    assert "Use judge-1" in done.out
    assert done.report["notices"] == []


def test_suites_that_have_no_judge_are_not_said_to_be_missing(audit, desk):
    suite = "model: m\nprompt: p.md\ncases: [{input: Hello, expect: Hi}]\n"
    for path in desk.project.root.glob("prompts/*.yaml"):
        path.unlink()
    for name, text in {"p.md": "Greet.", "a.gate.yaml": suite, "b.gate.yaml": suite}.items():
        desk.project.write(f"prompts/{name}", text)
    done = audit()
    assert (done.code, "no suite with a judge" in done.err) == (2, True)


def test_picks_do_not_go_to_a_provider_that_no_suite_uses(audit, desk):
    desk.suite(side_by_side=None, checks=[{"max_words": 9}])
    suite = desk.project.root / "prompts/desk.gate.yaml"
    desk.project.write("prompts/other.gate.yaml", suite.read_text())
    done = audit("judge-1")
    assert (done.code, "with --suite: desk, other" in done.err) == (2, True)


def test_it_recommends_the_cheapest_judge_that_is_good_enough(audit):
    done = audit(
        "judge-dear,prices=9/9",
        "judge-fair,prices=2/2",
        "judge-long,prices=1/1",
        "judge-first,prices=0/0",
    )
    assert figures(done)[2:] == [("judge-long", 0.75, 1), ("judge-first", 0.5, 0)]
    assert done.report["recommended"] == "judge-fair"
    long = done.report["judges"][2]
    assert (long["chose_longer"], done.report["chose_longer"]) == (1, 0.75)
    assert long["interval"] == pytest.approx([0.598, 0.858], abs=0.001)
    assert [one["line"] for one in long["disagreements"][:2]] == [1, 5]
    assert done.report["cost"]["USD"] > 0


def test_a_few_picks_recommend_nothing(audit):
    done = audit(lines="\n".join(map(json.dumps, picks(4))))
    assert (done.report["recommended"], "More picks would tell" in done.out) == (None, True)


def test_it_audits_a_judge_check_from_the_same_picks(audit, desk):
    desk.suite(side_by_side=None, cases=tickets(2), checks=[{"judge": JUDGE}])
    assert figures(audit()) == [("judge-1", 1, 1)]
    assert audit("judge-2").report["judges"][0]["check"].startswith('judge "Solves')


def test_it_needs_no_suite_if_a_model_is_named(audit, desk):
    (desk.project.root / "prompts/desk.gate.yaml").unlink()
    assert "Name a judge with --model" in audit().err
    assert figures(audit("judge-2,provider=sim")) == [("judge-2", 1, 1)]


def test_one_failing_judge_leaves_the_others_and_their_calls_are_kept(audit, desk):
    desk.model.intercept = lambda call: (
        call.body["model"] == "judge-gone" and error(404, "No model")
    )
    done = audit("judge-gone", "judge-1")
    assert (done.code, figures(done)) == (3, [("judge-gone", None, None), ("judge-1", 1, 1)])
    assert len(desk.judged) <= 80 + 40
    assert audit("judge-1").report["calls"] == 0


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("", "has no picks"),
        ("{nope", "picks.jsonl:1"),
        ('\n{"input": "a", "first": "b", "second": "c", "better": "A"}', "picks.jsonl:2"),
        ('{"input": "a", "first": "b", "better": "first"}', "second"),
        ("[1]", "should be an object"),
    ],
)
def test_bad_picks_are_refused_before_any_call(audit, desk, lines, words):
    done = audit(lines=lines)
    assert (done.code, words in done.err, desk.model.calls) == (2, True, [])


def lines_of(rows):
    return "\n".join(map(json.dumps, rows))


def test_going_by_length_is_not_good_enough_where_the_longer_reply_usually_wins(audit):
    rows = [row for n, row in enumerate(picks(80)) if n % 8]
    done = audit("judge-long", lines=lines_of(rows))
    assert (figures(done)[0][1] > 0.85, done.report["recommended"]) == (True, None)


def test_ties_and_copies_make_no_judge_good_enough(audit):
    ties = [row | {"second": row["first"], "better": "neither"} for row in picks()]
    done = audit(lines=lines_of([*ties, *[next(picks())] * 30]))
    assert (figures(done)[0][1], done.report["recommended"]) == (1, None)


def test_a_pick_that_the_judge_refuses_is_left_out(audit, desk):
    usual = desk.model.answer
    refusal = {"content": None, "refusal": "Not that one."}
    desk.model.answer = lambda body: refusal if "Ticket 7 " in str(body) else usual(body)
    done = audit()
    assert (done.code, done.report["judges"][0]["left_out"]) == (0, 1)
    assert "Not that one." in done.out
