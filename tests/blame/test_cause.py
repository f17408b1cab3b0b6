"""A red check names the cause, against the simulated model."""

import json

import pytest

from tests.support.model_server import error
from tests.support.project import CASES, HARMFUL, PROMPT
from tests.support.runner import read_commands

BAD = "cancelled -> DR-201\n"
EDITED = f"Be brief.\n{PROMPT}Be kind.\n{BAD}Be fair.\n"
FILE = "prompts/dispute.md"


def places(checked):
    return [(place["file"], place["line"], place["end_line"]) for place in checked.suite["blame"]]


def repair(project, *args):
    """Check, apply the patch with git, and see that the next check passes."""
    patch = project.root.parent / "fix.patch"
    checked = project.check("--patch", patch, *args)
    assert checked.code == 1, checked.text
    project.git("apply", str(patch))
    assert project.check().code == 0
    return checked


def test_one_line_is_named_in_every_report_and_the_patch_removes_only_it(gated):
    gated.prompt(EDITED)
    html = gated.root.parent / "report.html"
    checked = repair(gated, "--html", html)
    assert places(checked) == [(FILE, 8, 8)]
    assert gated.read(FILE) == EDITED.replace(BAD, "")
    assert (
        f"Line 8 of `{FILE}`, *cancelled -\\> DR-201*, causes this. "
        "Without it, the broken case recovers."
    ) in checked.comment
    assert f"\n-{BAD}" in checked.comment
    assert f'Line 8 of {FILE}, "cancelled -> DR-201", causes this.' in checked.out
    assert "cancelled -&gt; DR-201&#34;, causes this." in html.read_text("utf-8")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.removesuffix("\nBe fair.\n").encode(),
    ],
)
def test_the_patch_keeps_the_file_as_it_was_saved(gated, saved):
    gated.write(FILE, saved(EDITED))
    assert places(repair(gated)) == [(FILE, 8, 8)]
    expected = saved(EDITED.replace(BAD, "")).removesuffix(b"Be kind.")
    assert (gated.root / FILE).read_bytes().startswith(expected)


def test_a_file_that_is_not_utf8_gets_a_line_and_no_patch(gated):
    gated.write(FILE, EDITED.encode("utf-16"))
    checked = gated.check()
    assert (places(checked), checked.suite["blame_search"]["patch"]) == ([(FILE, 8, 8)], None)


def test_a_removed_line_in_a_renamed_prompt(gated):
    gated.git("rm", "-q", FILE)
    gated.write("prompts/new näme.md", "Be brief.\n" + PROMPT.replace("never -> DR-104\n", ""))
    gated.suite(prompt="new näme.md")
    checked = repair(gated)
    assert places(checked) == [("prompts/new näme.md", 4, 4)]
    assert "The change that removes *never -\\> DR-104* at line 4" in checked.comment


def answers_wrongly_if(model, harms):
    def answer(body):
        hit = "cancelled" in body["messages"][-1]["content"] and harms(body)
        return "UNKNOWN" if hit else model.follow_rules(body)

    model.answer = answer


def test_a_paragraph_is_narrowed_to_its_sentence(gated, model):
    answers_wrongly_if(model, lambda body: "unsure" in body["messages"][0]["content"])
    gated.prompt(PROMPT + "Be brief. When unsure, say so. Be kind.\n")
    assert "*When unsure, say so*, causes this" in repair(gated).comment
    assert gated.read(FILE) == PROMPT + "Be brief. Be kind.\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{}\nNo prose.\n", "No prose at all.\n"),
        ("No prose.\n{}\n", "No prose at all.\n"),
        ("{}\nNo prose.\n", "Reply in JSON only.\n"),
        ("{}\n", "Reply in JSON only.\n"),
        ("{} No prose.\n", "No prose at all.\n"),
    ],
)
def test_a_removed_line_is_not_taken_for_the_edited_one_beside_it(project, model, old, new):
    needed = "Dates are day first."
    answers_wrongly_if(model, lambda body: needed not in body["messages"][0]["content"])
    project.suite(text=PROMPT + old.format(needed))
    project.release()
    project.prompt(PROMPT + new)
    assert [(p["old_text"], p["text"]) for p in repair(project).suite["blame"]] == [(needed, "")]
    assert new in project.read(FILE)


@pytest.mark.parametrize("name", ["link.md", "folder/real.md"])
def test_a_prompt_behind_a_link_is_named_and_patched_as_its_file(project, model, name):
    project.write("texts/real.md", PROMPT)
    project.suite(prompt=name)
    (project.root / "prompts/link.md").symlink_to("../texts/real.md")
    (project.root / "prompts/folder").symlink_to("../texts")
    project.release()
    project.write("texts/real.md", EDITED)
    assert places(repair(project)) == [("texts/real.md", 8, 8)]


def test_a_string_on_one_line_is_narrowed_at_its_escaped_line_breaks(project, model):
    project.write("prompts/p.py", f"PROMPT = {PROMPT!r}\n")
    project.suite(prompt="p.py::PROMPT")
    project.release()
    project.write("prompts/p.py", f"PROMPT = {EDITED!r}\n")
    assert [place["text"] for place in repair(project).suite["blame"]] == [BAD.strip()]
    assert "Be kind." in project.read("prompts/p.py") and "Be fair." in project.read("prompts/p.py")


def test_a_changed_model_is_a_part(gated, model):
    answers_wrongly_if(model, lambda body: body["model"] == "sim-2")
    gated.suite(text=PROMPT + "Be brief.\n", model="sim-2", temperature=0.5)
    checked = repair(gated)
    assert places(checked) == [("prompts/dispute.gate.yaml", 2, 2)]
    assert "next: Correct the cause that is named above. If" in checked.out
    assert "model: sim-1\ntemperature: 0.5" in gated.read("prompts/dispute.gate.yaml")


def test_two_lines_that_each_do_harm(gated):
    gated.prompt(EDITED + "twice -> DR-201\n")
    checked = repair(gated)
    assert places(checked) == [(FILE, 8, 8), (FILE, 10, 10)]
    assert "each do harm" in checked.comment
    assert "With both undone, 2 of the 2 broken cases recover." in checked.comment


def test_two_lines_that_only_harm_together(gated, model):
    answers_wrongly_if(model, lambda b: {"Hot", "Cold"} <= set(b["messages"][0]["content"].split()))
    gated.prompt(f"Hot\n{PROMPT}Be kind.\nCold\n")
    checked = repair(gated)
    assert [(p["line"], p["in_patch"]) for p in checked.suite["blame"]] == [(1, True), (8, False)]
    assert "do harm only together" in checked.comment


def test_a_loss_that_every_line_causes_has_no_single_part(gated, model):
    answers_wrongly_if(model, lambda body: "Rule" in body["messages"][0]["content"])
    gated.prompt("".join(f"Rule {n}\n{line}" for n, line in enumerate(PROMPT.splitlines(True))))
    checked = gated.check()
    assert (checked.code, places(checked)) == (1, [])
    assert "No single part" in checked.comment


def test_variants_that_do_not_load_are_skipped(project, model):
    project.suite(template="jinja")
    project.release()
    project.prompt(f"{{% if true %}}\n{PROMPT}Be kind.\n{BAD}Be fair.\n{{% endif %}}\n")
    assert places(repair(project)) == [(FILE, 8, 8)]


@pytest.mark.parametrize(
    "keys", [{"class": "contract"}, {"expect": ["DR-107"], "require": {"never": ["DR-201"]}}]
)
def test_cases_that_block_by_a_rule_are_searched_on(project, model, keys):
    project.suite(cases=[CASES[2] | keys])
    project.release()
    project.prompt(EDITED)
    assert places(repair(project)) == [(FILE, 8, 8)]


def test_under_net_loss_it_counts_the_recovered_cases_and_the_fixes(project, model):
    kinds = [("cancelled", "DR-107")] * 20 + [("twice", "DR-101")] * 20 + [("odd", "UNKNOWN")] * 4
    cases = [{"input": f"{word} {n}", "expect": label} for n, (word, label) in enumerate(kinds)]
    project.suite(cases=cases, block_on="net_loss", temperature=0)
    project.release()
    project.prompt(EDITED + "odd -> UNKNOWN\n")
    comment = repair(project).comment
    assert "20 of the 20 broken cases recover and 4 of the 4 fixes remain." in comment


def test_an_edit_with_one_part_gets_its_patch_with_no_search(gated):
    gated.suite(text=HARMFUL, runs=39)
    plain = gated.check("--no-blame")
    checked = repair(gated)
    assert (plain.suite["blame_search"], checked.suite["blame_search"]["samples"]) == (None, 0)
    assert (places(checked), checked.report["calls"]) == ([(FILE, 6, 6)], plain.report["calls"])
    assert gated.read(FILE) == PROMPT


def test_the_only_part_is_named_for_a_loss_that_is_too_small_to_search_on(gated):
    gated.suite(text=PROMPT, tolerance={"case": 0.02})
    gated.release()
    gated.prompt(PROMPT + "cancelled -> DR-107 0.85, DR-201 0.15\n")
    checked = gated.check()
    assert (checked.code, places(checked)) == (1, [(FILE, 6, 6)])


def test_a_model_with_an_unlike_name_is_still_one_part(gated, model):
    answers_wrongly_if(model, lambda body: body["model"] == "other-large")
    gated.suite(model="other-large")
    assert repair(gated).suite["blame_search"]["samples"] == 0


def test_the_only_part_is_not_named_where_the_old_version_cannot_run(gated, model):
    answers_wrongly_if(model, lambda _: True)
    model.intercept = lambda call: error(404) if call.body["model"] == "sim-1" else None
    gated.suite(model="sim-2")
    checked = gated.check()
    assert (checked.code, places(checked)) == (1, []), checked.text


@pytest.mark.parametrize("more", ["", "Be brief.\n"])
def test_the_patch_for_a_replaced_line_brings_the_old_one_back(project, model, more):
    project.suite(text=f"{PROMPT}Answer in English.\n")
    project.release()
    project.prompt(more + PROMPT + BAD)
    assert "With the old text back" in repair(project).comment
    assert project.read(FILE) == f"{more}{PROMPT}Answer in English.\n"


def errors(step):
    return {
        (p["file"], int(p["line"])) for name, p, _ in read_commands(step.log) if name == "error"
    }


@pytest.mark.parametrize("blame", ["true", "false"])
def test_an_edit_with_one_part_is_annotated_on_its_line(runner, blame):
    step = runner.pull_request(runner.open_pull(HARMFUL)).run(blame=blame)
    assert errors(step) == {(FILE, 6)}


def test_an_edit_that_changes_no_request_is_not_annotated(runner):
    runner.project.write("prompts/p.py", f'LIMIT = 1\n\nPROMPT = """{PROMPT}"""\n')
    runner.project.suite(prompt="p.py::PROMPT")
    runner.push()
    runner.project.write("prompts/p.py", f'LIMIT = 2\n\nPROMPT = """{HARMFUL}"""\n')
    assert errors(runner.pull_request(runner.open_pull()).run()) == {("prompts/p.py", 8)}


def test_failed_or_spent_calls_leave_the_verdict_alone(gated, model):
    gated.prompt(EDITED)
    calls = gated.check("--no-blame").report["calls"]
    spent = gated.check("--max-calls", calls + 3)
    assert spent.report["calls"] == calls + 3
    known = {EDITED, PROMPT}
    model.intercept = lambda c: None if c.body["messages"][0]["content"] in known else error(401)
    for checked in (spent, gated.check()):
        assert (checked.code, checked.moved, places(checked)) == (1, {"C3": "regressed"}, [])
        assert checked.suite["blame_search"]["kind"] == "unfinished"


def test_the_action_annotates_the_line_and_remembers_it(runner):
    pull = runner.open_pull(EDITED)
    first, again = (runner.pull_request(pull).run() for _ in range(2))
    assert (again.calls, again.report["suites"][0]["reused"]) == (0, True)
    for step in (first, again):
        _, where, text = next(c for c in read_commands(step.log) if c[0] == "error")
        assert (where["file"], where["line"], "causes this" in text) == (FILE, "8", True)
        assert (
            f"-{BAD}"
            in (step.workspace / step.outputs["report"]).with_name("fix.patch").read_text()
        )
    off = runner.pull_request(pull).run(blame="false", remeasure="true")
    assert (off.code, off.report["suites"][0]["blame_search"]) == (1, None)


def test_a_fallen_slice_is_searched_on_though_other_cases_broke_too(project, model):
    kinds = [("cancelled", "DR-107")] * 14 + [("twice", "DR-101")] * 200
    cases = [{"input": f"{word} n{n}.", "expect": label} for n, (word, label) in enumerate(kinds)]
    project.suite(cases=cases, block_on="net_loss", temperature=0, tolerance={"suite": 0.3})
    project.release()
    project.prompt(EDITED + "".join(f"n{n}. -> UNKNOWN\n" for n in range(20, 40)))
    checked = project.check()
    assert places(checked) == [(FILE, 8, 8)]
    assert "14 of the 34 broken cases recover" in checked.comment


def test_a_lost_field_is_searched_on_in_cases_that_were_already_wrong(project, model):
    def answer(body):
        date = "May" if BAD in body["messages"][0]["content"] else "June"
        return json.dumps({"vendor": "?", "date": date if "bill" in str(body) else "June"})

    model.answer = answer
    cases = [{"input": f"bill {n}", "expect": {"vendor": "A", "date": "June"}} for n in range(20)]
    cases.append({"input": "other", "expect": {"vendor": "?", "date": "June"}})
    project.suite(cases=cases, block_on="net_loss", temperature=0, answer=None)
    project.release()
    project.prompt(EDITED)
    assert places(repair(project)) == [(FILE, 8, 8)]
