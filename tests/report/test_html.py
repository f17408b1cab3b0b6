from base64 import b64encode
from hashlib import sha256
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gate.report.html import check_page, history_page, run_page
from gate.suites.types import CaseClass
from gate.verdict.results.check import (
    Cause,
    CheckResult,
    Example,
    Movement,
    Overall,
    Status,
    SuiteFinding,
    SuiteResult,
)
from gate.verdict.results.run import HistoryPoint, Measurement, RunResult, SuiteRun
from gate.verdict.tally import Tally
from tests.support.results import case, check, regressed, slice_fell, suite, tally


class Parser(HTMLParser):
    """Builds an element tree, and fails on tags that do not nest."""

    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, {name: value or "" for name, value in attrs})
        if tag in ("meta", "input", "br"):
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)


def parse(page):
    parser = Parser()
    parser.feed(page.encode().decode().strip())
    return parser.tree.close()


def text(element):
    return " ".join("".join(element.itertext()).split())


def having(root, name):
    return [element for element in root.iter() if name in element.get("class", "").split()]


def rows(table):
    return [[text(cell) for cell in row] for row in table.iter("tr")]


def tags(root):
    return [(card.findtext(".//h4"), card.get("data-tags")) for card in root.iter("article")]


def measured(id, answers, **fields):
    return Measurement(id, "A question.", "DR-107", answers and tally(answers), **fields)


def ran(*cases, temperature=0.7, **fields):
    return SuiteRun("dispute", "groq", "a-model", temperature, cases, **fields)


def point(commit, model="a-model", accuracy=0.9):
    return HistoryPoint(commit, "2026-03-01T10:00:00Z", "Reword", model, 10, accuracy, 0.95)


@pytest.mark.parametrize(
    ("result", "title"),
    [
        (check(suite(regressed())), "Regression"),
        (check(suite(regressed(), accepted=True)), "Accepted"),
        (check(suite(case("C1", Status.INCONCLUSIVE))), "Too close to call"),
        (check(suite(case("C1", Status.ERROR, head=None, base=None))), "Could not measure"),
        (check(errors=("No base commit.",)), "Could not measure"),
        (check(), "Nothing to check"),
    ],
)
def test_the_page_leads_with_the_verdict(result, title):
    assert text(parse(check_page(result)).find("body/header/h1")).endswith(title)


def test_what_needs_reading_comes_before_the_cases():
    fields = {
        "weakenings": ("C4 is removed.",),
        "findings": (SuiteFinding(Status.REGRESSED, Cause.MEAN, "The mean fell."),),
        "warnings": ("The model changed.",),
        "prompt_diff": "-Be careful.\n+Be quick.\n",
    }
    page = text(parse(check_page(check(suite(case(), **fields), errors=("No key.",)))).find("body"))
    phrases = ["No key.", "C4 is removed.", "mean fell.", "model changed.", "+Be quick.", "Expects"]
    assert sorted(phrases, key=page.index) == phrases


def test_suites_and_cases_are_listed_worst_first():
    slipped = regressed("C3", head=tally({"DR-107": 10, "DR-201": 10}))
    cases = case("C1", head=None), case("C2"), slipped, regressed("C4")
    root = parse(check_page(check(suite(name="idle"), suite(*cases))))
    assert [text(name) for name in root.iter("h2")] == ["dispute", "idle"]
    assert tags(root) == [
        ("C4", "regressed|stably wrong"),
        ("C3", "regressed"),
        ("C2", "unchanged"),
        ("C1", "not run"),
    ]


def test_a_case_shows_each_arm_with_its_rates_and_intervals():
    root = parse(check_page(check(suite(regressed()))))
    assert rows(*having(root, "answers"))[1:] == [
        ["Base", "✓ DR-107 ×39 ✕ DR-201 ×1", "98% 87–100%", "98% 87–100%"],
        ["Control", "✓ DR-107 ×20", "100% 84–100%", "100% 84–100%"],
        ["Head", "✕ DR-201 ×20", "0% 0–16%", "100% 84–100%"],
    ]


def test_a_control_that_stood_in_for_the_baseline_is_drawn_once():
    control = tally({"DR-107": 20})
    root = parse(check_page(check(suite(regressed(base=control, control=control)))))
    assert [row[0] for row in rows(*having(root, "answers"))[1:]] == ["Base", "Head"]


def test_the_means_are_those_of_the_first_line():
    whole = Overall(2, 0.925, Movement(2, 0.975, 0.925, None, 0, 0), 0.9, 0.8)
    root = parse(check_page(check(suite(case(), overall=whole))))
    assert "Accuracy 98% → 93%" in text(root.find("body/header"))
    assert [text(value) for value in root.iter("dd")] == ["98% → 93%", "90% → 80%"]


def test_a_slices_name_is_shown_as_code():
    root = parse(check_page(check(suite(case(), findings=(slice_fell(),)))))
    assert "`" not in text(root.find("body/header")) + text(root.find("body/main"))
    assert root.findtext("body/header//li//code") == "refund"


def test_a_case_shows_its_replies_failed_checks_and_shapes():
    tail = case(
        case_class=CaseClass.ROBUSTNESS,
        head=Tally({"DR-107": 20}, 15, {"max_words": 5}, {"fenced": 2}),
        examples=(Example("DR-107", "A long reply.", False, ("max_words",), "41 words"),),
    )
    card = text(parse(check_page(check(suite(tail)))).find(".//article"))
    assert "reply shapes: fenced 10% (3–30%)" in card
    assert "failed checks: max_words ×5" in card
    assert "Wrong DR-107 failed max_words 41 words A long reply." in card


def test_a_long_input_is_there_in_full():
    question = "word " * 100 + "end"
    root = parse(check_page(check(suite(case(input=question)))))
    assert root.findtext(".//article//pre") == question


def test_the_confusion_matrix_counts_each_case_once():
    root = parse(check_page(check(suite(case(), regressed()))))
    assert rows(*having(root, "matrix")) == [["", "DR-107", "DR-201"], ["DR-107", "1", "1"]]


@pytest.mark.parametrize(("labels", "matrices"), [(70, 1), (200, 0)])
def test_many_labels_lead_with_the_commonest_mix_ups(labels, matrices):
    cases = [
        case(f"C{n}", acceptable=(f"L{n}",), head=tally({"L0": 8}, f"L{n}"))
        for n in (*range(labels), labels - 1)
    ]
    root = parse(check_page(check(suite(*cases))))
    listed = rows(*having(root, "mix-ups"))[1:]
    assert len(listed) == 10
    assert listed[0] == [f"L{labels - 1}", "L0", "2 of 2"]
    assert len(having(root, "matrix")) == matrices


def test_a_run_sorts_cases_by_how_they_behave():
    cases = (
        measured("a", {"DR-107": 5}),
        measured("b", {"DR-107": 3, "DR-201": 2}),
        measured("c", {"DR-201": 5}),
        measured("d", None, error="503"),
        measured("e", {"DR-107": 1, "DR-201": 4}, failure="Below 90%."),
    )
    root = parse(run_page(RunResult((ran(*cases),))))
    assert text(root.find(".//h1")).endswith("A requirement is not met")
    assert tags(root) == [
        ("e", "failed|unstable"),
        ("d", "not measured"),
        ("c", "stably wrong"),
        ("b", "unstable"),
        ("a", "fine"),
    ]


def test_a_run_has_one_bar_for_each_temperature():
    cold = ran(measured("C1", {"DR-107": 20}), temperature=0)
    warm = ran(measured("C1", {"DR-107": 5, "DR-201": 15}))
    root = parse(run_page(RunResult((cold, warm), only_at_zero={"dispute": ("C1",)})))
    assert [row[0] for row in rows(*having(root, "answers"))[1:]] == ["T 0", "T 0.7"]
    assert tags(root) == [("C1", "right only at temperature 0|unstable")]


def test_history_marks_a_new_model_but_not_an_unknown_one():
    points = [point("c1"), point("c2", None), point("c3"), point("c4", "b-model")]
    root = parse(history_page({"dispute": points}))
    changed = ["model changed from a-model" in row[0] for row in rows(*having(root, "commits"))[1:]]
    assert changed == [True, False, False, False]
    assert [line.get("x1") for line in root.iterfind(".//g[@class='switch']/line")] == ["100.0%"]


def test_history_breaks_its_line_where_there_is_no_figure():
    points = [point(f"c{n}", accuracy=rate) for n, rate in enumerate([1, 0.5, None, 0.25, 0])]
    lines = parse(history_page({"dispute": points})).iterfind(".//g[@class='accuracy']//polyline")
    assert [line.get("points").split() for line in lines] == [
        ["0.0,0.0", "25.0,50.0"],
        ["75.0,75.0", "100.0,100.0"],
    ]


def test_history_copes_with_one_commit_or_none():
    root = parse(history_page({"one": [point("c1")], "none": []}))
    assert len(root.findall(".//circle")) == 2
    assert "No baseline has been committed for this suite." in text(root)
    assert "No baseline has been committed yet." in text(parse(history_page({})))


def pages_full_of(words):
    counts = Tally({words: 3}, 0, {words: 1}, {words: 1})
    shared = {
        "acceptable": (words,),
        "examples": (Example(words, words, False, (words,), words),),
        "known_failure": words,
    }
    bad = regressed(words, input=words, expected=words, head=counts, notes=(words,), **shared)
    lists = dict.fromkeys(["weakenings", "warnings", "notices"], (words,))
    names = dict.fromkeys(["provider", "model", "prompt_path"], words)
    findings = (SuiteFinding(Status.REGRESSED, Cause.MEAN, words),)
    diff = "+" + words.replace("\n", "")
    checked = SuiteResult(words, words, (bad,), findings, prompt_diff=diff, **lists, **names)
    failed = Measurement(words, words, words, counts, failure=words, error=words, **shared)
    points = [HistoryPoint(words, words, words, words + n, 1, 0.5, 0.5) for n in "12"]
    return [
        check_page(CheckResult((checked,), base_commit=words, notices=(words,), errors=(words,))),
        run_page(RunResult((SuiteRun(words, words, words, 1, (failed,), (words,), (words,)),))),
        history_page({words: points}),
    ]


def skeleton(page):
    """The page's elements and attribute names. Text that is long or spaced out adds a fold, and
    text in backticks becomes code."""
    root = parse(page)
    for card in root.iter("article"):
        card[:] = [child for child in card if child.findtext("summary") != "Full input"]
    return [
        (element.tag, sorted(element.attrib)) for element in root.iter() if element.tag != "code"
    ]


MARKUP = st.sampled_from(
    ["<b>", "</pre>", "</title>", "<script>", "<!--", '" x="', "'", "&lt;", "`"]
)
ANY_TEXT = st.lists(MARKUP | st.characters(exclude_categories=()), min_size=1).map("".join)


@given(ANY_TEXT)
@example('"><img src=x onerror=alert(1)></script></style>{{ 7 * 7 }}\ud800\x00')
def test_no_text_changes_a_pages_structure(words):
    assert list(map(skeleton, pages_full_of(words))) == list(map(skeleton, pages_full_of("plain")))


def test_a_reply_reads_as_written_with_invisible_characters_spelled_out():
    reply = Example("a", "<b>&amp; é\n\t\x00\x1b[0m\u202e\ud83d", False)
    root = parse(check_page(check(suite(case(examples=(reply,))))))
    assert root.findtext(".//pre") == "<b>&amp; é\n\t" + r"\x00\x1b[0m\u202e\ud83d"


@pytest.mark.parametrize("page", pages_full_of("plain"), ids=["check", "run", "history"])
def test_a_page_needs_and_allows_nothing_but_its_own_style_and_script(page):
    root = parse(page)
    policy = root.find("head/meta[@http-equiv='Content-Security-Policy']").get("content")
    assert policy.startswith("default-src 'none';")
    for tag in ("style", "script"):
        (element,) = root.iter(tag)
        digest = b64encode(sha256(element.text.encode()).digest()).decode()
        assert f"{tag}-src 'sha256-{digest}';" in policy
    assert not any({"src", "style"} & set(element.attrib) for element in root.iter())
    targets = {f"#{element.get('id')}" for element in root.iterfind(".//*[@id]")}
    assert {element.get("href") for element in root.iterfind(".//*[@href]")} <= targets
