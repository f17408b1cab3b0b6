import pytest

from gate.report.html import check_page, history_page, run_page
from gate.verdict.results.check import Example, Status
from gate.verdict.results.run import HistoryPoint, Measurement, RunResult, SuiteRun
from tests.support.results import case, check, regressed, suite, tally

pytestmark = pytest.mark.browser

HOSTILE = (
    '"></title></pre></script><script>window.ran = 1</script>'
    '<img src="missing.png" onerror="window.ran = 1"><link rel="stylesheet" href="missing.css">'
)
CASES = (
    case("C1", input="Where is my parcel?"),
    case("C2", Status.IMPROVED, head=tally({"DR-107": 6, "DR-201": 2})),
    regressed("C9"),
)


def listed(page):
    return page.locator(".case:visible h4").all_text_contents()


def choose(page, tag):
    page.locator(f"button[data-tag='{tag}']").first.click()


def pages_full_of(text):
    fields = {"acceptable": (text,), "examples": (Example(text, text, False, (text,), text),)}
    head = tally({text: 4})
    bad = regressed(text, input=text, expected=text, head=head, **fields)
    run = SuiteRun(text, text, text, 0.7, (Measurement(text, text, text, head, **fields),))
    points = [HistoryPoint("abc", "2026-03-01", text, text + n, 1, 0.5, 0.9) for n in "12"]
    return [
        check_page(check(suite(bad, name=text, prompt_diff=text, weakenings=(text,)))),
        run_page(RunResult((run,))),
        history_page({text: points}),
    ]


def test_status_and_search_narrow_the_list_together(visit):
    page = visit(check_page(check(suite(*CASES))))
    assert listed(page) == ["C9", "C2", "C1"]
    choose(page, "regressed")
    assert listed(page) == ["C9"]
    page.get_by_role("searchbox").fill("PARCEL")
    assert listed(page) == []
    assert page.get_by_role("status").inner_text() == "No case matches."
    choose(page, "")
    assert listed(page) == ["C1"]


def test_each_suite_has_its_own_filter(visit):
    page = visit(check_page(check(suite(*CASES), suite(case("T1"), name="tone"))))
    choose(page, "improved")
    assert listed(page) == ["C2", "T1"]


def test_a_spot_in_the_plot_lists_its_cases_by_mouse_or_keyboard(visit):
    page = visit(check_page(check(suite(*CASES))))
    page.locator(".stably-wrong").click()
    assert listed(page) == ["C9"]
    page.locator(".stably-wrong").press("Enter")
    assert listed(page) == ["C9", "C2", "C1"]


def test_a_link_reaches_a_case_that_the_filter_hides(visit):
    page = visit(check_page(check(suite(*CASES))))
    choose(page, "unchanged")
    page.locator(".moved a").click()
    assert page.locator(".case:target:visible h4").all_text_contents() == ["C9"]


def test_a_run_filters_by_behaviour(visit):
    cases = tuple(Measurement(one.id, one.input, one.expected, one.head) for one in CASES)
    page = visit(run_page(RunResult((SuiteRun("dispute", "groq", "a-model", 0.7, cases),))))
    for tag, expected in [("stably wrong", "C9"), ("unstable", "C2"), ("fine", "C1")]:
        choose(page, tag)
        assert listed(page) == [expected]


def test_a_bar_is_drawn_in_proportion(visit):
    page = visit(check_page(check(suite(CASES[1]))))
    right, wrong = page.locator(".bar").last.locator("i").all()
    assert right.bounding_box()["width"] / wrong.bounding_box()["width"] == pytest.approx(3, 0.02)


def test_without_scripts_every_case_shows_and_no_dead_control(visit):
    page = visit(check_page(check(suite(*CASES))), java_script_enabled=False)
    assert page.locator(".case:visible").count() == 3
    assert page.locator("button:visible, input:visible").count() == 0


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_the_page_follows_the_colour_scheme(visit, scheme, is_dark):
    page = visit(check_page(check(suite(*CASES))), color_scheme=scheme)
    green = "name => Number(getComputedStyle(document.body)[name].match(/\\d+/g)[1])"
    assert (page.evaluate(green, "backgroundColor") < 60) is is_dark
    assert (page.evaluate(green, "color") > 190) is is_dark


def test_long_words_do_not_widen_the_page_on_a_phone(visit):
    for html in pages_full_of("unbroken" * 30):
        page = visit(html, viewport={"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_hostile_text_is_shown_and_runs_nothing_even_without_the_policy(visit):
    for html in pages_full_of(HOSTILE):
        page = visit(html, bypass_csp=True)
        assert page.locator("h2").text_content() == HOSTILE
        assert page.evaluate("window.ran") is None
        assert page.locator("img, link").count() == 0


def test_a_thousand_cases_render_and_filter(visit):
    cases = [regressed(f"C{n}") if n % 100 == 0 else case(f"C{n}") for n in range(1000)]
    page = visit(check_page(check(suite(*cases))))
    assert page.get_by_role("status").inner_text() == "Showing 50 of 1000."
    choose(page, "regressed")
    assert listed(page) == [f"C{n}" for n in range(0, 1000, 100)]
    choose(page, "")
    page.locator("input").fill("c999")
    assert listed(page) == ["C999"]
    page.locator("input").fill("")
    page.locator(".shown button").click()
    assert page.locator(".case:not([hidden])").count() == 1000
