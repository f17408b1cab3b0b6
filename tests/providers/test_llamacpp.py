"""The gate against llama.cpp's own server, running SmolLM2-135M-Instruct."""

import contextlib
import os
import shutil
import socket
import subprocess
import time
from http.client import HTTPConnection

import pytest

from tests.support.model_server import KEY

pytestmark = pytest.mark.llamacpp

SLOTS = 4
PROMPT = "You answer questions about geography in one short sentence."
CASES = [
    {"id": "france", "input": "What is the capital of France?", "expect": "Paris"},
    {"id": "japan", "input": "What is the capital of Japan?", "expect": "Tokyo"},
]
LABELS = ["Paris", "Tokyo"]
SUITE = {
    "provider": "llamacpp",
    "model": "smollm2",
    "params": {"max_tokens": 10},
    "answer": {"labels": LABELS, "allow_truncated": True},
    "cases": CASES,
    "runs": 8,
}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    program = shutil.which(os.environ.get("LLAMA_SERVER") or "llama-server")
    if not program:
        pytest.fail(
            "These tests need llama-server, from llama.cpp (conda-forge has it). "
            "Put it on PATH, or set LLAMA_SERVER to its path.",
            pytrace=False,
        )
    folder = tmp_path_factory.mktemp("llamacpp")
    weights, log, port = folder / "smollm2.gguf", folder / "server.log", free_port()
    convert(weights)
    command = [program, "--model", weights, "--host", "127.0.0.1", "--port", port, "--api-key", KEY]
    command += ["--parallel", SLOTS, "--ctx-size", 512 * SLOTS, "--threads", 1]
    with (
        log.open("w") as output,
        subprocess.Popen(list(map(str, command)), stdout=output, stderr=output) as server,
    ):
        try:
            if not comes_up(server, port):
                pytest.fail(f"llama-server did not start:\n{log.read_text()[-2000:]}", False)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
            weights.unlink()


def convert(path):
    try:
        from tests.providers.smol_gguf import write_gguf

        write_gguf(path)
    except (ImportError, OSError) as error:
        pytest.fail(
            "These tests need the `local` extra, and HuggingFaceTB/SmolLM2-135M-Instruct from "
            f"huggingface.co ({error}).",
            pytrace=False,
        )


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def comes_up(server, port):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with (
            contextlib.suppress(OSError),
            contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection,
        ):
            connection.request("GET", "/health")
            if connection.getresponse().status == 200:
                return True
        time.sleep(0.2)
    return False


@pytest.fixture(autouse=True)
def _served(project, address, monkeypatch):
    monkeypatch.setenv("LLAMACPP_BASE_URL", address)
    monkeypatch.setenv("LLAMACPP_API_KEY", KEY)
    project.suite(text=PROMPT, **SUITE)


def test_a_harmful_edit_is_caught_and_a_benign_one_passes(project):
    project.suite(**SUITE | {"cases": CASES[:1]})
    project.release()
    project.prompt(PROMPT + " Be accurate.")
    benign = project.check()
    assert benign.code == 0, benign.text
    project.suite(**SUITE | {"cases": CASES[:1], "params": {"max_tokens": 3}})
    harmful = project.check()
    assert harmful.code == 1, harmful.text


@pytest.mark.parametrize(("most", "batched"), [(SLOTS, True), (20, False)])
def test_n_is_used_up_to_the_slot_count(project, monkeypatch, most, batched):
    monkeypatch.setenv("LLAMACPP_MAX_N", str(most))
    outcome = project.run("--runs", 8, "--timeout", 300)
    assert [case.get("samples") for case in outcome.cases.values()] == [8, 8], outcome.text
    assert (outcome.report["calls"] == 4) == batched
    assert outcome.suite["accuracy"] > 0.5
    assert min(outcome.report["tokens"].values()) > 0
    assert not outcome.suite["warnings"]


def test_a_schema_shapes_the_reply(project):
    schema = {
        "type": "object",
        "properties": {"city": {"enum": LABELS}},
        "required": ["city"],
        "additionalProperties": False,
    }
    answer = {"labels": LABELS, "field": "city", "schema": schema}
    project.suite(**SUITE | {"answer": answer, "params": {"max_tokens": 60}})
    outcome = project.run("--runs", 1, "--temperature", 0)
    assert {name for case in outcome.cases.values() for name in case["answers"]} <= {*LABELS}


def test_a_prompt_too_long_for_head_alone_is_a_regression(project):
    project.suite(**SUITE | {"cases": CASES[:1]})
    project.commit()
    project.prompt(PROMPT + " Think hard." * 300)
    outcome = project.check()
    assert outcome.code == 1, outcome.text
    assert "(request rejected)" in outcome.cases["france"]["head"]["answers"]


def test_a_wrong_key_is_named(project, monkeypatch):
    monkeypatch.setenv("LLAMACPP_API_KEY", "sk-another-key")
    outcome = project.run()
    assert (outcome.code, "Check LLAMACPP_API_KEY" in outcome.out) == (3, True)


def test_a_reply_that_is_cut_off_through_responses_is_truncated(project):
    keys = {"api": "responses", "params": {"max_tokens": 2}, "answer": {"labels": LABELS}}
    project.suite(**SUITE | keys)
    outcome = project.run("--runs", 1, "--temperature", 0)
    assert outcome.cases["france"]["answers"] == {"(truncated)": 1}
