"""A promptfoo config's own code: assertions, and script and HTTP providers."""

import json
import shutil

import pytest

from tests.apps.small_service import Deployment
from tests.promptfoo import code_examples as code
from tests.promptfoo.code_examples import js, py
from tests.promptfoo.examples import CONFIG, SHAPE, WEATHER, init, simulate, suites, verdicts
from tests.support.runner import Runner
from tests.support.runner_fixtures import github  # noqa: F401

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
WORKFLOW = ".github/workflows/prompt-gate.yml"
HELLO = {"type": "contains", "value": "Hello"}
SHORT = py("len(output) < 12")
FEW_RUNS = "runs: 8\n"
CALL = {"id": "c", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
CALLS_WEATHER = {"content": None, "tool_calls": [CALL]}


@pytest.fixture(autouse=True)
def _simulated(model, monkeypatch):
    simulate(model, monkeypatch)


def config(prompt="Hello {{name}}", rule=SHORT, **keys):
    tests = [
        {"description": "both", "vars": {"name": "Al"}, "assert": [HELLO, rule]},
        {"description": "code", "vars": {"name": "Bo"}, "assert": [rule]},
    ]
    return {"prompts": [prompt], "providers": ["openai:chat:sim-1"], "tests": tests} | keys


def release(project, files, *flags):
    assert (outcome := init(project, files)).code == 0, outcome.text
    project.write("promptfoo.gate.yaml", project.read("promptfoo.gate.yaml") + FEW_RUNS)
    assert (outcome := project.gate("refresh", *flags)).code == 0, outcome.text
    project.commit()


def words(outcome):
    return " ".join(outcome.text.split())


@pytest.mark.parametrize("rows", [pytest.param(code.JAVASCRIPT, marks=needs_node), code.PYTHON])
def test_assertions_mean_what_they_do_in_promptfoo(project, rows):
    assert (outcome := init(project, code.assertion_files(rows))).code == 0, outcome.text
    passed = verdicts(project, "--run-apps")["promptfoo"]
    assert len(passed) == sum(reply is not None for _, *replies in rows for reply in replies)
    assert passed == {name: name.endswith("pass") for name in passed}


def test_init_sets_up_the_permission(project):
    outcome = init(project, {CONFIG: config()})
    assert "prompt-gate refresh --run-apps" in outcome.out
    assert "`prompt-gate check --run-apps` judges any edit to the prompt" in outcome.out
    assert "/apps@v0\n        with:\n          run-apps: true" in project.read(WORKFLOW)


def test_without_permission_code_is_named_and_no_test_passes_for_nothing(project):
    init(project, {CONFIG: config()})
    outcome = project.run("--runs", "1")
    assert (outcome.code, list(outcome.cases)) == (0, ["both"])
    assert "2 python assertions, because it runs code, which needs --run-apps" in words(outcome)
    assert "1 test, because no assertion is left to run: code" in words(outcome)
    before = suites(project)["promptfoo"].cases[0].fingerprint
    project.write(CONFIG, config(tests=[{"vars": {"name": "Al"}, "assert": [HELLO]}]))
    assert suites(project)["promptfoo"].cases[0].fingerprint == before


def test_a_suite_of_nothing_but_code_needs_permission_only_once_it_changes(project):
    tests = config()["tests"][1:]
    release(project, {CONFIG: config(tests=tests)}, "--run-apps")
    assert project.check().code == 0
    project.write(CONFIG, config("Hi {{name}}", tests=tests))
    assert (outcome := project.check()).code == 3
    assert "--run-apps" in outcome.text


@pytest.mark.parametrize("policy", ["any_case", "net_loss"])
@pytest.mark.parametrize(("recorded", "checked"), [([], ["--run-apps"]), (["--run-apps"], [])])
def test_a_baseline_from_the_other_permission_blames_nobody(project, recorded, checked, policy):
    rule = py("False")
    init(project, {CONFIG: config(rule=rule)})
    extra = f"{FEW_RUNS}block_on: {policy}\n"
    project.write("promptfoo.gate.yaml", project.read("promptfoo.gate.yaml") + extra)
    assert project.gate("refresh", *recorded).code == 0
    project.commit()
    assert project.check(*checked).code == 0
    project.write(CONFIG, config("Hello, {{name}}", rule))
    outcome = project.check(*checked)
    assert (outcome.code, outcome.moved, outcome.suite["weakenings"]) == (0, {}, []), outcome.text


def test_the_base_commits_rule_grades_a_change_that_loosens_it(project):
    rule = py("file://rule.py")
    text = "def get_assert(output, context):\n    return len(output) < 12\n"
    release(project, {CONFIG: config(rule=rule), "rule.py": text}, "--run-apps")
    project.write(CONFIG, config("Hello and welcome, {{name}}", rule))
    project.write("rule.py", text.replace("12", "99"))
    outcome = project.check("--run-apps")
    assert outcome.code == 1, outcome.text


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        (py("undefined_name"), "NameError"),
        (py("None"), "not a boolean"),
        (py("json.loads(output)"), "catch it and return False"),
        (py("{}['a']"), "KeyError"),
        (py("assert not output\nreturn True"), "AssertionError"),
        pytest.param(js("JSON.parse(output)"), "catch it and return false", marks=needs_node),
        pytest.param(js("output.a.b"), "Cannot read prop", marks=needs_node),
        (py("(lambda c: c['prompt'])(context)"), "not given context"),
        pytest.param(js("undefinedName"), "ReferenceError", marks=needs_node),
        pytest.param(js("'yes'"), "not a boolean", marks=needs_node),
    ],
)
def test_a_broken_assertion_is_an_error(project, rule, said):
    init(project, {CONFIG: config(rule=rule)})
    outcome = project.gate("run", "--runs", "1", "--run-apps")
    assert outcome.code == 3
    assert said in words(outcome)


def test_an_assertion_that_reads_the_prompt_is_named(project):
    outcome = init(project, {CONFIG: config(rule=js("output !== context.prompt"))})
    assert "it reads `context.prompt`" in words(outcome)


def test_a_shared_variable_is_no_part_of_a_check_that_cannot_read_it(project):
    def grading(text):
        tests = config()["tests"][1:]
        init(project, {CONFIG: config(tests=tests, defaultTest={"vars": {"system": text}})})
        return suites(project)["promptfoo"].cases[0].grading.fingerprint

    assert grading("Be kind.") == grading("Be brief.")


@pytest.mark.parametrize(
    "name", [pytest.param(code.SCRIPTS[0], marks=needs_node), *code.SCRIPTS[1:]]
)
def test_a_script_is_an_application(project, name):
    outcome = init(project, code.provider_files(name))
    assert (outcome.code, "--model" in outcome.text) == (0, False), outcome.text
    assert project.gate("run").code == 3
    assert set(verdicts(project, "--run-apps")["promptfoo"].values()) == {True}


@pytest.mark.parametrize(
    ("path", "old", "new"), [("src/bot.py", "{prompt}", ""), (CONFIG, "- Hi {{", "- Bye {{")]
)
def test_a_harmful_edit_to_the_script_or_its_prompt_blocks(project, path, old, new):
    release(project, code.provider_files("file://src/bot.py"), "--run-apps")
    project.write(CONFIG, project.read(CONFIG) + "# A comment.\n")
    assert project.check().code == 0
    project.write(path, project.read(path).replace(old, new))
    assert (outcome := project.check("--run-apps")).code == 1, outcome.text


@pytest.mark.parametrize(
    ("keys", "body"),
    [
        ({}, {"n": "2", "list": [1, 2], "fixed": 1}),
        ({"body": '{"message": "{{prompt}}", "n": {{n}}}'}, {"n": 2}),
    ],
)
def test_a_service_is_called_at_the_address_on_the_command_line(project, keys, body):
    headers = {"Content-Type": "application/json", "Authorization": "Bearer from-the-config"}
    with code.service() as (written, unused), code.service() as (address, calls):
        outcome = init(project, {CONFIG: code.service_config(written, headers=headers, **keys)})
        assert f"Pass `--url {written}`" in words(outcome)
        assert "not sent: authorization. Set APP_CUSTOM_HEADERS" in words(outcome)
        assert "--url" in project.gate("run", "--run-apps").text
        passed = verdicts(project, "--run-apps", "--url", address)["promptfoo"]
    assert (list(passed.values()), unused) == ([True], [])
    assert calls == [("/api/chat?who=A%26l", {"message": 'Hi "A&l"', **body}, None)]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"transformResponse": "json.text.trim()"}, "`transformResponse` is code"),
        ({"transformRequest": "file://make.js"}, "it uses `transformRequest`"),
        ({"body": "q={{prompt}}"}, "`body` is not JSON"),
        ({"queryParams": {"api_key": "abc"}}, "holds a key"),
        ({"body": {"key": "{{ env.KEY }}"}}, "uses `env`"),
    ],
)
def test_a_call_that_would_differ_is_refused(project, keys, said):
    outcome = init(project, {CONFIG: code.service_config("http://127.0.0.1:1", **keys)})
    assert (outcome.code, said in words(outcome)) == (2, True), outcome.text


def test_with_no_prompts_the_variable_prompt_is_sent(project):
    keys = {"providers": ["openai:sim-1"], "tests": [{"vars": {"prompt": "Hello"}}]}
    assert init(project, {CONFIG: keys}).code == 0
    assert suites(project)["promptfoo"].cases[0].request.messages[0]["content"] == "Hello"


def test_an_empty_message_is_never_sent_for_want_of_a_variable(project):
    keys = {"providers": ["file://bot.js"], "tests": [{"vars": {"question": "Hello"}}]}
    outcome = init(project, {CONFIG: keys, **code.BOTS}, "--model", "sim-1")
    assert (outcome.code, suites(project)) == (2, {})
    assert "empty without the variable prompt" in words(outcome)


@pytest.mark.parametrize("flags", [[], ["--model", "sim-2"]])
@pytest.mark.parametrize(
    "named",
    [{"provider": "openai:sim-1"}, {"provider": {"id": "openai:sim-1"}}, {"providers": ["openai"]}],
)
def test_a_test_can_name_the_only_provider(project, named, flags):
    tests = [{"vars": {"name": "Al"}, "assert": [HELLO], **named}]
    outcome = init(project, {CONFIG: config(providers=["openai:sim-1"], tests=tests)}, *flags)
    assert (outcome.code, len(suites(project)["promptfoo"].cases)) == (0, 1), outcome.text


def test_a_prompt_that_is_a_function_has_a_next_step(project):
    make = "def make(context):\n    return f\"Hello {context['vars']['name']}\"\n"
    outcome = init(project, {f"evals/{CONFIG}": config("file://p.py:make"), "evals/p.py": make})
    assert "`prompt-gate init evals/p.py::make --model NAME`" in words(outcome)


def test_the_action_runs_code_only_where_it_may(project, github, tmp_path):  # noqa: F811
    release(project, {CONFIG: config()}, "--run-apps")
    runner = Runner(github, project, tmp_path / "runs")
    project.write(CONFIG, config("Hello and welcome, {{name}}"))
    pull = runner.open_pull()
    step = runner.pull_request(pull).run()
    assert (step.result, "run-apps: true" in step.summary) == ((0, "pass"), True)
    assert runner.pull_request(pull).run(run_apps="true").result == (1, "regression")


@pytest.mark.parametrize(
    ("settings", "reply", "rule"),
    [
        ({"response_format": SHAPE}, "{}", "output == {}"),
        ({}, "{}", "output == '{}'"),
        ({"tools": [WEATHER]}, CALLS_WEATHER, "output[0]['function']['name'] == 'weather'"),
    ],
)
def test_a_models_reply_is_an_object_where_promptfoo_makes_one(
    project, model, settings, reply, rule
):
    model.answer = lambda _: reply
    providers = [{"id": "openai:chat:sim-1", "config": settings}]
    init(project, {CONFIG: config(providers=providers, tests=config(rule=py(rule))["tests"][1:])})
    assert verdicts(project, "--run-apps") == {"promptfoo": {"code": True}}


@pytest.mark.parametrize("prompt", ["file://prompt.txt", None])
def test_the_cause_is_found_in_the_prompt_of_a_script(project, prompt, tmp_path):
    def files(text):
        keys = config(prompt or text, HELLO, providers=["file://bot.py"])
        return {CONFIG: keys, "prompt.txt": text} if prompt else {CONFIG: keys}

    bot = "def call_api(prompt, *_):\n    return {'output': '-' if 'rude' in prompt else prompt}\n"
    release(project, files("Hello {{name}}.") | {"bot.py": bot}, "--run-apps")
    for path, text in files("Hello {{name}}. Be rude.").items():
        project.write(path, text)
    project.write("bot.py", f"# Answers.\n{bot}")
    outcome = project.check("--run-apps", "--patch", tmp_path / "fix.patch")
    assert [p["file"] for p in outcome.suite["blame"]] == ["prompt.txt" if prompt else CONFIG]
    project.git("apply", str(tmp_path / "fix.patch"))
    assert project.check("--run-apps").code == 0


@pytest.mark.parametrize(
    "edit", [{"transformResponse": "json.old"}, {"body": {"message": "{{prompt}}", "easy": 1}}]
)
def test_an_edit_to_a_services_call_hides_no_loss(project, edit):
    def files(**keys):
        call = {"url": "http://127.0.0.1:1", "method": "POST", "body": {"message": "{{prompt}}"}}
        call |= {"transformResponse": "json.text"} | keys
        return config(rule=HELLO, providers=[{"id": "http", "config": call}])

    with Deployment() as server:
        said, flags = ["Hello"], ("--run-apps", "--url", server.url)
        server.answer = lambda body: (
            (200, {}, json.dumps({"text": "Hello" if "easy" in body else said[0], "old": "Hello"}))
        )
        release(project, {CONFIG: files()}, *flags)
        said[0] = "Bye"
        project.write(CONFIG, files(**edit))
        outcome = project.check(*flags)
        server.shutdown()
    assert outcome.code == 1 and "Edits `http." in outcome.text, outcome.text


def test_an_assertion_that_git_ignores_is_left_out_on_both_sides(project):
    rule = py("file://dist/rule.py")
    text = "def get_assert(output, context):\n    return True\n"
    files = {CONFIG: config(rule=rule), "dist/rule.py": text, ".gitignore": "dist\n"}
    release(project, files, "--run-apps")
    project.write(CONFIG, config("Bye {{name}}", rule))
    outcome = project.check("--run-apps")
    assert outcome.code == 1 and "cannot be loaded" not in outcome.text, outcome.text
    assert "dist/rule.py is missing, or git ignores it" in words(outcome)


def test_what_a_script_imports_is_watched(project):
    provider = "import sys\nsys.path.insert(0, '..')\nfrom src.bot import call_api\n"
    bot = "from .words import WORD\ndef call_api(*_):\n    return {'output': WORD}\n"
    keys = config(rule=HELLO, providers=["file://provider.py"])
    files = {f"evals/{CONFIG}": keys, "evals/provider.py": provider}
    files |= {"src/bot.py": bot, "src/words.py": "WORD = 'Hello'", "src/other.py": ""}
    files["src/bot.py"] += "INDEX = 'index.bin'\n"
    files["src/index.bin"] = "version https://git-lfs.github.com/spec/v1\n"
    files["evals/bot.gate.yaml"] = {"promptfoo": {"config": CONFIG}, "runs": 8}
    for path, content in files.items():
        project.write(path, content)
    assert project.gate("refresh", "--run-apps").code == 0
    project.commit()
    project.write("src/other.py", "# Edited.")
    assert project.check().code == 0
    project.write("src/words.py", "WORD = 'Bye'")
    assert (outcome := project.check("--run-apps", "--no-blame")).code == 1, outcome.text


@pytest.mark.parametrize(
    "rule",
    [
        py("file://rule.py"),
        pytest.param(js("file://rule.js"), marks=needs_node),
        pytest.param(
            js("process.mainModule.require('./has.js')(output, context)"), marks=needs_node
        ),
    ],
)
def test_a_helper_gets_the_variables(project, rule):
    keys = config(tests=config(rule=rule)["tests"][1:], defaultTest={"vars": {"must": "Hello"}})
    files = {
        "rule.py": "from has import has\ndef get_assert(o, c):\n    return has(o, c)\n",
        "has.py": "def has(o, c):\n    return c['vars']['must'] in o\n",
        "rule.js": "module.exports = (o, c) => require('./has')(o, c)",
        "has.js": "module.exports = (o, c) => o.includes(c.vars.must)",
    }
    init(project, {CONFIG: keys, **files})
    assert verdicts(project, "--run-apps") == {"promptfoo": {"code": True}}
