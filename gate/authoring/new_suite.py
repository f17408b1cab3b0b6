"""A first suite for an existing prompt."""

import posixpath
import re
from dataclasses import dataclass, replace

from gate.authoring.guess.cases import CaseFile
from gate.authoring.guess.labels import guess_labels
from gate.authoring.guess.prompt import FoundPrompt, api_at_call, find_prompt
from gate.authoring.names import require_valid_name, slug
from gate.authoring.new_app import NewApp
from gate.authoring.yaml_text import block, flow
from gate.errors import InputError
from gate.file_tree import Tree
from gate.providers.endpoints import DEFAULT_MAX_TOKENS, LOCAL
from gate.suites.cases.keys import values_of_key
from gate.suites.classes import FIRST_TOTAL, NET_LOSS_FROM
from gate.suites.format.field_types import TOKEN_LIMITS
from gate.suites.format.suite import ColumnsSpec
from gate.suites.prompts.references import settings_at_call
from gate.suites.readers.files import Files

_GENERIC = ("system", "prompt", "system-prompt", "template", "instructions")
_FOR_THE_USER = re.compile(r"(?<![a-zA-Z])(user|USER)(?![a-z])|User(?![a-z])")
_NO_PROMPT = FoundPrompt("one message", "", None, set())
_LIMIT = f"params: {{max_tokens: {DEFAULT_MAX_TOKENS}}}"
_STARTER_INPUTS = ("Hello, I need some help.", "Something went wrong and I don't know why.")
_LOGGED = (
    "The file's replies were taken for a log, and not for right answers. If they are right, start "
    "again and name their column with --expect-column."
)
_HOW_TO_GRADE = """\
# Say what a good reply is. The suite cannot run until you do.
# With no expected answers, let a judge compare each edit's replies with the old ones:
# side_by_side: {model: MODEL}
# For a classifier, list its labels and give each case an `expect`:
# answer: {labels: [REFUND, OTHER]}
# For free text, add checks, here or on each case:
# checks:
#   - contains: TEXT THAT EVERY GOOD REPLY HAS
#   - judge: {model: MODEL, rubric: WHAT A GOOD REPLY DOES}"""


@dataclass(frozen=True)
class InitOptions:
    """What the user asked for. Paths are from the repository's root."""

    prompt: str
    cases: str | None
    name: str | None
    provider: str | None
    model: str | None
    temperature: float | None
    field: str | None
    columns: ColumnsSpec
    template: str | None = None
    api: str | None = None
    judge: str | None = None
    app: NewApp | None = None
    """With this, `prompt` only says where the suite goes and what it is called."""


@dataclass(frozen=True)
class Draft:
    files: dict[str, str]
    graded: bool
    """False if some case has nothing to grade, so the user must add that before the suite runs."""

    notes: tuple[str, ...] = ()


def suite_path(options: InitOptions) -> str:
    path, _, key = options.prompt.partition("::")
    stem = slug(posixpath.basename(path).partition(".")[0])
    name = slug(key) if key and slug(key) not in _GENERIC else slug(f"{stem} {key}")
    require_valid_name(options.name)
    return posixpath.join(posixpath.dirname(path), f"{options.name or name or 'prompt'}.gate.yaml")


def draft_suite(tree: Tree, options: InitOptions) -> Draft:
    """The suite file and, with no cases given, a starter case file."""
    path, files = suite_path(options), Files(tree, "")
    case_file = CaseFile(options.cases, options.columns, files, options.prompt)
    found = _NO_PROMPT
    if not options.app:
        found = find_prompt(options.prompt, options.template, files, case_file.name_roles)
    columns = case_file.columns(found.names, found.text)
    cases, input_var = case_file.read(columns, found, needs_expectation=not options.judge)
    if logged := bool(options.judge) and case_file.holds_logged_replies(columns, cases, found.text):
        columns = ColumnsSpec.model_validate(
            columns.model_dump(exclude_unset=True) | {"expect": None}
        )
        cases, input_var = case_file.read(columns, found, needs_expectation=False)
    cases_path = options.cases or path.removesuffix(".gate.yaml") + "-cases.yaml"
    folder = posixpath.dirname(path) or "."

    is_users = found.names and _FOR_THE_USER.search(options.prompt.partition("::")[2])
    from_file = found.kind == "chat file"
    lines = [] if options.app else _model_settings(options, files, from_file=from_file)
    if options.app:
        lines += options.app.block(cases_path)
    elif found.kind == "list of messages":
        lines.append(f"messages: {relative(options.prompt, folder)}")
    elif found.kind == "one message" and (
        input_var or is_users or (cases and not any(values_of_key(case, "input") for case in cases))
    ):
        lines += ["messages:", f"  - {{role: user, file: {relative(options.prompt, folder)}}}"]
    else:
        lines.append(f"prompt: {relative(options.prompt, folder)}")
    if input_var:
        lines.append(input_var_line(input_var))
    if found.syntax:
        lines.append(f"template: {found.syntax}")
    answer = _answer(guess_labels(cases, options.field, found.text), options.field)
    with_grading = sum(
        bool(values_of_key(c, "expect") or values_of_key(c, "checks")) for c in cases
    )
    graded = bool(answer or options.judge) or 0 < with_grading == len(cases)
    lines += answer if graded else [_HOW_TO_GRADE]
    provider = options.provider if options.app else None
    lines += judge_lines(options, provider) if options.judge else []
    if with_grading >= NET_LOSS_FROM:
        lines.append("block_on: net_loss  # Block on a loss overall or in one label, not one case.")
    if with_grading or not options.judge:
        total = f"tolerance: {{total: {FIRST_TOTAL}}}"
        lines.append(f"{total}  # Block once small losses add up to this.")
    lines.append(f"cases: {relative(cases_path, folder)}")
    if named := columns.model_dump(exclude_unset=True):
        why = "  # The replies in that file are not taken as right answers." * logged
        lines.append(f"columns: {flow(named)}{why}")
    variables = found.names - found.optional - {input_var}
    starters = {} if options.cases else {cases_path: _starter_cases(variables)}
    notes = [_LOGGED] * logged + ([] if options.app else case_file.notes(columns, found.names))
    if any(_LIMIT in line for line in lines):
        notes.append(f"The limit of {DEFAULT_MAX_TOKENS} tokens is a guess. Set it in {path}.")
    return Draft({path: "\n".join(lines) + "\n", **starters}, graded, tuple(notes))


def relative(reference: str, folder: str) -> str:
    """A reference from the repository's root, as a suite in that folder writes it."""
    file, mark, key = reference.partition("::")
    return flow(posixpath.relpath(file, folder) + mark + key)


def input_var_line(name: str) -> str:
    return f"input_var: {name}  # The placeholder that a case's input fills."


def judge_lines(options: InitOptions, provider: str | None) -> list[str]:
    """`provider` is None where the suite's will do."""
    keys = {"model": options.judge, "provider": provider}
    keys["api"] = stated_api(options.api, options.provider)
    default = (
        "Until you do, the judge has only the case to go by."
        if options.app
        else "By default, the prompt says that."
    )
    return [
        "side_by_side:  # This judge compares each edit's replies with the old ones.",
        *(f"  {key}: {flow(value)}" for key, value in keys.items() if value),
        f"  # rubric: Say what a good reply does. {default}",
    ]


def _model_settings(options: InitOptions, files: Files, *, from_file: bool) -> list[str]:
    """With `from_file`, the prompt's file has settings, so only the user's own are written."""
    if not (options.model or from_file):
        raise InputError("Add --model, with the model that production uses.")
    in_code = settings_at_call(options.prompt, files)
    if not options.api and options.provider in (None, "openai", "azure"):
        options = replace(options, api=api_at_call(options.prompt, files))
    lines = (
        ["# The prompt's file gives any model setting that is not set here."] if from_file else []
    )
    if options.provider or not from_file:
        lines.append(f"provider: {options.provider or 'openai'}")
    if options.model:
        lines.append(f"model: {flow(options.model)}")
    lines += _api(options, has_limit=from_file or any(name in in_code for name in TOKEN_LIMITS))
    if options.temperature is not None:
        lines.append(f"temperature: {options.temperature:g}  # Keep it the same as production's.")
    elif not (from_file or "temperature" in in_code):
        lines.append(
            "# temperature: 0.7  # Set it to what production uses. By default none is sent."
        )
    return lines


def stated_api(api: str | None, provider: str | None) -> str | None:
    """What to write as `api`. None where the default will do."""
    return api or ("messages" if provider == "anthropic" else None)


def _api(options: InitOptions, *, has_limit: bool) -> list[str]:
    if options.provider == LOCAL and options.api not in (None, "chat"):
        raise InputError("The provider local runs in-process, and has no API. Remove --api.")
    api = stated_api(options.api, options.provider)
    lines = [f"api: {api}"] if api else []
    if api == "messages" and not has_limit:
        lines.append(f"{_LIMIT}  # This API needs a limit. Set it to what production uses.")
    return lines


def _answer(labels: list[str], field: str | None) -> list[str]:
    lines = ["answer:"] if labels or field else []
    if labels:
        lines.append(f"  labels: {flow(labels)}  # Add any that no case expects yet.")
    if field:
        lines.append(f"  field: {flow(field)}")
    elif labels:
        lines.append("  # field: label  # If the reply is JSON, the field that holds the label.")
    return lines


def _starter_cases(variables: set[str]) -> str:
    values = {"vars": dict.fromkeys(sorted(variables), "example")} if variables else {}
    return (
        "# Replace these with real inputs: a few plain ones, and those that went wrong.\n"
        + "".join(
            block([{"id": f"example-{number}", "input": text, **values}])
            for number, text in enumerate(_STARTER_INPUTS, 1)
        )
    )
