"""Turning the keys of one case into a Case: its request, its grading and its rules."""

import re
from dataclasses import replace

from gate.messages import Request, digest
from gate.suites import classes
from gate.suites.expectations.answers import Answers
from gate.suites.expectations.checks import CheckReader
from gate.suites.expectations.code import CodeChecks
from gate.suites.expectations.floors import case_floors, suite_floors
from gate.suites.expectations.gradings import GradingReader
from gate.suites.format.case import CaseSpec, ToleranceSpec
from gate.suites.format.errors import Location
from gate.suites.format.suite import SuiteSpec
from gate.suites.prompts.messages import PromptReader, as_message
from gate.suites.readers.files import Files, decode
from gate.suites.requests.app import Application
from gate.suites.requests.conversation import read_tool_results, render_turns, require_results
from gate.suites.requests.images import read_images
from gate.suites.requests.params import shared_request
from gate.suites.types import Case, Tolerance

_SIDE_BY_SIDE = "let a judge compare old replies with new ones: `side_by_side: {model: MODEL}`"


class CaseBuilder:
    """Holds what the cases of one suite have in common."""

    def __init__(
        self,
        spec: SuiteSpec,
        prompt: PromptReader | Application,
        location: Location,
        files: Files,
        code: CodeChecks,
    ) -> None:
        self._spec, self._prompt, self._files = spec, prompt, files
        self._answers = Answers(spec, location, files)
        self.gives_answer = self._answers.reading.gives_answer
        self._shared = shared_request(spec, self._answers.reading.schema, location, files)
        self.tools = self._shared.tool_names
        self._offered = None if spec.app else self.tools
        self._tool_results = read_tool_results(spec.tool_results, self._offered, location)
        checks = CheckReader(spec, files, self.tools, code)
        self._gradings = GradingReader(spec, location, files, self._answers, checks)
        self.reads_vars = any(check.reads("vars") for check in self._gradings.checks)
        self.check_placeholders = self._gradings.placeholders
        self.tolerance = _adjusted(Tolerance(), spec.tolerance)
        self.floors = suite_floors(spec, self._answers, location)
        self.recording = files.locate(spec.recording) if spec.recording else None
        self._recording_hash = ""
        if self.recording:
            with location.at("recording"):
                data = files.find(self.recording) or b""
                self._recording_hash = digest(decode(data, self.recording))

    def build(self, location: Location, *, fill: bool) -> Case:
        """Without `fill`, the case's own checks have no placeholders left, and braces are text."""
        spec = location.parse(CaseSpec)
        case_class = spec.case_class or self._spec.case_class
        classes.check_case(spec, case_class, self._spec, location)
        turns = tuple(turn.input for turn in spec.turns)
        if turns and spec.input:
            raise location.error("cannot go with `turns`. Make it the first turn.", "input")
        text = spec.input or next(iter(turns), "")
        if text and self._spec.input_var in spec.vars:
            problem = "is filled by the case's `input`. Keep one of the two."
            raise location.error(problem, "vars", self._spec.input_var)
        history = tuple(as_message(turn, turn.text) for turn in spec.history)
        images = read_images(spec, location, self._files)
        own_results = read_tool_results(spec.tool_results, self._offered, location)
        grading = replace(
            self._gradings.read(spec, location, fill=fill),
            strict_shape=case_class.rule.strict_shape,
            recording=self._recording_hash if case_class.rule.replayed else "",
        )
        case = Case(
            id=(spec.id or "").strip(),
            input=text,
            request=self._shared,
            grading=grading,
            case_class=case_class,
            runs=classes.case_runs(spec, case_class, self._spec),
            tolerance=_adjusted(self.tolerance, spec.tolerance),
            floors=case_floors(spec, self.floors, grading, self._answers, location),
            known_failure=spec.known_failure,
            tags=tuple(spec.tags),
            has_own_tolerance=spec.tolerance is not None,
            vars=spec.vars,
            history=history,
            images=images,
            turns=turns,
            tool_results=self._tool_results | own_results,
        )
        require_results(grading, case.tool_results, self._offered or (), location)
        with location.at():
            request = self.request_for(case)
        if request.app and grading.checks_tools:
            request = replace(request, checks_tools=True)
        case = replace(case, request=request)
        if not self._is_graded_alone(case):
            case = self._with_no_expectation(case, location)
        if grading.runs_code:
            context = digest(case.input_hash, [one.expect for one in (grading, *grading.turns)])
            case = replace(case, grading=replace(grading, context=context))
        elif any(grader.kind == "judge" for check in grading.checks for grader in check.graders):
            case = replace(case, grading=replace(grading, context=case.input_hash))
        if case.id:
            return case
        more = *(image.fingerprint for image in images), *filter(None, (turns, own_results))
        return replace(case, id=default_id(text, digest(text, spec.vars, history, *more)))

    def _is_graded_alone(self, case: Case) -> bool:
        """Side by side, a reply that misses the schema loses its pair, with no baseline."""
        grading, has_limits = case.grading, case.has_rules or case.has_own_tolerance
        if self._spec.side_by_side and case.rule.compared and not has_limits:
            grading = replace(grading, reading=replace(grading.reading, schema=None))
        return grading.judges_accuracy

    def _with_no_expectation(self, case: Case, location: Location) -> Case:
        if not case.rule.compared:
            raise location.error(
                f"class {case.case_class} needs something to assert. Add `expect` or `checks`."
            )
        if self._spec.side_by_side and not (case.floors.never or case.has_own_tolerance):
            return case.for_side_by_side()
        if not self.gives_answer:
            remedy = "Add `expect`, `checks` or the suite's `answer.labels`"
            other = "remove its `tolerance`" if self._spec.side_by_side else _SIDE_BY_SIDE
            raise location.error(f"there is nothing to grade. {remedy}. Or {other}.")
        return case

    def request_for(self, case: Case) -> Request:
        prompt, images = self._prompt, case.images
        if isinstance(prompt, Application):
            request = prompt.request(case.input, case.vars, case.history, images)
        else:
            messages = prompt.render(case.input, case.vars, case.history, has_images=bool(images))
            results = case.tool_results
            request = replace(self._shared, messages=messages, images=images, tool_results=results)
            request = classes.apply_class(request, case.case_class)
            if correct := getattr(prompt, "corrections", None):  # It is another tool's file.
                request = replace(request, corrections={**request.corrections, **correct(request)})
        return replace(request, turns=render_turns(prompt, case)) if case.turns else request


def default_id(text: str, content: str) -> str:
    """An id that survives reordering: the input's first words and a hash of the case."""
    words = re.findall(r"[^\W_]+", text[:200].lower())[:3]
    return f"{'-'.join(words)[:24] or 'case'}-{content[:6]}"


def _adjusted(tolerance: Tolerance, spec: ToleranceSpec | None) -> Tolerance:
    return replace(tolerance, **spec.model_dump(exclude_none=True)) if spec else tolerance
