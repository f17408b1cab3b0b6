"""As much of a suite as can be read from the base commit: all, all but its prompt, or nothing."""

import contextlib
from dataclasses import dataclass, replace
from functools import cached_property, partial

from gate.errors import InputError
from gate.file_tree import Tree, is_edited
from gate.messages import UNKNOWN, Request, UnknownRequest
from gate.suites.discover import suite_name
from gate.suites.load import load_suite
from gate.suites.prompts.messages import with_stand_in
from gate.suites.types import Case, Doubt, Suite
from gate.verdict.baseline.file import Baseline, BaselineEntry, baseline_path, parse_baseline
from gate.verdict.baseline.update import baselined
from gate.verdict.plan import match_records


@dataclass
class BaseSuite:
    tree: Tree
    path: str
    suite: Suite | None
    problem: str | None = None
    """Why it cannot be loaded."""

    @classmethod
    def load(cls, tree: Tree, path: str) -> "BaseSuite":
        try:
            return cls(tree, path, load_suite(tree, path))
        except InputError as error:
            return cls(tree, path, None, str(error))

    @cached_property
    def baseline(self) -> Baseline:
        return read_baseline(self.tree, suite_name(self.path))[0]

    def without_prompt(self, head: Suite | None) -> Suite | None:
        """Its cases, grading and rules. Head's placeholders say which columns are variables."""
        names = {name for case in (head.cases if head else ()) for name in case.vars}
        for placeholders in dict.fromkeys([tuple(sorted(names)), ()]):
            with contextlib.suppress(InputError):
                stand_in = partial(with_stand_in, placeholders=placeholders)
                suite = load_suite(self.tree, self.path, edit=stand_in)
                return suite if self.baseline.cases else None
        return None

    def rebuilt(self, head: Suite, head_tree: Tree) -> tuple[Suite | None, list[str] | None]:
        """What head can be compared with when this does not load, and the cases left out.

        Those are the cases whose request may have changed and whose baseline cannot be used.
        None stands for all of them, where not even their ids are known.
        """
        files = head.prompt_files or head.files
        edited = any(is_edited(self.tree, head_tree, path) for path in files)
        if not self.baseline.cases:
            return None, None if edited else []
        suite = self.without_prompt(head)
        entries = match_records(self.baseline, suite or head)
        cases = baselined(suite or head)
        same = [_sends_the_same(head, c, entries[c.id]) for c in cases if c.id in entries]
        unchanged = any(same) and all(same)
        usable = {c.id for c in cases if c.id in entries and entries[c.id].is_comparable(c)}
        if suite is None:
            kept = {id(entries[name]) for name in usable}
            lost = [name for name, entry in self.baseline.cases.items() if id(entry) not in kept]
            return None, [] if unchanged and not edited else lost
        rebuilt = {
            case.id: replace(case, request=_request(head, case, entries.get(case.id), unchanged))
            for case in suite.cases
        }

        def request_for(case: Case) -> Request:
            old = rebuilt.get(case.id)
            if old is None or replace(case, vars=old.vars).input_hash != old.input_hash:
                raise InputError("The base commit's prompt cannot be read.")
            return old.request

        suite = replace(
            suite,
            cases=tuple(rebuilt.values()),
            request_for=request_for,
            prompt_text=head.prompt_text,
        )
        return suite, [] if unchanged else [case.id for case in cases if case.id not in usable]


def read_baseline(tree: Tree, name: str) -> tuple[Baseline, list[str]]:
    """The baseline, and a notice if it could not be used."""
    path = baseline_path(name)
    try:
        data = tree.read(path)
        return (Baseline() if data is None else parse_baseline(data, path)), []
    except InputError as error:
        return Baseline(), [Doubt(f"The base commit's baseline was set aside. {error}")]


def _sends_the_same(head: Suite, case: Case, entry: BaselineEntry) -> bool:
    with contextlib.suppress(InputError):
        return head.request_for(case).fingerprint == entry.request
    return False


def _request(head: Suite, case: Case, entry: BaselineEntry | None, unchanged: bool) -> Request:
    """Head's request where the baseline shows it to be the same, or else only a fingerprint."""
    with contextlib.suppress(InputError):
        if unchanged or (entry and _sends_the_same(head, case, entry)):
            return head.request_for(case)
    recorded = entry.request if entry and entry.input_hash == case.input_hash else ""
    return UnknownRequest(UNKNOWN, case.request.model, (), images=case.images, recorded=recorded)
