"""The settings in a Prompty, dotprompt or promptfoo file go out as that tool would send them."""

import pytest
import yaml

from tests.promptfoo import examples
from tests.promptfoo.examples import CONFIG, init, simulate, suites
from tests.providers.stand_ins import act_as
from tests.support.project import CASES

OPTIONS = {"seed": 1, "stopSequences": ["x"], "topK": 3, "presencePenalty": 1}


def sent(model):
    return {k: v for k, v in model.bodies[0].items() if k not in ("model", "messages", "input")}


def run_file(folder, model, name, front, /, **keys):
    model.answer = lambda body: "DR-101"
    body = "user:\n{{input}}" if name == "p.prompty" else "{{input}}"
    folder.write(f"prompts/{name}", f"---\n{yaml.safe_dump(front)}---\n{body}")
    keys = {"provider": None, "model": None, "temperature": None, "cases": CASES[:1]} | keys
    folder.suite(prompt=name, **keys)
    return folder.run("--runs", 1)


@pytest.mark.parametrize(
    ("settings", "fields"),
    [
        ({"id": "gpt-4.1", "apiType": "responses", "options": OPTIONS}, {"store": False}),
        ({"id": "gpt-5.4", "options": {"temperature": 0, "topP": 0.5, "seed": 1}}, {"seed": 1}),
        (
            {"provider": "anthropic", "options": OPTIONS | {"reasoningEffort": "minimal"}},
            {
                "max_tokens": 4096,
                "stop_sequences": ["x"],
                "top_k": 3,
                "output_config": {"effort": "low"},
            },
        ),
    ],
)
def test_promptys_options_fit_the_api(folder, model, monkeypatch, settings, fields):
    settings = {"id": "claude-haiku-4-5", "provider": "openai"} | settings
    act_as(settings["provider"], model, monkeypatch)
    outcome = run_file(folder, model, "p.prompty", {"model": settings})
    assert (outcome.suite["accuracy"], sent(model)) == (1, fields)
    assert suites(folder)["dispute"].cases[0].request.params["seed"] == 1  # It is still hashed.


def test_a_files_option_is_left_out_and_the_suites_own_is_not(folder, model, monkeypatch):
    act_as("gemini", model, monkeypatch)
    front = {"config": {"topK": 3, "topP": 0.5, "safetySettings": []}}
    keys = {"provider": "gemini", "model": "gemini-3-flash"}
    run_file(folder, model, "p.prompt", front, **keys)
    assert sent(model) == {"top_p": 0.5}
    outcome = run_file(folder, model, "p.prompt", front, params={"top_k": 3}, **keys)
    assert "remove the parameter `top_k`" in outcome.text


def run_config(project, model, monkeypatch, provider, config, prompt="Hi"):
    simulate(model, monkeypatch)
    act_as("groq", model, monkeypatch)
    tests = [{"assert": [{"type": "not-contains", "value": "?"}]}]
    keys = {"prompts": [prompt], "providers": [{"id": provider, "config": config}], "tests": tests}
    init(project, {CONFIG: keys})
    assert project.run("--runs", 1).suite["accuracy"] == 1


@pytest.mark.parametrize(("provider", "config", "fields"), examples.CORRECTED)
def test_promptfoos_settings(project, model, monkeypatch, provider, config, fields):
    run_config(project, model, monkeypatch, provider, config)
    assert sent(model) == fields


def test_promptfoo_splits_a_text_for_anthropic(project, model, monkeypatch):
    run_config(project, model, monkeypatch, "anthropic:claude-haiku-4-5", {}, examples.ROLE_LINES)
    said = [message["content"] for message in model.bodies[0]["messages"]]
    assert (model.bodies[0]["system"], said) == ("Be kind.", ["Hi\nthere", "Yes", "\nBye"])
    (hashed,) = suites(project)["promptfoo"].cases[0].request.messages
    assert hashed == {"role": "user", "content": examples.ROLE_LINES}


def test_a_csv_cell_may_start_with_a_quotation(project):
    init(project, examples.QUOTED_FILES)
    texts = [case.request.messages[0]["content"] for case in suites(project)["promptfoo"].cases]
    assert texts == ['Say "Hi" she said', 'Say "a, "b"" or "c"', 'Say x, "y" z']
