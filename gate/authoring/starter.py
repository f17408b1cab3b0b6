"""A first suite for an existing prompt."""

import contextlib
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gate.authoring.guessing import guess_columns
from gate.authoring.yaml_text import block, flow
from gate.errors import InputError
from gate.suites.case_files import Cell, read_cases, read_grid
from gate.suites.columns import Columns
from gate.suites.problems import Place
from gate.suites.sources import locate, read_prompt
from gate.suites.spec import CaseSpec, ColumnsSpec
from gate.suites.templates import JINJA_ENDINGS, make_template
from gate.suites.text import Files
from gate.suites.wording import label_key
from gate.tree import Tree

_GENERIC = ("system", "prompt", "system-prompt", "template", "instructions")
_LONGEST_LABEL = 60
_JINJA_TAG = re.compile(r"\{%-?\s*(if|for|include|extends|set)\b")
_STARTER_INPUTS = ("Hello, I need some help.", "Something went wrong and I don't know why.")


@dataclass(frozen=True)
class Wish:
    """What the user asked for. Paths are from the repository's root."""

    prompt: str
    cases: str | None
    name: str | None
    provider: str
    model: str
    temperature: float | None
    field: str | None
    columns: ColumnsSpec


def suite_path(wish: Wish) -> str:
    path, _, key = wish.prompt.partition("::")
    stem = _slug(posixpath.basename(path).partition(".")[0])
    name = _slug(key) if key and _slug(key) not in _GENERIC else _slug(f"{stem} {key}")
    if wish.name and not re.fullmatch(r"\w[\w.-]*", wish.name):
        raise InputError("--name should be letters, digits, dots and hyphens.")
    return posixpath.join(posixpath.dirname(path), f"{wish.name or name or 'prompt'}.gate.yaml")


def draft_suite(tree: Tree, wish: Wish) -> dict[str, str]:
    """The suite file and, with no cases given, a starter case file."""
    path, files = suite_path(wish), Files(tree, "")
    syntax, names = _placeholders(wish.prompt, files)
    prompt = read_prompt(wish.prompt, files)
    wish = _with_guessed_columns(wish, files, names, prompt)
    cases, input_var = _read_cases(wish, files, names)
    cases_path = wish.cases or path.removesuffix(".gate.yaml") + "-cases.yaml"

    def beside(reference: str) -> str:
        file, mark, key = reference.partition("::")
        return flow(posixpath.relpath(file, posixpath.dirname(path) or ".") + mark + key)

    lines = [f"provider: {wish.provider}", f"model: {flow(wish.model)}"]
    if wish.temperature is None:
        lines.append(
            "# temperature: 0.7  # Set it to what production uses. Left out, none is sent."
        )
    else:
        lines.append(f"temperature: {wish.temperature:g}  # Keep it the same as production's.")
    if input_var or (cases and not any("input" in case.document for case in cases)):
        lines += ["messages:", f"  - {{role: user, file: {beside(wish.prompt)}}}"]
        if input_var:
            lines.append(f"input_var: {input_var}  # The placeholder that a case's input fills.")
    else:
        lines.append(f"prompt: {beside(wish.prompt)}")
    lines += [f"template: {syntax}"] * bool(syntax)
    expects = any("expect" in case.document for case in cases)
    lines += _grading(_labels(cases, wish.field, prompt), wish.field, expects)
    lines.append(f"cases: {beside(cases_path)}")
    if columns := wish.columns.model_dump(exclude_unset=True):
        lines.append(f"columns: {flow(columns)}")
    starters = {} if wish.cases else {cases_path: _starter_cases(names - {input_var})}
    return {path: "\n".join(lines) + "\n", **starters}


def _placeholders(prompt: str, files: Files) -> tuple[str | None, set[str]]:
    """The syntax, where it is not the file's default, and the names that it uses."""
    source, path = read_prompt(prompt, files), locate(prompt, files)[0]
    if _JINJA_TAG.search(source) and not path.lower().endswith(JINJA_ENDINGS):
        return "jinja", make_template(source, path, "jinja", files).names
    if names := make_template(source, path, None, files).names:
        return None, names
    with contextlib.suppress(InputError):  # Then its braces are JSON.
        names = make_template(source, path, "format", files).names
        # "Reply with {label}" shows the reply's form. Filling it in would give the answer away.
        if names and all(Columns(None, ()).role(name) != "expect" for name in names):
            return "format", names
    return None, set()


def _with_guessed_columns(wish: Wish, files: Files, names: set[str], prompt: str) -> Wish:
    columns = Columns(wish.columns, names)
    grid = read_grid(wish.cases, files, columns) if wish.cases else None
    guesses = guess_columns(grid, columns, prompt) if grid else {}
    chosen = wish.columns.model_dump(exclude_unset=True)
    return replace(wish, columns=ColumnsSpec.model_validate(guesses | chosen))


def _read_cases(wish: Wish, files: Files, names: set[str]) -> tuple[list[Place], str | None]:
    """The cases, and the placeholder that their input fills, if the prompt has one."""
    plain = Columns(wish.columns, ())
    obvious = [name for name in sorted(names) if name == "input" or plain.role(name) == "input"]
    input_var = obvious[0] if obvious else None
    if not wish.cases:
        return [], input_var or (min(names) if len(names) == 1 else None)
    columns = Columns(wish.columns, names - {input_var}, input_var or "input")
    cases = read_cases(wish.cases, files, columns, needs_expectation=True)
    unfilled = names - {name for case in cases for name in case.parse(CaseSpec).vars}
    if not any("input" in case.document for case in cases):
        return cases, None
    return cases, input_var or (unfilled.pop() if len(unfilled) == 1 else None)


def _labels(cases: Sequence[Place], field: str | None, prompt: str) -> list[str]:
    """Each expected answer in the prompt's spelling, or else its commonest; none for prose."""
    expected = [case.document.get("expect") for case in cases]
    expected = [value.get(field) if isinstance(value, dict) else value for value in expected]
    found = [text.strip() for value in expected for text in _expected(value)]
    alone = {label_key(text) for text in found}
    spellings: dict[str, Counter[str]] = {}
    for text in filter(label_key, found):
        parts = [part.strip() for part in re.split("[;,]", text)]
        for label in parts if all(label_key(part) in alone for part in parts) else [text]:
            spellings.setdefault(label_key(label), Counter())[label] += 1
    labels = sorted(
        max(counts, key=lambda label: (label in prompt, counts[label]))
        for counts in spellings.values()
    )
    return [] if any(len(label) > _LONGEST_LABEL for label in labels) else labels


def _expected(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _expected(item)
    elif isinstance(value, Cell):
        yield from re.split("[|\n]", value)
    elif isinstance(value, str | bool):
        yield str(value).lower() if isinstance(value, bool) else str(value)


def _grading(labels: list[str], field: str | None, expects: bool) -> list[str]:
    lines = ["answer:"] * bool(labels or field)
    lines += [f"  labels: {flow(labels)}  # Add any that no case expects yet."] * bool(labels)
    if field:
        lines.append(f"  field: {flow(field)}")
    elif labels:
        lines.append("  # field: label  # If the reply is JSON, the field that holds the label.")
    if not (lines or expects):
        lines += [
            "# For a classifier, list its labels here and give each case an `expect`:",
            "# answer: {labels: [REFUND, OTHER]}",
            "checks:",
            "  - regex: '\\S'  # Not empty. Replace it with what a good reply must do.",
        ]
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


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", text.lower()))
