"""The prompt behind a group of calls: where the repository keeps it, or else a new file for it."""

import contextlib
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gate.authoring.from_logs.pattern import Pattern
from gate.authoring.from_logs.rebuild import LIKE, OLDER, UNFIT, Rebuilder, own_texts
from gate.authoring.from_logs.search import CHAT_FILES, files_with, is_copy, references
from gate.authoring.from_logs.shared_text import INSTRUCTING, Group, one_group, shared
from gate.authoring.yaml_text import flow
from gate.errors import InputError
from gate.file_tree import Overlay, Tree
from gate.logs.types import Call
from gate.suites.load import load_prompt
from gate.suites.prompts.chat_files.load import open_chat_file
from gate.suites.prompts.references import read_part
from gate.suites.readers.files import Files
from gate.suites.requests.app import Application

_DRAFT = "draft.gate.yaml"
_INPUTS = ("input", "question", "query", "message", "user_input", "user_message", "text")
_TRIED = 40
"""Calls on which a guess is tried."""


@dataclass(frozen=True)
class Part:
    """One message of a prompt. With no role, a file that holds all of them."""

    role: str | None
    reference: str | None = None
    """From the repository's root."""
    text: str = ""
    """With no reference, the message itself."""


@dataclass(frozen=True)
class Plan:
    parts: list[Part]
    syntax: str | None = None
    input_var: str = "input"
    new_files: dict[str, bytes] = field(default_factory=dict)

    @property
    def found(self) -> list[str]:
        return [
            p.reference for p in self.parts if p.reference and p.reference not in self.new_files
        ]

    def lines(self, folder: str = ".") -> list[str]:
        """The suite's keys for it."""

        def source(part: Part) -> str:
            file, mark, key = (part.reference or "").partition("::")
            return flow(posixpath.relpath(file, folder) + mark + key if file else part.text)

        first = self.parts[0]
        if first.role is None:
            key = "prompt" if str(first.reference).endswith(CHAT_FILES) else "messages"
            lines = [f"{key}: {source(first)}"]
        elif len(self.parts) == 1 and first.role == "system" and first.reference:
            lines = [f"prompt: {source(first)}"]
        else:
            lines = ["messages:"] + [
                f"  - {{role: {p.role}, {'file' if p.reference else 'text'}: {source(p)}}}"
                for p in self.parts
            ]
        if self.input_var != "input":
            lines.append(
                f"input_var: {self.input_var}  # The placeholder that a case's input fills."
            )
        return lines + [f"template: {self.syntax}  # It gives the logged text."] * bool(self.syntax)

    def open(self, tree: Tree) -> Rebuilder:
        draft = "\n".join([*self.lines(), "model: any", "cases: []"]).encode()
        prompt, input_var = load_prompt(Overlay(tree, self.new_files | {_DRAFT: draft}), _DRAFT)
        assert not isinstance(prompt, Application)
        return Rebuilder(prompt, input_var)


class PromptFinder:
    def __init__(
        self, tree: Tree, logs: Collection[str], templates: Collection[str], syntax: str | None
    ) -> None:
        """`templates` are the log's own, and `syntax` is the user's choice, if any."""
        self._tree, self._files = tree, Files(tree, "")
        self._paths = [path for path in tree.paths() if path not in logs]
        self._templates = {f"logged-{at}.txt": t for at, t in enumerate(sorted(templates))}
        self._syntaxes = [syntax] if syntax else [None, "format", "jinja"]
        self.holders: dict[str, float] = {}
        """The files that hold some of the last group's text, and how much of it."""

    def readings(self, reference: str) -> list[tuple[Plan, Rebuilder]]:
        """The prompt in each syntax that can read it. Raises the first error if none can."""
        path, _, key = reference.partition("::")
        whole = bool(open_chat_file(reference, self._syntaxes[0], self._files))
        with contextlib.suppress(InputError):
            whole = whole or isinstance(read_part(path, key, self._files)[0], list)
        new = (
            {path: self._templates[path].encode(errors="replace")}
            if path in self._templates
            else {}
        )
        found, errors = [], []
        for syntax in self._syntaxes:
            plan = Plan([Part(None if whole else "system", reference)], syntax, new_files=new)
            try:
                found.append((plan, plan.open(self._tree)))
            except InputError as error:
                errors.append(error)
        if not found:
            raise InputError(errors[0].problem) if errors[0].file == _DRAFT else errors[0]
        return found

    def calls_of(self, reference: str, calls: Sequence[Call]) -> Group | None:
        """The calls that the prompt made or, with none, that a version of it made."""
        readings = self.readings(reference)
        fitting = [c for c in calls if any(_made(*reading, c) for reading in readings)]
        fitting = fitting or [c for c in calls if any(one.resembles(c) for _, one in readings)]
        return one_group(fitting) if fitting else None

    def plan(self, group: Group, named: str | None = None) -> Plan:
        """The reading that rebuilds most calls, and takes most from the repository."""
        calls = group.calls[:_TRIED]
        wanted = _wanted(group)
        readings = (self.readings(named) if named else []) + self._candidates(wanted)
        plans = [plan for plan, _ in readings if plan.parts[0].role is None]
        for syntax in self._syntaxes:
            own = [r for r in readings if r[0].syntax == syntax and r[0].parts[0].role]
            plans.append(_assemble(group, wanted, own, syntax, named))
        scored = []
        for plan in (plan for plan in plans if not named or named in plan.found):
            with contextlib.suppress(InputError):
                plan = replace(plan, input_var=input_name(plan.open(self._tree).closing_names))
                scored.append((self._score(plan, calls), plan))
        usable = [(score, plan) for score, plan in scored if score[0]]
        if not usable:
            raise InputError(
                "cannot be made to send what the log's calls sent. If code builds the prompt, gate "
                "the application with `prompt-gate init --function FILE.py::NAME --logs …`.",
                file=named or f"The prompt {group.name}",
            )
        return max(usable, key=lambda item: item[0])[1]

    def user_template(self, calls: list[Call]) -> Pattern | None:
        """The template of the calls' last message, if the repository or the log has it."""
        texts = [call.messages[-1]["content"] for call in calls[:_TRIED]]
        part = shared(texts)
        found = [r for r in self._candidates([("user", part, texts)]) if r[0].parts[0].role]
        best = _best(found, part, texts, None, closing=True, may_be_older=False)
        return best[1].first_message[0] if best else None

    def _candidates(
        self, wanted: list[tuple[str, Pattern, list[str]]]
    ) -> list[tuple[Plan, Rebuilder]]:
        self.holders = files_with([part for _, part, _ in wanted], self._tree, self._paths)
        texts = [text for _, _, some in wanted for text in some[:3]]
        likely = [
            reference
            for path in sorted(self.holders, key=is_copy)
            for reference, text in references(path, self._files)
            if text is None or _shares_words(text, texts)
        ]
        readings = []
        for reference in [*likely[:100], *self._templates]:
            with contextlib.suppress(InputError):
                readings += self.readings(reference)
        return readings

    def _score(self, plan: Plan, calls: list[Call]) -> tuple[int, ...]:
        """It starts with 0 for a plan that rebuilds no call."""
        rebuilder = plan.open(self._tree)
        cases = [case for call in calls if (case := rebuilder.rebuild(call)) and not case.is_empty]
        current = [case for case in cases if case.differs not in (OLDER, UNFIT)]
        whole, real = plan.parts[0].role is None, sum(not is_copy(path) for path in plan.found)
        exact = sum(not case.differs for case in current)
        unlike = sum(
            len(_words(rebuilder.render(c)) ^ _words(c.call.messages)) for c in cases if c.differs
        )
        taken = bool(real), bool(plan.found), whole, real, len(plan.new_files)
        return bool(current if whole else cases), *taken, exact, -unlike


def input_name(names: Sequence[str]) -> str:
    """Which placeholder of the last user message is the case's input."""
    return next((name for name in _INPUTS if name in names), names[-1] if names else "input")


def _shares_words(template: str, texts: list[str]) -> bool:
    own = Pattern(tuple(re.split(r"\{[^\n}]*\}", template)))
    return any(own.share_in(text) > 0 for text in texts)


def _words(messages: Sequence[Mapping[str, Any]]) -> set[str]:
    return {word for message in messages for word in (message["content"] or "").split()}


def _made(plan: Plan, rebuilder: Rebuilder, call: Call) -> bool:
    if plan.parts[0].role:
        return any(map(rebuilder.fits_text, own_texts(call)))
    case = rebuilder.rebuild(call)
    return case is not None and case.differs != OLDER


def _wanted(group: Group) -> list[tuple[str, Pattern, list[str]]]:
    """Each message of the prompt and, last, the user's: its role, shared text and some texts."""
    calls = group.calls[:200]
    wanted = [
        (role, part, [call.messages[at]["content"] or "" for call in calls[:_TRIED]])
        for at, (role, part) in enumerate(group.parts)
        if role in INSTRUCTING
    ]
    for role, text in _examples(calls, len(wanted)):
        wanted.append((role, Pattern((text,)), [text]))
    asked = [call for call in calls if call.messages[-1]["role"] == "user"]
    if texts := [call.messages[-1]["content"] for call in asked]:
        own = [part for role, part in group.parts if role == "user"]
        wanted.append(("user", own[0] if own else shared(texts, asked), texts[:_TRIED]))
    return wanted


def _examples(calls: list[Call], start: int) -> list[tuple[str, str]]:
    """Turns that every conversation starts with belong to the prompt."""
    turns = [[(m["role"], m["content"], len(m)) for m in call.messages[start:-1]] for call in calls]
    common = [some[0] for some in _while_equal(turns)] if len(calls) >= 3 else []
    while common and common[-1][0] != "assistant":
        common.pop()
    return [(role, text) for role, text, _ in common] if all(n == 2 for *_, n in common) else []


def _while_equal(lists: list[list[tuple[str, str, int]]]) -> Iterator[list[tuple[str, str, int]]]:
    for column in zip(*lists, strict=False):
        if len(set(column)) > 1:
            return
        yield list(column)


def _assemble(
    group: Group,
    wanted: list[tuple[str, Pattern, list[str]]],
    readings: list[tuple[Plan, Rebuilder]],
    syntax: str | None,
    named: str | None,
) -> Plan:
    parts, new_files = [], {}
    for at, (role, part, texts) in enumerate(wanted):
        closing = role == "user" and at == len(wanted) - 1
        holds_prompt = role in INSTRUCTING or (closing and any(r == "user" for r, _ in group.parts))
        best = _best(readings, part, texts, named, closing=closing, may_be_older=holds_prompt)
        plan = best and best[0]
        if plan and not plan.new_files:
            parts.append(replace(plan.parts[0], role=role))
        elif plan or (holds_prompt and part.size):
            ending = f"-{role}" * (closing and at > 0) + f"-{at + 1}" * (at > 0 and not closing)
            path = f"prompts/{group.name}{ending}.txt"
            logged = next(iter(plan.new_files.values())) if plan else None
            new_files[path] = logged or _template(part, syntax).encode()
            parts.append(Part(role, path))
        elif not closing:
            parts.append(Part(role, text=_template(part, syntax)))
    bare = Part("user", text=_template(Pattern(("", ""), ("input",)), syntax))
    return Plan(parts or [bare], syntax, new_files=new_files)


def _best(
    readings: list[tuple[Plan, Rebuilder]],
    part: Pattern,
    texts: list[str],
    named: str | None,
    *,
    closing: bool,
    may_be_older: bool,
) -> tuple[Plan, Rebuilder] | None:
    """The text that fits most of the messages or, failing that, is a later version of them."""
    ranked = []
    for plan, one in readings:
        reference = plan.parts[0].reference or ""
        is_named, fit = reference == named, sum(map(one.fits_text, texts)) / len(texts)
        has_gaps = any(form.names for form in one.first_message)
        if closing and not has_gaps:
            continue
        enough = one.text.size >= (8 if closing or not has_gaps else 20)
        is_a_piece = any(form.is_part_of(texts[0]) for form in one.first_message)
        like = one.text.share_in(texts[0]) >= LIKE and not is_a_piece
        like = like and may_be_older and part.share_in(one.prompt.text) >= 0.5
        if is_named:
            like, enough = one.text.share_in(texts[0]) >= LIKE, True
        if enough and (fit >= (0.8 if closing and not is_named else 0.1) or like):
            own = not (is_copy(reference) or plan.new_files)
            ranked.append(
                ((is_named, own, fit > 0, not plan.new_files, one.text.size), (plan, one))
            )
    return max(ranked, key=lambda item: item[0])[1] if ranked else None


def _template(part: Pattern, syntax: str | None) -> str:
    literals, form = list(part.literals), "{{{{ {} }}}}"
    if syntax == "format":
        literals, form = [t.replace("{", "{{").replace("}", "}}") for t in literals], "{{{}}}"
    gaps = [*map(form.format, part.names), ""]
    return "".join(literal + gap for literal, gap in zip(literals, gaps, strict=True))
