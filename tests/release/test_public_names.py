"""Every name that a release offered is still there. Later releases may add more."""

import csv

import pytest

from tests.release import scenario
from tests.release.scenario import SECOND, fields, only


@pytest.fixture
def names(release):
    return {part: set(names) for part, names in release.json("names.json").items()}


def test_commands_and_flags(names, tmp_path):
    assert names["commands"] - scenario.command_names(tmp_path) == set()


def test_action_inputs_defaults_and_outputs(names):
    assert names["action"] - scenario.action_names() == set()


def test_suite_and_case_keys(names, tmp_path):
    assert names["suite"] - scenario.suite_keys(tmp_path) == set()


def test_pytest_markers_fixtures_and_options(names, tmp_path, model):
    assert names["pytest"] - scenario.plugin_names(tmp_path, model) == set()


def test_fields_of_the_check_report(release, released):
    release.copy_into(released, "change")
    checked = released.check(*release.flags)
    assert (checked.code, checked.report["verdict"]) == (1, "regression")
    assert fields(release.json("check.json")) - fields(checked.report) == set()


def test_fields_of_the_run_reports(release, released):
    report = released.run("--runs", 6, "--csv", "run.csv", *release.flags).report
    assert fields(release.json("run.json")) - fields(report) == set()
    old = next(csv.reader(release.text("run.csv").splitlines()))
    new = next(csv.reader(released.read("run.csv").splitlines()))
    assert new[: len(old)] == old


@only(SECOND)
def test_fields_of_the_compare_report(release, released):
    assert fields(release.json("compare.json")) - fields(scenario.compare_report(released)) == set()
