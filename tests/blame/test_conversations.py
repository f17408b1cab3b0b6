"""The cause of a prompt's loss, where its cases have turns, tool results or checks in code."""

import pytest

from tests.apps.small_app import RUN
from tests.blame.test_cause import EDITED, FILE, places, repair
from tests.cli.test_conversations import TOOLS, calls, remembers, suite


def test_a_line_that_harms_a_later_turn(project, model):
    model.answer = remembers
    suite(project, text="Be kind.\n")
    project.release()
    project.prompt("Be brief.\nBe kind.\nForget.\n")
    assert places(repair(project)) == [(FILE, 3, 3)]


def test_a_line_that_harms_a_tool_loop_whose_result_was_edited_too(project, model):
    def answer(body):
        prompt, *_, last = body["messages"]
        if last["role"] != "tool":
            return calls("look_up")
        return "No idea." if "Forget" in prompt["content"] else f"It is {last['content']}."

    model.answer = answer
    case = {"input": "Where is it?", "checks": [{"contains": "shipped"}]}
    suite(project, case, text="Be kind.\n", tools=TOOLS, tool_results={"look_up": "shipped"})
    project.release()
    edited = "Be brief.\nBe kind.\nForget.\n"
    suite(project, case, text=edited, tools=TOOLS, tool_results={"look_up": "shipped today"})
    assert places(project.check()) == [(FILE, 3, 3)]


def with_check(project, name, body, **keys):
    project.write("prompts/rules.py", f"def {name}(reply):\n    return {body}\n")
    checks = [{"function": f"rules.py::{name}"}]
    project.suite(answer=None, checks=checks, cases=[{"input": "I cancelled."}], **keys)


@pytest.mark.parametrize("name", ["is_right", "is_fine"])
def test_an_edit_to_a_check_in_code_is_not_named(project, model, name):
    with_check(project, "is_right", "reply == 'DR-107'")
    assert project.gate("refresh", *RUN).code == 0
    project.commit()
    with_check(project, name, "reply in ('DR-107', 'DR-201')", text=EDITED)
    checked = project.check(*RUN)
    assert places(checked) == [(FILE, 8, 8)]
    assert "rules.py" not in checked.suite["blame_search"]["patch"]
