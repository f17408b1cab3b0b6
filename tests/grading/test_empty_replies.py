"""An empty reply is right, and no outage, only where a check asks for it."""

import pytest
import yaml

from tests.grading.graded import graded

ASK_FOR_NOTHING = [
    "regex: '^$'",
    "js_regex: '^$'",
    "exact: {equals: ''}",
    "words: {max: 0}",
    "edit_distance: {to: '', max: 0}",
    r"not: {js_regex: '\S'}",
    "not: {words: {min: 1}}",
    "any_of: [{contains: skip}, {regex: '^$'}]",
    "group: {of: [{any_of: [{js_regex: '^$'}]}, {not_contains: sorry}]}",
]
FIND_NO_FAULT = [
    "words: {max: 9}",
    "refuses: true",
    "edit_distance: {to: 'no', max: 5}",
    "not: {regex: refund}",
    "any_of: [{regex: refund}, {not_contains: sorry}]",
    "group: {of: [{regex: refund}, {max_words: 9}], min: 0.5}",
]


@pytest.mark.parametrize("check", ASK_FOR_NOTHING + FIND_NO_FAULT)
def test_it_is_right_only_where_it_is_asked_for(check):
    assert graded("", checks=f"[{{{check}}}]").right == (check in ASK_FOR_NOTHING)


@pytest.mark.parametrize("as_sent", [False, True])
@pytest.mark.parametrize("check", [*ASK_FOR_NOTHING[1::3], *FIND_NO_FAULT[1::3]])
def test_it_is_an_outage_only_where_it_is_not(project, model, check, as_sent):
    model.answer = lambda body: ""
    cases = [{"input": "Say nothing.", "checks": [yaml.safe_load(check)]}]
    project.suite(answer={"as_sent": True} if as_sent else None, cases=cases, runs=4)
    ran = project.run()
    if check in ASK_FOR_NOTHING:
        assert (ran.code, ran.suite["accuracy"]) == (0, 1)
    else:
        assert (ran.code, "with an empty reply" in ran.text) == (3, True)
