"""Loading one suite from a tree of files. No code from the tree is run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from gate.exchange import Request, digest
from gate.suites import classes
from gate.suites.case_files import gather_cases
from gate.suites.columns import Columns
from gate.suites.expectations import Expectations, any_of
from gate.suites.grading import Check, Grading, NonAnswer
from gate.suites.limits import MAX_SUITE_CHARS
from gate.suites.names import suite_name
from gate.suites.problems import Place, suggest
from gate.suites.prompt import Prompt, as_message
from gate.suites.requests import request_params, tool_names
from gate.suites.spec import CaseSpec, CheckSpec, SuiteSpec, ToleranceSpec
from gate.suites.text import Files, decode
from gate.suites.types import Case, CaseClass, CasesPassing, Floors, Prices, Suite, Tolerance
from gate.suites.wording import folded
from gate.suites.yaml_reader import read_yaml
from gate.tree import Tree


def load_suite(tree: Tree, path: str) -> Suite:
    """Raises InputError, naming the file, the line and the key."""
    files = Files(tree, path)
    place = Place(path, read_yaml(files.text(path), path), 1)
    if not isinstance(place.document, dict):
        raise place.error("should be a mapping with `model`, `prompt` and `cases`.")
    return _Loader(place.parse(SuiteSpec), place, files).suite()


class _Loader:
    def __init__(self, spec: SuiteSpec, place: Place, files: Files) -> None:
        classes.check_suite(spec, place)
        self._spec, self._place, self._files = spec, place, files
        self._prompt = Prompt(spec, place, files)
        self._expectations = Expectations(spec, place, files)
        self._params = request_params(spec, self._expectations.reading.schema, place, files)
        self._checks = self._read_checks(spec.checks, place)
        self._tolerance = _adjusted(Tolerance(), spec.tolerance)
        self._floors = self._suite_floors()
        self._recording = files.locate(spec.recording) if spec.recording else None
        self._recording_hash = ""
        if self._recording:
            with place.at("recording"):
                data = files.find(self._recording) or b""
                self._recording_hash = digest(decode(data, self._recording))

    def suite(self) -> Suite:
        spec = self._spec
        places, case_files = gather_cases(
            spec.cases,
            self._place,
            self._files,
            Columns(spec.columns, self._prompt.variables, spec.input_var),
            needs_expectation=self._expectations.reading.gives_answer,
        )
        cases = self._cases(places)
        return Suite(
            name=suite_name(self._place.file),
            path=self._place.file,
            provider=spec.provider,
            model=spec.model,
            temperature=0.0 if spec.kind.deterministic else spec.temperature,
            cases=cases,
            request_for=lambda case: self._request(case.input, case.vars, case.history, case.kind),
            runs=spec.runs,
            tolerance=self._tolerance,
            floors=self._floors,
            prices=Prices(**spec.prices.model_dump()) if spec.prices else None,
            prompt_text=self._prompt.text,
            prompt_files=self._prompt.files,
            case_files=tuple(case_files),
            files=tuple(self._files.seen),
            recording=self._recording,
            warnings=tuple(self._warnings(cases)),
        )

    def _warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        spec = self._spec
        if classes.is_floating(spec.model):
            yield (
                f"{spec.model} is a floating alias: the provider can change the model behind it "
                "with no pull request. Pin a dated version."
            )
        if self._prompt.drops_input and any(case.input for case in cases):
            yield (
                f"No message uses the placeholder {spec.input_var}, so the cases' inputs are not "
                "sent. Add it, or set `input_var` to the placeholder that they fill."
            )

    def _cases(self, places: list[Place]) -> tuple[Case, ...]:
        cases: dict[str, tuple[Case, Place]] = {}
        size = 0
        for place in places:
            case = self._case(place.parse(CaseSpec), place)
            if case.id in cases:
                first = cases[case.id][1]
                where = f"{first.file}:{first.line}" if first.line else first.file
                if "id" in place.document:
                    raise place.error(f"is already used at {where}. Make it unique.", "id")
                raise place.error(f"repeats the case at {where}. Remove one, or give them ids.")
            size += sum(len(message["content"] or "") for message in case.request.messages)
            if size > MAX_SUITE_CHARS:
                problem = f"the requests pass {MAX_SUITE_CHARS:,} characters. Split the suite."
                raise self._place.error(problem, "cases")
            cases[case.id] = case, place
        return tuple(case for case, _ in cases.values())

    def _case(self, spec: CaseSpec, place: Place) -> Case:
        kind = spec.kind or self._spec.kind
        with place.at("class"):
            classes.check_case(kind, self._spec)
        if spec.tolerance and kind is not CaseClass.QUALITY:
            raise place.error(f"class {kind} is not judged on a drop. Remove it.", "tolerance")
        if spec.require and spec.require.accuracy is not None and not kind.sampled:
            problem = f"class {kind} passes or fails, and has no rate. Remove it."
            raise place.error(problem, "require", "accuracy")
        if spec.input and self._spec.input_var in spec.vars:
            problem = "is filled by the case's `input`. Keep one of the two."
            raise place.error(problem, "vars", self._spec.input_var)
        history = tuple(as_message(turn, turn.text) for turn in spec.history)
        text = spec.input or ""
        with place.at():
            request = self._request(text, spec.vars, history, kind)
        grading = self._grading(spec, kind, place)
        case = Case(
            id=(spec.id or "").strip(),
            input=text,
            request=request,
            grading=grading,
            kind=kind,
            runs=classes.runs_for(kind, self._spec.runs),
            tolerance=_adjusted(self._tolerance, spec.tolerance),
            floors=Floors() if spec.known_failure else self._case_floors(spec, grading, place),
            known_failure=spec.known_failure,
            vars=spec.vars,
            history=history,
        )
        if any(check.kind == "judge" for check in grading.checks):
            case = replace(case, grading=replace(grading, context=case.content))
        return case if case.id else replace(case, id=default_id(text, case.content))

    def _request(self, text: str, variables: Any, history: Any, kind: CaseClass) -> Request:
        spec = self._spec
        messages = self._prompt.render(text, variables, history)
        request = Request(spec.provider, spec.model, messages, spec.temperature, self._params)
        return classes.settle(request, kind)

    def _grading(self, spec: CaseSpec, kind: CaseClass, place: Place) -> Grading:
        reading = self._expectations.reading
        with place.at("expect"):
            acceptable, fields = self._expectations.expect(spec.expect)
        checks = self._checks + self._read_checks(spec.checks, place)
        if acceptable and not reading.gives_answer:
            acceptable, checks = (), (any_of(acceptable), *checks)
        grading = Grading(
            reading,
            acceptable,
            fields,
            checks,
            strict_shape=kind is CaseClass.ROBUSTNESS,
            recording=self._recording_hash if kind is CaseClass.PLUMBING else "",
        )
        if not grading.judges_accuracy and kind is not CaseClass.QUALITY:
            raise place.error(f"class {kind} needs something to assert. Add `expect` or `checks`.")
        if not grading.judges_accuracy and not reading.gives_answer:
            raise place.error(
                "there is nothing to grade. Add `expect`, `checks` or the suite's `answer.labels`."
            )
        return grading

    def _read_checks(self, specs: Sequence[CheckSpec], place: Place) -> tuple[Check, ...]:
        checks = self._expectations.checks(specs, place)
        offered = tool_names(self._params) if checks else []
        for name in (check.value["name"] for check in checks if check.kind == "calls_tool"):
            if name and offered and name not in offered:
                problem = f'"{name}" is not one of the suite\'s `tools`. {suggest(name, offered)}'
                raise place.error(problem, "checks")
        return checks

    def _suite_floors(self) -> Floors:
        require = self._spec.require
        if require is None:
            return Floors()
        passing = require.cases_passing
        return Floors(
            require.accuracy,
            CasesPassing(passing.share, passing.accuracy) if passing else None,
            self._forbidden(require.never, self._place),
        )

    def _case_floors(self, spec: CaseSpec, grading: Grading, place: Place) -> Floors:
        floors = self._floors
        if spec.require:
            never = floors.never + self._forbidden(spec.require.never, place)
            floors = replace(floors, never=tuple(dict.fromkeys(never)))
            if spec.require.accuracy is not None:
                if not grading.judges_accuracy:
                    problem = "needs a right answer to count. Add `expect` or `checks`."
                    raise place.error(problem, "require", "accuracy")
                floors = replace(floors, accuracy=spec.require.accuracy)
        expected = {*grading.acceptable, *map(folded, grading.acceptable)}
        never = tuple(answer for answer in floors.never if answer not in expected)
        return replace(floors if grading.judges_accuracy else Floors(), never=never)

    def _forbidden(self, answers: list[str], place: Place) -> tuple[str, ...]:
        """Labels, or non-answers such as `(refused)`."""
        named = [answer for answer in answers if answer not in set(NonAnswer)]
        if named and not self._expectations.reading.gives_answer:
            raise place.error(
                "lists answers, and this suite has no `answer.labels` or `answer.field`. "
                "For free text, use a `not_contains` check with `critical: true`.",
                "require",
                "never",
            )
        with place.at("require", "never"):
            return tuple(self._expectations.forbidden(a) if a in named else a for a in answers)


def default_id(text: str, content: str) -> str:
    """An id that survives reordering: the input's first words and a hash of the case."""
    words = re.findall(r"[^\W_]+", text[:200].lower())[:3]
    return f"{'-'.join(words)[:24] or 'case'}-{content[:6]}"


def _adjusted(tolerance: Tolerance, spec: ToleranceSpec | None) -> Tolerance:
    return replace(tolerance, **spec.model_dump(exclude_none=True)) if spec else tolerance
