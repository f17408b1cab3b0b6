"""Loading one suite from a tree of files. No code from the tree is run."""

import contextlib
from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from typing import TYPE_CHECKING

from gate.errors import InputError
from gate.file_tree import Tree
from gate.messages import APP, App
from gate.suites import classes, warnings
from gate.suites.case_builder import CaseBuilder
from gate.suites.cases.columns import Columns
from gate.suites.cases.load import gather_cases
from gate.suites.cases.repeats import blank_expectations, without_repeats
from gate.suites.discover import suite_name, suite_paths
from gate.suites.expectations.code import CodeChecks
from gate.suites.format.errors import Location
from gate.suites.format.suite import SuiteSpec
from gate.suites.limits import MAX_SUITE_CHARS
from gate.suites.prompts.chat_files.load import open_chat_file, with_file_settings
from gate.suites.prompts.messages import Prompt, PromptReader
from gate.suites.prompts.settings import with_call_settings
from gate.suites.prompts.unsent_input import require_input_sent
from gate.suites.readers.files import Files
from gate.suites.readers.yaml import read_yaml
from gate.suites.requests.app import Application, read_app
from gate.suites.requests.images import drop_unrelated_columns
from gate.suites.types import Case, Doubt, Prices, Suite

if TYPE_CHECKING:
    from gate.suites.promptfoo.imported import Imported


def load_suite(
    tree: Tree,
    path: str,
    code: Tree | None = None,
    *,
    edit: Callable[[Location], Location] | None = None,
    base: Tree | None = None,
) -> Suite:
    """Raises InputError, naming the file, the line and the key.

    An `app` block is looked up in `code`, if that is given. `edit` changes the suite's keys.
    A check in code that `base` has too will run there.
    """
    spec, prompt, imported, location, files = _open(tree, path, code, edit)
    checks = CodeChecks(files, tree, prompt.files, lambda: _checks_of(base, path) if base else {})
    builder = CaseBuilder(spec, prompt, location, files, checks)
    suite = _suite(spec, prompt, imported, location, files, builder)
    return replace(suite, warnings=(*map(Doubt, checks.doubts), *suite.warnings))


def _checks_of(base: Tree, path: str) -> dict[str, App]:
    """The code of that suite's checks or, as it may have been renamed, of every suite's."""
    found: dict[str, App] = {}
    for one in [path] if path in base.paths() else suite_paths(base):
        with contextlib.suppress(InputError):
            checks = (
                check for case in load_suite(base, one).cases for check in case.grading.checks
            )
            found |= {g.value["code"]: g.code for check in checks for g in check.graders if g.code}
    return found


def load_prompt(tree: Tree, path: str) -> tuple[PromptReader | Application, str]:
    """A suite's prompt and its `input_var`. The cases are not read."""
    spec, prompt, *_ = _open(tree, path, None, None)
    return prompt, spec.input_var


def _open(
    tree: Tree, path: str, code: Tree | None, edit: Callable[[Location], Location] | None
) -> tuple[SuiteSpec, PromptReader | Application, "Imported | None", Location, Files]:
    files = Files(tree, path)
    location = Location(path, read_yaml(files.text(path), path), 1)
    if not isinstance(location.document, dict):
        raise location.error("should be a mapping with `model`, `prompt` and `cases`.")
    imported = None
    if "promptfoo" in location.document:
        from gate.suites.promptfoo.imported import Imported

        imported = Imported(location, files, tree, code or tree)
        location = imported.location
    location = with_call_settings(location, files)
    location = edit(location) if edit else location
    with location.at("prompt"):
        keys = location.document
        chat = open_chat_file(keys.get("prompt"), keys.get("template"), files)
    location = with_file_settings(location, chat) if chat else location
    spec = location.parse(SuiteSpec)
    app = read_app(spec, location, files, code or tree)
    if not (spec.model or app):
        raise location.error("is required. Add it.", "model")
    classes.check_suite(spec, location)
    prompt: PromptReader | Application
    if imported:
        prompt = imported.reader(app)
    elif app:
        prompt = Application(app)
    elif chat:
        from gate.suites.prompts.chat_files.messages import ChatPrompt

        prompt = ChatPrompt(chat, spec, location, files)
    else:
        prompt = Prompt(spec, location, files)
    return spec, prompt, imported, location, files


def _suite(
    spec: SuiteSpec,
    prompt: PromptReader | Application,
    imported: "Imported | None",
    location: Location,
    files: Files,
    builder: CaseBuilder,
) -> Suite:
    app = prompt.app if isinstance(prompt, Application) else None
    own: list[Location] = []
    case_files: list[str] = []
    columns = _columns(spec, prompt.variables, builder)
    if spec.cases or not imported:
        needed = builder.gives_answer and not spec.side_by_side
        own, case_files = gather_cases(
            spec.cases, location, files, columns, needs_expectation=needed
        )
    unsent = [*drop_unrelated_columns(own, spec, files), *columns.notices]
    from_config = imported.cases() if imported else []
    cases, repeats = without_repeats(_cases(builder, prompt, from_config, own, location))
    left_out = imported.notices.left_out if imported else []
    temperature = 0.0 if spec.case_class.rule.deterministic else spec.temperature
    doubts = (
        *warnings.suspect_settings(spec, prompt.variables, cases, files),
        *left_out,
        *(warnings.dropped_input(spec, cases) if prompt.drops_input else ()),
        *warnings.tools_in_not_contains(builder.tools, cases),
        *unsent,
        *(() if spec.side_by_side else blank_expectations([*from_config, *own])),
    )
    return Suite(
        name=suite_name(location.file),
        path=location.file,
        provider=APP if app else spec.provider,
        model=app.name if app else spec.model,
        app=app,
        api=spec.api,
        temperature=None if app else temperature,
        cases=cases,
        request_for=builder.request_for,
        block_on=spec.block_on,
        runs=classes.suite_runs(spec),
        tolerance=builder.tolerance,
        floors=builder.floors,
        prices=Prices(**spec.prices.model_dump()) if spec.prices else None,
        prompt_text=prompt.text,
        prompt_files=prompt.files,
        prompt_sources=prompt.sources if isinstance(prompt, Prompt) else prompt.files,
        case_files=tuple(case_files),
        files=(*files.seen, *(app.files if app else ())),
        has_globs=bool(imported and imported.config.has_globs),
        left_out=tuple(left_out),
        recording=builder.recording,
        side_by_side=spec.side_by_side.settings(spec.provider) if spec.side_by_side else None,
        warnings=(
            *map(Doubt, doubts),
            *(imported.notices.notes if imported else ()),
            *warnings.floating_model(spec),
            *repeats,
            *warnings.expect_left_to_commands(cases),
        ),
    )


def _columns(spec: SuiteSpec, variables: Set[str], builder: CaseBuilder) -> Columns:
    """A check's placeholder does not take the column of the input, or of the labels."""
    plain = Columns(spec.columns, (), spec.input_var)
    kept = ("input", "expect") if builder.gives_answer else ("input",)
    in_checks = {name for name in builder.check_placeholders if plain.role(name) not in kept}
    keeps_all = bool(spec.app) or builder.reads_vars
    names, tools = in_checks | variables, () if spec.app else builder.tools
    return Columns(
        spec.columns, names, spec.input_var, keeps_all=keeps_all, tools=tools, app=spec.app
    )


def _cases(
    builder: CaseBuilder,
    prompt: PromptReader | Application,
    from_config: list[Location],
    own: list[Location],
    suite: Location,
) -> Iterator[tuple[Case, Location]]:
    size = 0
    for index, location in enumerate([*from_config, *own]):
        case = builder.build(location, fill=index >= len(from_config))
        if not isinstance(prompt, Application):
            with location.at():
                require_input_sent(case, prompt, builder.request_for)
        times = len(case.turns) + 1  # Each turn holds the prompt again.
        size += times * sum(len(message["content"] or "") for message in case.request.messages)
        size += sum(len(image.data) for image in case.images)
        if size > MAX_SUITE_CHARS:
            problem = f"the requests pass {MAX_SUITE_CHARS:,} characters. Split the suite."
            raise suite.error(problem, "cases")
        yield case, location
