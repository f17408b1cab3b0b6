"""The provider's own tools count for the tool checks, and for nothing else."""

import pytest
from anthropic.types.beta import BetaContentBlock
from openai.types.responses import ResponseOutputItem
from pydantic import TypeAdapter

from tests.suites.loading import load, refusal
from tests.support.model_server_forms import render
from tests.support.server import Response

DONE = {"id": "1", "status": "completed"}
MCP = {"id": "1", "name": "lookup", "arguments": '{"q": "rain"}', "server_label": "docs"}
SEARCH = {"type": "web_search_call", "action": {"type": "search", "query": "rain"}} | DONE
IMAGE = {"type": "image_generation_call", "result": "AAAA"} | DONE
CODE = {"type": "code_interpreter_call", "code": "1", "container_id": "c"} | DONE
USE = {"type": "server_tool_use", "id": "1", "input": {"q": "rain"}}
RAIN = {"q": "rain"}
CALLS = [
    ("responses", SEARCH, "web_search", {"query": "rain"}),
    ("responses", {"type": "file_search_call", "queries": ["a"]} | DONE, "file_search", {}),
    ("responses", CODE, "code_interpreter", {"code": "1"}),
    ("responses", IMAGE, "image_generation", {}),
    ("responses", {"type": "mcp_call"} | MCP, "lookup", RAIN),
    ("responses", {"type": "mcp_approval_request"} | MCP, "lookup", RAIN),
    ("messages", USE | {"name": "web_search"}, "web_search", RAIN),
    ("messages", USE | {"name": "bash_code_execution"}, "code_execution", RAIN),
    ("messages", USE | {"type": "mcp_tool_use", "name": "get", "server_name": "d"}, "get", RAIN),
]


@pytest.fixture
def accuracies(project, model):
    """Of one case for each check, where the reply starts with `item`."""

    def run(api, item, checks, answer="It rains.", flags=(), **keys):
        TypeAdapter(ResponseOutputItem if api == "responses" else BetaContentBlock).validate_python(
            item
        )
        body = render(api, 0, "sim-1", [answer])
        body["output" if api == "responses" else "content"].insert(0, item)
        model.answer = lambda _: Response(body=body)
        cases = [{"input": f"Rain {n}?", "checks": [check]} for n, check in enumerate(checks)]
        project.suite(api=api, answer=None, cases=cases, runs=2, **keys)
        ran = project.run(*flags)
        assert ran.code == 0, ran.text
        return [case["accuracy"] for case in ran.cases.values()]

    return run


@pytest.mark.parametrize(("api", "item", "name", "arguments"), CALLS)
def test_the_tool_checks_see_the_call_and_a_text_check_does_not(
    accuracies, api, item, name, arguments
):
    passing = [
        {"contains": "rains"},
        {"calls_tool": {"name": name, "arguments": arguments}},
        {"tool_f1": {"names": [name]}},
        {"valid_tool_calls": True},
    ]
    failing = [{"not_calls_tool": name}, {"calls_tool": False}, {"calls_tool": "other"}]
    assert accuracies(api, item, passing + failing) == [1, 1, 1, 1, 0, 0, 0]


def test_it_keeps_its_place_among_function_calls_in_a_recording_too(accuracies, model):
    answer = {"tool_calls": [{"function": {"name": "book", "arguments": "{}"}}]}
    tools = [{"name": "book"}, {"type": "web_search_preview"}]
    checks = [
        {"calls_in_order": ["web_search", "book"]},
        {"calls_in_order": ["book", "web_search"]},
        {"calls_tool": "book"},
    ]
    for flag in ("--record", "--replay"):
        model.calls.clear()
        found = accuracies("responses", SEARCH, checks, answer, (flag, "r.jsonl"), tools=tools)
        assert found == [1, 0, 1]
    assert not model.calls


def test_a_call_with_no_text_is_a_whole_reply(accuracies):
    assert accuracies("responses", IMAGE, [{"calls_tool": "image_generation"}], "") == [1]


@pytest.mark.parametrize("name", ["web_search_call", "web_search_preview"])
def test_a_name_that_no_call_has_is_refused(name):
    keys = {"tools": "[{type: web_search_preview}]", "checks": f"[{{not_calls_tool: {name}}}]"}
    problem = refusal(**keys)
    assert "not one of the suite's `tools`" in problem
    assert "web_search" in problem.partition("`tools`")[2]


def test_an_mcp_server_may_have_any_tool():
    suite = load(tools="[{name: book}, {type: mcp}]", checks="[{not_calls_tool: wipe}]")
    assert suite.cases[0].grading.checks[0].tools == ("wipe",)
