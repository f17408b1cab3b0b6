"""A key goes to its own provider's address, and nowhere else."""

import json

import pytest

from gate.providers.endpoints import ADDRESSES, find_endpoint
from tests.providers.stand_ins import act_as, completion
from tests.support.model_server import KEY, ModelServer, error
from tests.support.project import CASES
from tests.support.server import Response

OPENAI_SETTINGS = {
    "OPENAI_API_KEY": "sk-private-key",
    "OPENAI_ADMIN_KEY": "sk-private-admin",
    "OPENAI_ORG_ID": "org-private",
    "OPENAI_PROJECT_ID": "proj-private",
    "OPENAI_CUSTOM_HEADERS": "X-Team: private",
}


@pytest.mark.parametrize(("provider", "key"), [("groq", KEY), ("ollama", "")])
def test_openai_settings_go_only_to_openai(folder, model, monkeypatch, provider, key):
    act_as(provider, model, monkeypatch)
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", key)
    folder.suite(provider=provider, cases=CASES[:1])
    folder.suite("second", provider="openai", cases=CASES[:1])
    with ModelServer() as openai:
        for name, value in (OPENAI_SETTINGS | {"OPENAI_BASE_URL": openai.url}).items():
            monkeypatch.setenv(name, value)
        assert folder.run("--runs", 1).code == 0
    ours, theirs = model.calls[0].headers, openai.calls[0].headers
    assert "private" not in str(ours)
    assert ours.get_all("authorization") == [f"Bearer {key or 'none'}"]
    assert theirs.get_all("authorization") == ["Bearer sk-private-key"]
    assert (theirs["openai-organization"], theirs["x-team"]) == ("org-private", "private")


@pytest.mark.parametrize(
    "key", ["", "  ", "sk-first-half\nsecond-half", "sk-caf\u00e9-second-half"]
)
def test_an_unusable_key_is_named_before_any_call(folder, model, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private-key")
    monkeypatch.setenv("SIM_API_KEY", key)
    outcome = folder.run()
    assert (outcome.code, model.calls) == (3, [])
    assert "SIM_API_KEY" in outcome.out
    assert "second-half" not in outcome.text


def test_a_key_with_a_final_newline_works(folder, model, monkeypatch):
    monkeypatch.setenv("SIM_API_KEY", f"{KEY}\n")
    assert folder.run("--runs", 1).code == 0
    assert model.calls[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("refused", [False, True])
def test_an_echoed_key_reaches_no_output(folder, model, monkeypatch, tmp_path, refused):
    key = "sk-live/0123456789"
    monkeypatch.setenv("SIM_API_KEY", key)
    monkeypatch.setenv("PROMPT_GATE_STATE_DIR", str(tmp_path / "out/state"))
    echo = error(401, "x" * 288 + key) if refused else completion(f"Your key: {key}")
    escaped = json.dumps(echo.body).replace("/", "\\/").encode()
    model.intercept = lambda call: Response(echo.status, escaped)
    kinds = ("json", "csv", "html", "junit", "record")
    flags = [part for kind in kinds for part in (f"--{kind}", tmp_path / "out" / kind)]
    outcome = folder.gate("run", "--runs", 1, *flags)
    written = "".join(path.read_text() for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert "***" in written
    assert "sk-live" not in written + outcome.text


def test_an_address_copied_from_azure_works(folder, model, monkeypatch):
    act_as("azure", model, monkeypatch)
    path = "/openai/deployments/d/chat/completions?api-version=2026-01-01"
    monkeypatch.setenv("AZURE_BASE_URL", model.url + path)
    assert folder.run("--runs", 1, "--provider", "azure").code == 0
    assert model.calls[0].path == path


@pytest.mark.parametrize("address", ["127.0.0.1/v1", "http://127.0.0.1:port/v1", "http://"])
def test_a_malformed_address_is_bad_input(folder, monkeypatch, address):
    monkeypatch.setenv("SIM_BASE_URL", address)
    outcome = folder.run()
    assert (outcome.code, "SIM_BASE_URL" in outcome.err) == (2, True)


def test_an_unusable_proxy_setting_is_bad_input(folder, model, monkeypatch):
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.setenv("all_proxy", model.url.replace("http://", "ftp://me:hunter22@"))
    outcome = folder.run()
    assert (outcome.code, "proxy variables" in outcome.err) == (2, True)
    assert "hunter22" not in outcome.text


def test_an_empty_address_means_the_built_in_one():
    env = {"OPENAI_BASE_URL": "", "OPENAI_API_KEY": KEY}
    assert find_endpoint("openai", env).address == ADDRESSES["openai"]
