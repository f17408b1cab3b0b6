"""A pull request cannot grade itself."""

import pytest

from tests.support.project import BENIGN, CASES, HARMFUL, LABELS

C1, C2, C3, C4 = CASES


def with_c3(**edits):
    return [C1, C2, {k: v for k, v in (C3 | edits).items() if v is not None}, C4]


@pytest.mark.parametrize(
    ("edit", "status", "stated"),
    [
        ({"tolerance": {"case": 1}}, "regressed", "Raises tolerance.case from 0.2 to 1"),
        ({"cases": with_c3(tolerance={"case": 1})}, "regressed", "from 0.2 to 1: C3"),
        ({"cases": with_c3(known_failure="later")}, "regressed", "Marks as a known failure: C3"),
        ({"runs": 1}, "regressed", "Lowers runs from 40 to 1"),
        ({"temperature": 0}, "regressed", "Lowers the temperature"),
        ({"cases": [C1, C2, C4]}, "weakened", "Removes cases: C3"),
        ({"cases": with_c3(expect=["DR-107", "DR-201"])}, "weakened", "to DR-107 or DR-201: C3"),
        ({"cases": with_c3(expect=None)}, "weakened", "Removes the expected answer: C3"),
        ({"cases": with_c3(input="Twice, twice.", expect="DR-101")}, "weakened", "Edits the input"),
        ({"cases": with_c3(**{"class": "robustness"})}, "weakened", "quality to robustness: C3"),
    ],
)
def test_no_edit_to_the_suite_hides_a_loss(gated, edit, status, stated):
    gated.suite(text=HARMFUL, **edit)
    checked = gated.check()
    assert (checked.code, checked.cases["C3"]["status"]) == (1, status)
    assert stated in checked.comment[: checked.comment.index("- **C3**")]
    assert gated.check("--accept").code == 0


def test_relabelling_the_loss_as_right_is_weakened(gated):
    gated.suite(text=HARMFUL, cases=with_c3(expect="DR-201"))
    checked = gated.check()
    assert (checked.code, checked.moved) == (1, {"C3": "weakened"})
    assert checked.cases["C3"]["expected"] == "DR-107"


def test_a_fallback_cannot_cover_for_unreadable_replies(gated):
    answer = {"labels": LABELS, "fallback": "DR-107"}
    gated.suite(text=BENIGN + "cancelled -> Hard to say\n", answer=answer)
    checked = gated.check()
    assert checked.moved == {"C3": "weakened"}
    assert "Counts an unreadable reply as DR-107" in checked.comment


def test_deleting_the_suite_does_not_hide_a_loss_in_its_prompt(gated, model):
    gated.git("rm", "-q", "prompts/dispute.gate.yaml")
    quiet = gated.check()
    assert (quiet.code, model.calls) == (0, [])
    assert "Deletes the suite" in quiet.comment
    gated.prompt(HARMFUL)
    assert gated.check().moved == dict.fromkeys(["C1", "C2", "C4"], "removed") | {"C3": "weakened"}


def test_heads_baseline_is_ignored_and_reported(gated):
    gated.prompt(HARMFUL)
    gated.gate("refresh")
    checked = gated.check()
    assert checked.moved == {"C3": "regressed"}
    assert "Lowers or removes the baseline of C3" in checked.comment


def test_an_honestly_refreshed_baseline_is_no_weakening(gated):
    gated.prompt(BENIGN)
    gated.gate("refresh")
    assert gated.check().suite["weakenings"] == []


def test_pointing_the_suite_at_a_copy_of_the_old_prompt_is_stated(gated):
    gated.write("prompts/copy.md", gated.read("prompts/dispute.md"))
    gated.suite(text=HARMFUL, prompt="copy.md")
    assert "Stops testing prompts/dispute.md, and edits it too" in gated.check().comment


def test_weakening_with_no_loss_is_stated_and_passes(gated, model):
    gated.suite(cases=[C1, C2, C4], tolerance={"suite": 0.5})
    checked = gated.check()
    assert (checked.code, checked.moved, model.calls) == (0, {"C3": "removed"}, [])
    assert len(checked.suite["weakenings"]) == 2


def test_a_change_to_grading_alone_grades_one_set_of_replies_both_ways(gated, model):
    gated.suite(cases=with_c3(expect="DR-201"))
    checked = gated.check()
    case = checked.cases["C3"]
    assert (checked.code, model.samples) == (0, 8)
    assert (case["base"]["accuracy"], case["head"]["accuracy"]) == (1, 0)
    assert "no loss to judge" in checked.comment


def test_a_stricter_check_is_applied_to_both_prompts(gated):
    gated.suite(text=BENIGN, checks=[{"contains": "because"}])
    checked = gated.check()
    assert checked.code == 0
    assert checked.cases["C1"]["base"]["accuracy"] == checked.cases["C1"]["head"]["accuracy"] == 0


def test_a_new_placeholder_neither_hides_a_removed_case_nor_loses_the_baseline(gated):
    cases = [case | {"vars": {"tone": "kind"}} for case in (C1, C2, C4)]
    gated.suite(text=HARMFUL + "Be {{ tone }}.\n", cases=cases)
    checked = gated.check()
    assert checked.moved == {"C3": "weakened"}
    assert checked.cases["C1"]["base"]["samples"] == 40
    assert checked.suite["weakenings"] == ["Removes cases: C3."]
