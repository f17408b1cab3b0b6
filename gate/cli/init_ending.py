"""How every `init` ends: it writes the files, and says what was read and what to do next."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gate.atomic_write import write_atomically
from gate.authoring import workflow
from gate.authoring.new_app import CHANGE_WORKFLOW, CHECK_WORKFLOW, NewApp
from gate.authoring.preview import preview
from gate.flows.workspace import Workspace, open_workspace
from gate.folder import Folder
from gate.suites.types import BlockOn, Suite
from gate.text import count, list_ids, shorten
from gate.verdict.baseline.file import FOLDER
from gate.verdict.baseline.update import baselined

_ATTRIBUTES = ".gitattributes"


@dataclass(frozen=True)
class Started:
    files: dict[str, bytes]
    suites: Sequence[Suite]
    secrets: Sequence[str]
    steps: Sequence[str]
    """What to do before recording the baseline."""
    notes: Sequence[str] = ()
    graded: bool = True
    app: NewApp | None = None


def finish(started: Started, workspace: Workspace, action: str | None) -> str:
    tree, files, suites = workspace.tree, dict(started.files), started.suites
    action = action or workflow.installed_action() or workflow.PLACEHOLDER
    existing = tree.read(workflow.PATH)
    if existing is None:
        text = workflow.workflow(started.secrets, _branch(workspace), action)
        files[workflow.PATH] = (
            started.app.workflow(text, action) if started.app else text
        ).encode()
    for path, content in files.items():
        write_atomically(tree.root / path, content)
    written = [f"Wrote {path}" for path in files]
    if any(map(baselined, suites)) and _mark_as_generated(tree):
        written.append(f"Marked {FOLDER}/ as generated in {_ATTRIBUTES}, so that reviews fold it")
    if existing is not None:
        written.append(f"Kept {workflow.PATH}")
    listed = set(open_workspace(tree.root).tree.paths())
    needed = dict.fromkeys(path for suite in suites for path in suite.files)
    ignored = [path for path in needed if path not in listed and (tree.root / path).is_file()]
    if existing and (lacks := [name for name in started.secrets if name.encode() not in existing]):
        step = f"In {workflow.PATH}, add {' and '.join(lacks)} to the action's `env`."
        started = replace(started, steps=[*started.steps, step])
    steps = _next_steps(
        started, action if existing is None else None, ignored if workspace.checkout else []
    )
    lines = [line for suite in suites for line in _summary(suite)]
    lines += [*started.notes, *(warning for suite in suites for warning in suite.warnings)]
    first = preview(suites[0].cases[0], graded=started.graded)
    return "\n".join([*written, "", *dict.fromkeys(lines), "", *steps, "", *first])


def _mark_as_generated(tree: Folder) -> bool:
    """Unless the repository has said something of that folder already."""
    old = tree.read(_ATTRIBUTES) or b""
    if re.search(rf"(?m)^[*/]*{FOLDER}\b".encode(), old) or b"\0" in old:
        return False
    end = b"\r\n" if b"\r\n" in old else b"\n"
    start = old if not old or old.endswith(b"\n") else old + end
    line = f"/{FOLDER}/*.json linguist-generated".encode()
    write_atomically(tree.root / _ATTRIBUTES, start + line + end)
    return True


def _branch(workspace: Workspace) -> str:
    refs = workspace.checkout.default_branches() if workspace.checkout else []
    return re.sub("^refs/(heads|remotes/origin)/", "", refs[0]) if refs else "main"


def _summary(suite: Suite) -> list[str]:
    """Show how the cases were read, so that the user sees a wrong guess before paying for it."""
    labels = suite.cases[0].grading.reading.labels
    found = count(len(suite.cases), "case")
    if labels:
        found += f", with the labels {shorten(', '.join(labels), 200)}"
    example = shorten(suite.cases[0].shown_input, 70)
    lines = [f"The suite {suite.name} has {found}.", f'Its first input is "{example}".']
    if suite.block_on is BlockOn.NET_LOSS:
        lines.append("With so many cases, an edit is judged by what it does overall (net_loss).")
    if suite.side_by_side:
        lines.append(
            f"{suite.side_by_side['model']} will compare each edit's replies with the old."
        )
    if unjudged := [case.id for case in baselined(suite) if not case.grading.judges_accuracy]:
        lines.append(f"Judged on stability alone, with no expected answer: {list_ids(unjudged)}.")
    if any(check.kind == "equals" for case in suite.cases for check in case.grading.checks):
        lines.append(
            "The expected answers are too long to be labels, so a reply must equal one word for "
            "word. For free text, use `checks` such as `contains`, `similar` or `judge` instead."
        )
    return lines


def _next_steps(started: Started, action: str | None, ignored: list[str]) -> list[str]:
    secrets, steps = " and ".join(started.secrets), list(started.steps)
    samples = sum(case.runs for suite in started.suites for case in baselined(suite))
    flag, subject = " --run-apps" * bool(started.app), started.suites[0].target.name
    if any(suite.app and suite.app.http and not suite.app.serve for suite in started.suites):
        flag += " --url ADDRESS"
        steps.append(f"In {workflow.PATH}, give the action the service's address as `url`.")
    with_key = f", with {secrets} set" if secrets else ""
    if samples:
        calls = count(samples, "sample")
        steps.append(f"Record the baseline ({calls}{with_key}): prompt-gate refresh{flag}")
    if ignored:
        steps.append(f"Git ignores files that the suite needs: git add -f {shlex.join(ignored)}")
    steps.append("Commit it all.")
    if secrets:
        steps.append(f"On GitHub, add {secrets} to the repository's Actions secrets.")
    else:
        steps.append("On GitHub, the local model needs an image built with EXTRAS=local.")
    if started.app:
        steps.append(f"In {workflow.PATH}, {CHECK_WORKFLOW if action else CHANGE_WORKFLOW}")
    if action == workflow.PLACEHOLDER:
        steps.append(f"In {workflow.PATH}, replace OWNER with the account that hosts Prompt Gate.")
    numbered = [f"  {number}. {step}" for number, step in enumerate(steps, 1)]
    closing = f"From then on, `prompt-gate check{flag}` judges any edit to the {subject}."
    return ["Next:", *numbered, "", closing]
