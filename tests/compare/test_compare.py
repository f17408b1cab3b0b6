"""`prompt-gate compare`, against simulated models on loopback."""

import itertools
import json

import pytest

from tests.support.model_server import KEY, ModelServer, error
from tests.support.model_server_forms import INPUT_TOKENS, OUTPUT_TOKENS
from tests.support.project import BENIGN, CASES, HARMFUL

WORDS = {"twice": "DR-101", "never": "DR-104", "cancelled": "DR-107", "stolen": "DR-201"}
REFUSAL = {"refusal": "No."}
MANY = [
    {"id": f"{word}{n}", "input": f"{word} {n}", "expect": label, "tags": [word]}
    for word, label in WORDS.items()
    for n in range(30)
]


def compare(project, *args):
    report = project.root.parent / "compare.json"
    outcome = project.gate("compare", "--json", report, *args)
    outcome.report = json.loads(report.read_text("utf-8")) if outcome.code != 2 else None
    return outcome


def entries(outcome):
    return {e["name"]: e for e in (outcome.suite["current"], *outcome.suite["candidates"])}


def verdicts(outcome):
    return [entry["verdict"] for entry in outcome.suite["candidates"]]


def sent_to(model, name):
    return [body for body in model.bodies if body["model"] == name]


def traffic(project, model, broken=(), fixed=(), cases=None, name="dispute"):
    """100 numbered cases. `other` breaks and fixes those named, and the rest are right."""

    def answer(body):
        wrong = broken if body["model"] == "other" else fixed
        return "UNKNOWN" if int(body["messages"][-1]["content"]) in wrong else "DR-101"

    model.answer = answer
    cases = cases or [{"input": str(n), "expect": "DR-101"} for n in range(100)]
    project.suite(name, cases=cases, block_on="net_loss", runs=1)


@pytest.fixture(autouse=True)
def _models(project, model):
    """`bad` is mostly wrong, and `forgetful` has lost one label."""

    def answer(body):
        right = model.follow_rules(body)
        lost = body["model"] == "forgetful" and right == "DR-107"
        return "DR-201" if lost or body["model"] == "bad" else right

    model.answer = answer
    project.suite(prices={"input": 2, "output": 8})


@pytest.mark.parametrize("keys", [{}, {"cases": MANY, "block_on": "net_loss"}, {"cases": MANY}])
def test_it_names_the_cheapest_that_is_no_worse_and_stops_paying_for_a_bad_one(
    project, model, keys
):
    project.suite(prices={"input": 2, "output": 8}, **keys)
    names = "dear,prices=5/20", "org/small:7b@v1,prices=0.5/1", "bad,prices=0.01/0.01"
    done = compare(project, *(f"--model={name}" for name in names))
    assert (done.code, verdicts(done)) == (0, ["no_worse", "no_worse", "worse"])
    assert "org/small:7b@v1 is the cheapest candidate that is no worse" in done.out
    own, _, small, bad = entries(done).values()
    assert own["samples"] == small["samples"] == (480 if keys else 160)
    assert bad["stopped_early"] and bad["samples"] <= 40 and len(sent_to(model, "bad")) <= 60
    assert bad["interval"][0] < bad["difference"] < bad["interval"][1] < 0
    assert any(body.get("n", 1) > 1 for body in sent_to(model, "sim-1"))
    usage = own["usage"]
    assert (usage["input_tokens"], usage["output_tokens"]) == (INPUT_TOKENS, OUTPUT_TOKENS)
    assert usage["cost_per_1000_calls"] == pytest.approx(
        (2 * INPUT_TOKENS + 8 * OUTPUT_TOKENS) / 1000
    )


def test_a_lost_label_is_the_worst_slice_and_worse_even_when_the_whole_is_tolerated(project):
    project.suite(cases=MANY, block_on="net_loss", tolerance={"suite": 0.5}, runs=1)
    done = compare(project, "--model", "forgetful")
    assert (done.code, verdicts(done)) == (1, ["worse"])
    worst = entries(done)["forgetful"]["worst_slice"]
    assert (worst["name"], worst["before"], worst["after"]) == ("DR-107", 1, 0)


def test_a_loss_is_confirmed_by_calls_of_their_own_which_leave_the_cost_alone(project, model):
    traffic(project, model, broken=range(4))
    done = compare(project, "--model", "other")
    assert (done.code, verdicts(done)) == (1, ["worse"]) and "100% to 96%. Fresh" in done.out
    repeats = model.bodies[200:]
    assert {body["messages"][-1]["content"] for body in repeats} == set("0123")
    assert {(b["model"], b.get("n", 1)) for b in repeats} == {("sim-1", 1), ("other", 1)}
    assert [(e["samples"], e["usage"]["calls"]) for e in entries(done).values()] == [(100, 100)] * 2


def test_two_suites_share_the_luck(project, model):
    for name in ("dispute", "second"):
        traffic(project, model, broken=range(4), name=name)
    done = compare(project, "--model", "other")
    assert [s["candidates"][0]["verdict"] for s in done.report["suites"]] == ["undecided"] * 2


@pytest.mark.parametrize(
    ("moved", "calls", "verdict"),
    [
        ({"broken": range(4)}, 205, "worse"),
        ({"broken": range(100)}, 45, "worse"),
        ({"fixed": range(8)}, 205, "better"),
    ],
)
def test_running_out_of_calls_while_confirming_is_undecided_and_resumes(
    project, model, moved, calls, verdict
):
    traffic(project, model, **moved)
    first = compare(project, "--model", "other", "--max-calls", calls)
    assert (first.code, verdicts(first)) == (3, ["undecided"]) and "max-calls" in first.out
    assert verdicts(compare(project, "--model", "other")) == [verdict]
    in_two_parts = len(model.calls)
    compare(project, "--model", "other", "--fresh")
    assert len(model.calls) == 2 * in_two_parts


def test_better_counts_as_no_worse(project, model):
    traffic(project, model, fixed=range(8))
    done = compare(project, "--model", "other,prices=1/1", "--html=a.html")
    assert (done.code, verdicts(done), done.suite["cheapest"]) == (0, ["better"], "other")
    assert "Better than sim-1: other. other is the cheapest" in done.out
    assert "A candidate is better" in project.read("a.html")


def test_copies_of_a_request_count_once_and_are_paid_for_once(project, model):
    inputs = [*range(60), *[0] * 7]
    cases = [{"id": f"c{at}", "input": str(n), "expect": "DR-101"} for at, n in enumerate(inputs)]
    traffic(project, model, broken=[0], cases=cases)
    done = compare(project, "--model", "other")
    other = entries(done)["other"]
    assert (other["verdict"], other["difference"]) == ("undecided", pytest.approx(-1 / 60))
    assert (
        other["cases"] == other["samples"] == other["usage"]["calls"] == len(model.calls) / 2 == 60
    )


@pytest.mark.parametrize("keys", [{"class": "contract", "temperature": None}, {"runs": 8}])
def test_a_loss_that_does_not_come_back_is_undecided(project, model, keys):
    project.suite(cases=CASES[:1], **keys)
    turns = itertools.count()

    def answer(body):
        fluke = body["model"] == "other" and next(turns) < keys.get("runs", 2)
        return "UNKNOWN" if fluke else "DR-101"

    model.answer = answer
    done = compare(project, "--model", "other")
    assert (done.code, verdicts(done)) == (0, ["undecided"]) and "not confirmed" in done.out


def judged(project, model, score):
    judge = {"judge": {"rubric": "Polite", "model": "judge"}}
    project.suite(answer=None, cases=[{"input": word} for word in WORDS], checks=[judge])
    model.answer = lambda body: (
        json.dumps({"score": score("Yo there" in str(body))})
        if body["model"] == "judge"
        else {"other": "Yo there"}.get(body["model"], "Hello")
    )
    return compare(project, "--model", "other", "--runs=2")


def test_each_confirming_sample_has_a_judgement_of_its_own(project, model):
    assert verdicts(judged(project, model, lambda other: 0 if other else 1)) == ["worse"]
    judgements = len(sent_to(model, "judge"))
    assert judgements == len(model.calls) - judgements > 2 * 2 * len(WORDS)


def test_a_lower_mean_score_is_undecided(project, model):
    done = judged(project, model, lambda other: 0.72 if other else 0.95)
    assert verdicts(done) == ["undecided"] and "went from 0.95 to 0.72" in done.out


@pytest.mark.parametrize(
    ("own", "other", "cases"),
    [
        ("UNKNOWN", "UNKNOWN", MANY),
        (REFUSAL, None, MANY),
        (None, REFUSAL, [{"input": w} for w in WORDS]),
    ],
)
def test_a_comparison_that_could_not_find_a_loss_is_undecided(project, model, own, other, cases):
    def answer(body):
        text = other if body["model"] == "other" else own
        return text or model.follow_rules(body)

    model.answer = answer
    project.suite(cases=cases, runs=2)
    done = compare(project, "--model", "other")
    assert verdicts(done) == ["undecided"] and "no loss could have shown" in done.out


def test_an_interval_that_says_nothing_is_left_out_of_every_report(project):
    done = compare(project, "--model=other", "--runs=1", "--markdown=a.md", "--html=a.html")
    assert entries(done)["other"]["interval"] is None
    for report in done.out, project.read("a.md"), project.read("a.html"):
        assert "no interval" in report and "None" not in report


def test_too_few_samples_are_undecided(project):
    done = compare(project, "--model", "other", "--runs", "2")
    assert (done.code, verdicts(done), done.suite["cheapest"]) == (0, ["undecided"], None)


def test_a_failed_contract_is_worse(project):
    project.suite(temperature=None, **{"class": "contract"})
    assert verdicts(compare(project, "--model", "other", "--model", "forgetful")) == [
        "no_worse",
        "worse",
    ]


def test_a_suite_with_no_right_answers_is_judged_on_stability(project):
    project.suite(cases=[{"input": case["input"]} for case in CASES])
    project.write("coin.md", "".join(f"{word} -> DR-101 0.5, DR-104 0.5\n" for word in WORDS))
    done = compare(project, "--model", "other", "--prompt", "coin.md", "--html", "page.html")
    assert verdicts(done) == ["no_worse", "worse"] and "stability went from 100%" in done.out


def test_a_candidate_has_its_own_provider_and_api_and_the_judge_stays(project, model, monkeypatch):
    judge = {"judge": {"rubric": "Polite", "model": "judge"}}
    project.suite(answer=None, cases=[{"input": "twice"}], checks=[judge])
    model.answer = lambda body: '{"score": 1}' if body["model"] == "judge" else "Hello"
    with ModelServer() as other:
        other.answer = lambda body: "Good day"
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{other.url}/v1")
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        done = compare(project, "--runs=3", "--model", "x provider=anthropic params.max_tokens=9")
        assert {(c.path, c.body["model"], c.body["max_tokens"]) for c in other.calls} == {
            ("/v1/messages", "x", 9)
        }
    assert len(sent_to(model, "judge")) == 2 * 3
    assert [e["usage"]["calls"] for e in entries(done).values()] == [3, 3]


def test_a_refused_setting_has_a_remedy_that_works_and_the_others_are_kept(project, model):
    done = compare(project, "--model", "gpt-6-luna", "--model", "other")
    assert (done.code, verdicts(done)) == (3, ["error", "no_worse"])
    assert "`--model gpt-6-luna,temperature=none`" in done.out
    model.calls.clear()
    again = compare(project, "--model", "gpt-6-luna,temperature=none", "--model", "other")
    assert (again.code, verdicts(again)) == (0, ["no_worse", "no_worse"])
    assert {body["model"] for body in model.bodies} == {"gpt-6-luna"}
    assert entries(again)["other"]["usage"] == entries(done)["other"]["usage"]


def test_a_model_that_is_down_or_has_no_key_does_not_stop_the_others(project, model):
    model.intercept = lambda call: error(500, "Down") if call.body["model"] == "down" else None
    names = "down", "x,provider=unset", "other"
    done = compare(project, "--timeout=2", *(f"--model={name}" for name in names))
    assert (done.code, verdicts(done)) == (3, ["error", "error", "no_worse"])
    assert "UNSET_BASE_URL" in done.out


def test_a_candidate_that_rejects_one_case_is_never_no_worse(project, model):
    def reject(call):
        stolen = "stolen" in call.body["messages"][-1]["content"]
        return error(400, "Too long") if stolen and call.body["model"] == "other" else None

    model.intercept = reject
    done = compare(project, "--model", "other")
    assert (done.code, verdicts(done)) == (3, ["undecided"]) and "Left out C4" in done.out


def test_no_candidate_is_paid_for_when_the_suites_own_model_is_gone(project, model):
    project.suite(model="gpt-5")
    done = compare(project, "--model", "other")
    assert (done.code, verdicts(done), sent_to(model, "other")) == (3, ["error"], [])


def test_it_resumes_after_the_budget_runs_out(project, model):
    first = compare(project, "--model", "other", "--max-calls", "30")
    assert (first.code, len(model.calls), verdicts(first)) == (3, 30, ["error"])
    assert verdicts(compare(project, "--model", "other")) == ["no_worse"]
    assert model.samples == 320


@pytest.mark.parametrize(
    "keys", [{}, {"prompt": None, "messages": [{"role": "system", "file": "dispute.md"}]}]
)
def test_prompts_are_compared_from_inside_and_outside_the_repository(project, keys):
    project.suite(prices={"input": 2, "output": 8}, **keys)
    project.write("drafts/short.md", BENIGN)
    project.write("../harmful.md", HARMFUL)
    done = compare(project, "--prompt", "drafts/short.md", "--prompt", "../harmful.md")
    assert verdicts(done) == ["no_worse", "worse"]
    assert done.suite["cheapest"] == "drafts/short.md"


def test_chosen_cases_and_the_suites_own_prices(project):
    project.suite()
    done = compare(project, "--model=sim-1,prices=1/1", "--model=other", "--case=C1")
    assert done.report["partial"] and list(entries(done)) == ["sim-1", "other"]
    assert done.suite["cases"] == 1 and entries(done)["sim-1"]["usage"]["currency"] == "USD"


def test_names_stay_text_in_every_report(project):
    name = "<b>|x"
    compare(project, "--model", f"{name},prices=1/1", "--markdown=a.md", "--html=a.html")
    assert r"| \<b\>\|x | no worse | 100% |" in project.read("a.md")
    page = project.read("a.html")
    assert name not in page and page.count('class="spot candidate') == 2


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "--model NAME or --prompt FILE"),
        (["--model", "a,b"], "Repeat the flag"),
        (["--model", "provider=groq"], "give one model's name"),
        (["--model", "a,provder=x"], '"provider"'),
        (["--model", "a,prices=1"], "prices=0.10/0.40"),
        (["--model", "a,api=rest"], "--model a,api=rest cannot run dispute: api"),
        (["--model", "a,temperature=hot"], "temperature"),
        (["--model", "a,params.base_url=x"], "NAME_BASE_URL"),
        (["--model", "sim-1"], "No candidate differs"),
        (["--prompt", "missing.md"], "there is no file missing.md"),
    ],
)
def test_bad_input_is_refused_before_any_call(project, model, args, message):
    done = compare(project, *args)
    assert (done.code, model.calls) == (2, []) and message in done.err


def test_an_application_is_refused(project):
    project.write("prompts/app.py", "def answer(text):\n    return text\n")
    unset = dict.fromkeys(["provider", "model", "temperature", "prompt"])
    project.suite(app={"function": "app.py::answer"}, **unset)
    done = compare(project, "--model", "other")
    assert done.code == 2 and "runs an application" in done.err


def test_a_flag_with_one_value_refuses_a_second(project, model):
    done = project.gate("run", "--model", "a", "--model", "b")
    assert (done.code, model.calls) == (2, []) and "prompt-gate compare" in done.err
    for args in ("check --base a --base b", "run --concurrency 8 --concurrency 4"):
        assert "takes one value" in project.gate(*args.split()).err
    assert project.gate("run", "--runs=1", "--runs=1").code == 0


@pytest.mark.parametrize(
    "suite",
    [
        "prompt: a.prompty\ncases: [{input: twice, checks: [{contains: a}]}]",
        "promptfoo: {config: a.yaml}",
    ],
)
def test_settings_from_another_file_can_be_replaced_too(project, model, suite):
    settings = "{temperature: 0.3, max_tokens: 7}"
    project.write(
        "prompts/a.prompty",
        f"---\nmodel:\n  configuration: {{type: openai, name: old}}\n  parameters: {settings}\n"
        "---\nsystem:\nBe brief.\n",
    )
    project.write(
        "prompts/a.yaml",
        f"prompts: ['{{{{q}}}}']\nproviders: [{{id: 'openai:chat:old', config: {settings}}}]\n"
        "tests: [{vars: {q: twice}, assert: [{type: contains, value: a}]}]\n",
    )
    project.write("prompts/dispute.gate.yaml", f"provider: sim\n{suite}\n")
    done = compare(project, "--runs=1", "--model=new,temperature=none")
    assert done.code == 0, done.text
    sent = [(b["model"], b.get("temperature"), b["max_tokens"]) for b in model.bodies]
    assert sent == [("old", 0.3, 7), ("new", None, 7)]
