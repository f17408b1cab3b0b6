"""Both tools run the same configs against one simulated model: `scripts/dev.py promptfoo`."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.promptfoo import code_examples, examples
from tests.promptfoo.examples import CONFIG, init, simulate, suites, verdicts
from tests.providers.stand_ins import act_as

pytestmark = pytest.mark.promptfoo
INSTALLED = Path(__file__).parents[2] / ".venv/promptfoo/node_modules/.bin/promptfoo"
TURNED_OFF = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
PROJECTS = {
    "assertions": {CONFIG: examples.assertion_config()},
    "files": examples.FILES,
    "templates": {CONFIG: examples.TEMPLATE_CONFIG},
    "providers": {CONFIG: examples.PROVIDER_CONFIG},
    "image": examples.IMAGE_FILES,
    "quotes": examples.QUOTED_FILES,
}


def run_promptfoo(config, home):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run it through scripts/dev.py."
    env = os.environ | {f"PROMPTFOO_DISABLE_{name}": "1" for name in TURNED_OFF}
    env["PROMPTFOO_CONFIG_DIR"] = str(home)
    output = home / "results.json"
    command = [INSTALLED, "eval", "-c", config, "-o", output, "--no-cache", "--no-share"]
    done = subprocess.run(
        [*command, "--no-table", "--no-write"], cwd=home, env=env, capture_output=True, text=True
    )
    assert output.exists(), done.stdout + done.stderr
    return json.loads(output.read_text("utf-8"))["results"]["results"]


def bodies(model):
    """The distinct requests to the model under test, without differences that mean nothing."""

    def plain(value):
        if isinstance(value, list):
            is_one_text = len(value) == 1 and isinstance(value[0], dict) and "text" in value[0]
            return value[0]["text"] if is_one_text else [plain(item) for item in value]
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        return float(value) if type(value) is int else value

    found = set()
    for call in model.calls:
        defaults = {"stream": False, "store": False, "text": {"format": {"type": "text"}}}
        body = {k: v for k, v in call.body.items() if k not in defaults or defaults[k] != v}
        if isinstance(body.get("input"), str):
            body["input"] = [{"role": "user", "content": body["input"]}]
        if body["model"] not in ("judge", "embedder"):
            found.add(call.path + json.dumps(plain(body), sort_keys=True))
    model.calls.clear()
    return sorted(found)


def last_text(prompt):
    content = yaml.safe_load(prompt)[-1]["content"] if prompt.startswith("[") else prompt
    return content if isinstance(content, str) else content[0]["text"]


@pytest.mark.parametrize("name", PROJECTS)
def test_the_requests_and_the_verdicts_are_the_same(name, project, model, monkeypatch, tmp_path):
    simulate(model, monkeypatch)
    files = PROJECTS[name]
    assert init(project, files).code == 0
    passed = verdicts(project)
    ours = [
        (case.request.messages[-1]["content"], passed[suite.name][case.id])
        for suite in suites(project).values()
        for case in suite.cases
    ]
    our_requests = bodies(model)

    results = run_promptfoo(project.root / next(iter(files)), tmp_path)
    theirs = [(last_text(result["prompt"]["raw"]), result["success"]) for result in results]
    assert [result["error"] for result in results if result["failureReason"] == 2] == []
    assert sorted(ours) == sorted(theirs)
    assert our_requests == bodies(model)
    print(f"{name}: {len(ours)} verdicts and {len(our_requests)} distinct requests agree")


CODE = {
    "code": code_examples.assertion_files(code_examples.JAVASCRIPT + code_examples.PYTHON),
    "scripts": code_examples.provider_files(*code_examples.SCRIPTS),
}


@pytest.mark.parametrize("name", CODE)
def test_the_verdicts_of_code_are_the_same(name, project, model, monkeypatch, tmp_path):
    simulate(model, monkeypatch)
    assert init(project, CODE[name]).code == 0
    ours = [one for suite in verdicts(project, "--run-apps").values() for one in suite.items()]
    results = run_promptfoo(project.root / CONFIG, tmp_path)
    assert sorted(ours) == sorted((r["testCase"]["description"], r["success"]) for r in results)
    print(f"{name}: {len(ours)} verdicts agree")


@pytest.mark.parametrize("keys", [{}, {"body": '{"message": "{{prompt}}", "n": {{n}}}'}])
def test_a_service_gets_the_same_call(keys, project, tmp_path):
    keys = keys | {"headers": {"Content-Type": "application/json"}}
    with code_examples.service() as (address, calls):
        assert init(project, {CONFIG: code_examples.service_config(address, **keys)}).code == 0
        ours = verdicts(project, "--run-apps", "--url", address)["promptfoo"].values()
        theirs = [result["success"] for result in run_promptfoo(project.root / CONFIG, tmp_path)]
    assert list(ours) == theirs == [True]
    assert calls == [calls[0]] * 2


def test_requests_to_groq_and_anthropic_are_the_same(project, model, monkeypatch, tmp_path):
    simulate(model, monkeypatch)
    act_as("groq", model, monkeypatch)
    address = {"apiBaseUrl": f"{model.url}/v1"}  # promptfoo does not read GROQ_BASE_URL.
    providers = [
        {"id": name, "label": f"p{at}", "config": config | (address if "groq" in name else {})}
        for at, (name, config, _) in enumerate(examples.CORRECTED)
    ]
    tests = [{"assert": [{"type": "not-contains", "value": "?"}]}]
    config = {"prompts": [examples.ROLE_LINES], "providers": providers, "tests": tests}
    assert init(project, {CONFIG: config}).code == 0
    verdicts(project)
    ours = bodies(model)
    run_promptfoo(project.root / CONFIG, tmp_path)
    assert ours == bodies(model)
    assert len(ours) == len(providers)
