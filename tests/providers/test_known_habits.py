"""Addresses, and notices of settings that do not take effect."""

import pytest

from gate.messages import Request
from gate.providers.endpoints import ignored_settings
from tests.providers.stand_ins import act_as
from tests.support.project import CASES


@pytest.mark.parametrize("provider", ["ollama", "vllm"])
def test_a_bare_host_gets_its_version(folder, model, monkeypatch, provider):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", f"{model.url}/")
    folder.suite(provider=provider, cases=CASES[:1])
    folder.run("--runs", 1)
    assert model.calls[0].path == "/v1/chat/completions"


def test_llamacpp_is_known_to_ignore_a_schema(folder, model, monkeypatch):
    act_as("llamacpp", model, monkeypatch)
    answer = {"schema": {"type": "object"}, "field": "code"}
    folder.suite(provider="llamacpp", api="responses", answer=answer, cases=CASES[:1])
    assert "except with `api: chat`" in folder.run("--runs", 1).text


def test_a_prompt_files_option_that_is_left_out_is_named():
    corrections = {"seed": None, "max_tokens": 4096}
    request = Request("sim", "m", (), params={"seed": 1}, api="messages", corrections=corrections)
    (notice,) = ignored_settings(request)
    assert "seed is not sent" in notice
