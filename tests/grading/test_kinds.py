"""The table of kinds, the suite format and the graders know the same checks."""

import asyncio

import pytest

from gate.grading.checks.outcomes import Material, outcome
from gate.messages import Reply
from gate.suites.check_kinds import KINDS
from gate.suites.format.checks import CheckSpec
from gate.suites.grading_rules import Check
from tests.suites.loading import first


def test_every_key_of_a_check_is_a_kind_in_the_table():
    keys = {field.alias or name for name, field in CheckSpec.model_fields.items()}
    assert keys - {"name", "weight", "critical"} == KINDS.keys()


def test_a_kind_with_no_grader_is_not_graded_as_another():
    material = Material(first(), Reply("<p>Hi</p>"), "<p>Hi</p>", None, None)
    with pytest.raises(KeyError, match="is_yaml"):
        asyncio.run(outcome(Check("is_yaml", None, "is_yaml"), material))
