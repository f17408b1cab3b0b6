"""Which suites, classes and cases a command covers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from gate.errors import InputError
from gate.file_tree import Tree
from gate.suites.discover import find_suites, require_known
from gate.suites.format.errors import suggest
from gate.suites.load import load_suite
from gate.suites.types import Case, CaseClass, Suite
from gate.text import count


@dataclass(frozen=True)
class Selection:
    """An empty tuple selects everything."""

    suites: tuple[str, ...] = ()
    classes: tuple[CaseClass, ...] = ()

    def has_suite(self, name: str) -> bool:
        return not self.suites or name in self.suites

    def cases(self, suite: Suite) -> list[Case]:
        return [case for case in suite.cases if not self.classes or case.case_class in self.classes]

    def load(self, tree: Tree) -> list[Suite]:
        paths = find_suites(tree)
        require_known(self.suites, paths)
        return load_all(tree, [path for name, path in paths.items() if self.has_suite(name)])


def one_suite(tree: Tree, name: str | None) -> Suite:
    """The suite of that name, or else the only one."""
    suites = Selection((name,) if name else ()).load(tree)
    if len(suites) > 1:
        names = ", ".join(suite.name for suite in suites[:20])
        raise InputError(f"Say which suite with --suite: {names}.")
    return suites[0]


def load_all(tree: Tree, paths: list[str], base: Tree | None = None) -> list[Suite]:
    """Load the suites. Errors in up to ten are reported together, so all can be fixed at once."""
    suites, problems = [], []
    for path in paths:
        try:
            suites.append(load_suite(tree, path, base=base))
        except InputError as error:
            problems.append(error if error.file else InputError(error.problem, file=path))
            if len(problems) == 10:
                break
    if problems:
        first, *others = problems
        text = "\n".join(
            dict.fromkeys([first.problem, *(str(o) for o in others if str(o) != str(first))])
        )
        raise InputError(text, file=first.file, line=first.line)
    return suites


@dataclass(frozen=True)
class CaseFilter:
    """A case runs if any of the three selects it. With none given, every case runs."""

    ids: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    failed: Mapping[str, Sequence[str]] | None = None
    """Case ids by suite."""

    @property
    def is_partial(self) -> bool:
        return bool(self.ids or self.tags or self.failed)

    def has(self, suite: str, case: Case) -> bool:
        named = case.id in self.ids or case.id in (self.failed or {}).get(suite, ())
        return named or not set(self.tags).isdisjoint(case.tags) or not self.is_partial

    def chosen(self, suites: Sequence[Suite]) -> list[Suite]:
        self.require_known(suites)
        found = (replace(s, cases=tuple(c for c in s.cases if self.has(s.name, c))) for s in suites)
        return [suite for suite in found if suite.cases]

    def require_known(self, suites: Iterable[Suite]) -> None:
        cases = [case for suite in suites for case in suite.cases]
        for what, wanted, known in (
            ("id", self.ids, [case.id for case in cases]),
            ("tag", self.tags, sorted({tag for case in cases for tag in case.tags})),
        ):
            for name in (name for name in wanted if name not in known):
                remedy = suggest(name, known) if known else "Give the cases `tags`."
                raise InputError(f'No case has the {what} "{name}". {remedy}')


def partial_notice(chosen: int, total: int) -> str:
    return f"This is a partial run of {chosen:,} of {count(total, 'case')}, not a full result."
