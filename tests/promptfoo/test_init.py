"""`init` on a promptfoo config, and the gate on later edits to it."""

import openpyxl
import pytest
import yaml

from tests.promptfoo import examples
from tests.promptfoo.examples import CONFIG, init, simulate, suites

SAYS_HELLO = {"type": "contains", "value": "Hello"}


@pytest.fixture(autouse=True)
def _simulated(model, monkeypatch):
    simulate(model, monkeypatch)


def config(**keys):
    tests = [{"vars": {"name": name}, "assert": [SAYS_HELLO]} for name in ("Al", "Bo")]
    return {
        "prompts": ["Hello {{name}}"],
        "providers": ["openai:chat:sim-1"],
        "tests": tests,
    } | keys


def released(project, files):
    assert (outcome := init(project, files)).code == 0, outcome.text
    project.release()


def sent(suite):
    return [case.request.messages[-1]["content"] for case in suite.cases]


def test_there_is_a_suite_for_each_prompt_and_provider(project):
    outcome = init(project, examples.FILES)
    assert outcome.code == 0, outcome.text
    found = suites(project)
    assert len(found) == 12
    assert "OPENAI_API_KEY" in project.read(".github/workflows/prompt-gate.yml")
    assert "prompt-gate refresh" in outcome.out
    assert sent(found["chat-warm"]) == [
        *(
            f"Say {word} to Eve"
            for word in ("Nuit", " padded ", "bad", "same", "near", 1.5, "b", "line")
        ),
        *(f"Say {word} to {who}" for who in ("Al", "Bo") for word in ("one", "two")),
        'Say a "quoted"\\ word to friend of a "quoted"\\ word',
        *("Say from a file to Eve", "Say scene to Cy", "Say scene to Di"),
    ]
    assert sent(found["two-2-warm"])[0] == "Second\nNuit"
    assert len(found["chat-openai-gpt-4-1-mini"].cases) == 15
    request = found["chat-warm"].cases[0].request
    assert request.messages[0] == {"role": "system", "content": "You help Eve.\n"}
    assert (request.model, request.temperature, request.params["stop"]) == ("gpt-4.1", 0.7, ["END"])


def test_templates_render_as_in_nunjucks(project):
    init(project, {CONFIG: examples.TEMPLATE_CONFIG})
    rendered = [text for suite in suites(project).values() for text in sent(suite)]
    assert rendered == list(examples.TEMPLATES.values())


def test_providers_get_promptfoos_defaults(project):
    init(project, {CONFIG: examples.PROVIDER_CONFIG})
    requests = [suite.cases[0].request for suite in suites(project).values()]
    assert [(r.api, r.temperature, r.params) for r in requests] == [
        row[2] for row in examples.PROVIDERS
    ]
    assert requests[0].messages[0]["content"] == "Before a b after"
    assert "ANTHROPIC_API_KEY" in project.read(".github/workflows/prompt-gate.yml")


def test_an_image_variable_is_sent_as_an_image(project):
    init(project, examples.IMAGE_FILES)
    (image,) = suites(project)["promptfoo"].cases[0].request.images
    assert (image.data, image.detail) == (examples.PNG, "low")


def test_tests_can_be_on_a_sheet_of_a_workbook(project):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Real")
    for row in (["name", "__expected"], ["Al", "icontains:AL"], [7, "Hello 7"]):
        sheet.append(row)
    book.save(project.root / "t.xlsx")
    init(project, {CONFIG: config(tests="file://t.xlsx#Real")})
    assert list(examples.verdicts(project)["promptfoo"].values()) == [True, True]


@pytest.mark.parametrize(("graded", "policy"), [(49, None), (50, "net_loss")])
def test_many_graded_cases_are_judged_as_a_whole(project, graded, policy):
    tests = [{"vars": {"name": n}, "assert": [SAYS_HELLO] if n < graded else []} for n in range(55)]
    init(project, {CONFIG: config(tests=tests)})
    assert yaml.safe_load(project.read("promptfoo.gate.yaml")).get("block_on") == policy


SHARED = {"vars": {"name": "Al", "system": "file://p.txt"}, "assert": [SAYS_HELLO]}


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        ({}, CONFIG),
        ({"prompts": ["file://p.txt"]}, "p.txt"),
        ({"prompts": ["{{s}} {{name}}"], "defaultTest": {"vars": {"s": "file://p.txt"}}}, "p.txt"),
        ({"prompts": ["{{system}}"], "tests": [SHARED, SHARED | {"description": "b"}]}, "p.txt"),
    ],
)
def test_a_harmful_edit_to_the_original_prompt_blocks(project, keys, path):
    released(project, {CONFIG: config(**keys), "p.txt": "Hello {{name}}"})
    project.write(path, project.read(path).replace("Hello {{", "Bye {{"))
    outcome = project.check()
    assert (outcome.code, set(outcome.moved.values())) == (1, {"regressed"})


def test_a_change_of_model_is_measured(project, model):
    released(project, {CONFIG: config()})
    project.write(CONFIG, config(providers=["openai:chat:sim-2"]))
    model.answer = lambda body: "Hello" if body["model"] == "sim-1" else "Bye"
    assert project.check().code == 1


def test_an_assertion_that_is_added_later_is_run_or_named(project):
    released(project, {CONFIG: config()})
    project.write(CONFIG, config(defaultTest={"assert": [{"type": "python", "value": "True"}]}))
    assert "without 2 python assertions, because it runs code" in project.check().comment
    project.write(CONFIG, config(defaultTest={"assert": [{"type": "is-json"}]}))
    assert [case["accuracy"] for case in project.run("--runs", "1").cases.values()] == [0, 0]


def test_deleting_a_file_that_a_glob_found_is_reported(project):
    files = {f"t/{n}.yaml": [{"vars": {"name": n}, "assert": [SAYS_HELLO]}] for n in "ab"}
    released(project, {CONFIG: config(tests="file://t/*.yaml"), **files})
    project.git("rm", "-q", "t/b.yaml")
    assert "Removes cases" in project.check().comment


def test_everything_that_is_not_carried_is_listed(project):
    assertions = [SAYS_HELLO, {"type": "latency"}, SAYS_HELLO | {"transform": "output.trim()"}]
    keys = config(
        prompts=["Hello {{name}}", "file://make.py:prompt"],
        providers=[{"id": "openai:sim-1", "config": {"apiBaseUrl": "x", "odd": 1}}, "echo"],
        tests=[
            {"description": "mixed", "assert": assertions},
            {"description": "only code", "assert": [{"type": "ruby", "value": "true"}]},
            {"description": "only time", "assert": [{"type": "latency"}]},
            {"description": "elsewhere", "provider": "echo"},
            {"asserts": [SAYS_HELLO], "assert": [SAYS_HELLO]},
            "file://more.js",
        ],
    )
    outcome = init(project, {CONFIG: keys})
    for words in (
        "no suite for make.py:prompt",
        "no suite for echo",
        "2 latency assertions",
        "1 contains assertion, because a `transform`",
        "1 ruby assertion, because it runs Ruby: only code",
        "1 test, because no assertion is left to run: only code",
        "not empty passes 1 case: only time",
        "its own `provider`: elsewhere",
        "more.js is code",
        "Set OPENAI_BASE_URL",
        "not sent: odd",
        "not read: asserts",
        "no test gives name",
    ):
        assert words in " ".join(outcome.out.split())


def test_a_second_init_adds_only_what_is_new(project):
    init(project, {CONFIG: config()})
    assert "exist already" in project.gate("init", CONFIG).text
    init(project, {CONFIG: config(prompts=["Hello {{name}}", "Hi {{name}}"])})
    assert sorted(sent(suite)[0] for suite in suites(project).values()) == ["Hello Al", "Hi Al"]


def test_a_model_can_be_named_where_no_provider_is_carried(project):
    assert "--model NAME" in init(project, {CONFIG: config(providers=["echo"])}).text
    assert project.gate("init", CONFIG, "--model", "sim-2", "--temperature", "0.5").code == 0
    request = suites(project)["promptfoo"].cases[0].request
    assert (request.model, request.temperature) == ("sim-2", 0.5)


def test_a_failure_can_be_pinned(project):
    init(project, {CONFIG: config()})
    before = project.read(CONFIG)
    outcome = project.gate("pin", "--input", "Cy", "--expect", "Hello Cy")
    assert outcome.code == 0, outcome.text
    assert sent(suites(project)["promptfoo"])[-1] == "Hello Cy"
    assert project.read(CONFIG) == before


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"tests": "file://gone.csv"}, "there is no file gone.csv"),
        ({"tests": "file://../outside.csv"}, "outside the repository"),
        ({"tests": [{"assert": [{"value": "a"}]}]}, "has no `type`"),
        ({"tests": [{"assert": [{"type": "contains"}]}]}, "has no `value`"),
        ({"tests": [{"$ref": "#/tests/0"}]}, "loops"),
        ({"tests": [{"vars": {n: ["a", "b"] for n in "abcdefghijklmnop"}}]}, "over 10,000 cases"),
        ({"prompts": ["{{ env.HOME }}"]}, "a suite cannot read"),
        ({"prompts": ["{{ name.toUpperCase() }}"]}, "cannot be rendered"),
    ],
)
def test_a_broken_config_is_refused_and_nothing_is_written(project, keys, words):
    outcome = init(project, {CONFIG: config(**keys)})
    assert (outcome.code, suites(project)) == (2, {})
    assert words in outcome.text
    assert CONFIG in outcome.text
