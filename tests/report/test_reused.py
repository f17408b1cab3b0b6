"""A verdict that a comment saved reads as it did the first time."""

from dataclasses import fields

from gate.flows.pull_request.record import SavedSuite
from gate.verdict.results.check import MeasuredSuite


def test_every_measured_field_has_a_stored_form():
    assert {field.name for field in fields(MeasuredSuite)} == set(SavedSuite.model_fields)
