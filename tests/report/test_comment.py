"""The comment can be read on a phone in ten seconds."""

import re

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from gate.report.markdown import check_markdown
from gate.suites.types import BlockOn
from gate.verdict.results.check import Example, Movement, Overall, Status
from gate.verdict.results.side_by_side import Loss, SideBySide
from tests.support.project import BENIGN, CASES, HARMFUL, PROMPT
from tests.support.results import case, check, regressed, slice_fell, suite, tally

URL = "https://example.com/" + "x" * 200


def above_the_fold(comment):
    return comment.partition("<details>")[0].partition("<sub>")[0]


def test_a_red_gives_the_cause_then_the_next_step_then_the_cases(gated):
    gated.prompt(HARMFUL + "Be brief.\n")
    comment = gated.check().comment
    places = [comment.index(text) for text in ("❌", "causes this", "**Next:**", "- **C3**")]
    assert places == sorted(places)
    assert "C1" not in comment
    assert "Example replies" not in comment  # Each is only its label.


def test_the_figure_gives_its_count_where_a_removed_case_is_not_in_the_headlines(gated):
    gated.suite(text=HARMFUL, cases=CASES[1:])
    headline, figure = gated.check().comment.splitlines()[:2]
    assert ("1 of 3 cases" in headline, "75%" in figure) == (True, True)
    assert figure.endswith("1 broken, of 4 cases")


def test_a_reply_that_says_more_than_its_label_is_shown():
    assert "The code is DR-201." in check_markdown(check(suite(regressed())))


def test_a_good_trade_is_two_lines_and_folds_what_moved_with_counts():
    right, wrong = tally({"DR-107": 4}), tally({"DR-201": 1})
    cases = [case(f"B{n}", Status.BROKEN, base=right, head=wrong) for n in range(5)]
    cases += [case(f"F{n}", Status.IMPROVED, base=wrong, head=right) for n in range(12)]
    overall = Overall(300, 0.85, Movement(300, 0.83, 0.85, (0, 0.05), 12, 5))
    comment = check_markdown(check(suite(*cases, block_on=BlockOn.NET_LOSS, overall=overall)))
    assert len(above_the_fold(comment).strip().splitlines()) == 2
    assert "4 of 4 → 0 of 1" in comment
    assert "**F11** improved" in comment
    assert "100% → 0%" not in comment


def test_a_pass_or_fail_shows_no_stability_and_no_answers():
    head = tally({"fail": 20}, "pass")
    lost = regressed(acceptable=(), head=head, examples=(Example("fail", "No.", False),))
    shown = above_the_fold(check_markdown(check(suite(lost))))
    assert "**C9** regressed" in shown
    assert not [word for word in ("Stability", "same answer", "`fail`") if word in shown]


def test_a_warning_that_undermines_a_pass_is_not_folded(project, model):
    cases = [{"input": "Charged twice.", "expect": "DR-101"}, {"input": "Hi", "expect": None}]
    project.suite(cases=cases, model="sim-latest")
    project.release()
    project.prompt(BENIGN)
    comment = project.check().comment
    assert "expected answer is blank" in above_the_fold(comment)
    assert comment.count("expected answer is blank") == 1
    assert "floating alias" in comment.partition("<details>")[2]


def test_a_figure_that_assumes_cases_which_never_ran_says_so_at_the_top(project, model):
    text = PROMPT + "{% if lang == 'de' %}German.{% endif %}"
    cases = [case | {"vars": {"lang": "en" if n else "de"}} for n, case in enumerate(CASES)]
    project.suite(text=text, cases=cases, template="jinja")
    project.write("baselines/dispute.json", "<<<<<<< HEAD")
    project.commit()
    project.prompt(text.replace("German", "In German"))
    shown = above_the_fold(project.check().comment)
    assert "which have no baseline" in shown and "was set aside" in shown


def test_several_suites_repeat_no_heading_and_share_what_is_the_same(project, model):
    for name in ("cards", "loans"):
        project.suite(name, prompt="cards.md", cases=CASES[name == "cards" :])
    project.release()
    project.prompt(HARMFUL + "Be brief.\n", "cards")
    comment = project.check().comment
    shown = above_the_fold(comment)
    order = "**cards:** Line 6", "**loans:** Line 6", "**Next:**", "#### cards", "- **C3**"
    assert [shown.index(text) for text in order] == sorted(map(shown.index, order))
    for headings in (re.findall("#### .*", shown), re.findall("<summary>.*", comment)):
        assert len(headings) == len(set(headings))
    assert (comment.count("+++ b/"), comment.count("+Be brief.")) == (1, 1)


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_conversation_is_listed_by_the_turn_that_failed(project, model, everywhere):
    turns = [{"input": text} for text in ("Charged twice.", "I cancelled.", "It never came.")]
    check = {"checks": [{"not_contains": "DR-201"}]}
    turns[1] |= {} if everywhere else check
    project.suite(
        answer=None, cases=[{"id": "talk", "turns": turns}], **check if everywhere else {}
    )
    project.release()
    project.prompt(HARMFUL)
    checked = project.check()
    assert '"I cancelled." · fails' in checked.comment
    assert "**talk**: I cancelled." in checked.comment
    assert checked.cases["talk"]["input"] == "Charged twice."


def test_a_suite_that_is_always_wrong_is_not_told_to_correct_a_key_that_it_lacks(project, model):
    project.suite(answer=None, cases=[{"input": "Hi", "checks": [{"contains": "Hello"}]}])
    project.release()
    project.prompt(BENIGN)
    comment = project.check().comment
    assert ("Nearly every reply is wrong" in comment, "`answer`" in comment) == (True, False)


@pytest.mark.browser
@pytest.mark.parametrize("word", ["approximately", URL])
def test_nothing_above_the_fold_scrolls_sideways_on_a_phone(visit, word):
    text = f"{word} " * 5
    lost = regressed(text, input=text, head=tally({text: 20}), notes=(text,))
    loss = Loss(text, text, text, text, text, "old")
    pairs = SideBySide("judge", 1, 20, 5, used=26, cases=26, losses=(loss,))
    result = suite(lost, findings=(slice_fell(),), weakenings=(text,), side_by_side=pairs)
    source = above_the_fold(check_markdown(check(result, errors=(text,))))
    html = cmarkgfm.github_flavored_markdown_to_html(source, Options.CMARK_OPT_UNSAFE)
    # As on a forge: words break where they must, except in tables and blocks of code.
    style = "body { overflow-wrap: break-word; font: 14px sans-serif } td { padding: 6px 13px }"
    page = visit(f"<style>{style}</style>{html}", viewport={"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert page.locator("table").count() == (word != URL)
