"""`prompt-gate init`."""

import os
import posixpath
import re
from argparse import Namespace
from pathlib import Path

from gate.authoring import workflow
from gate.authoring.starter import Wish, draft_suite, suite_path
from gate.cli import options
from gate.cli.console import Console
from gate.errors import InputError
from gate.files import write_atomically
from gate.flows.workspace import Workspace, open_workspace
from gate.folder import Folder
from gate.report import words
from gate.suites.load import load_suite
from gate.suites.names import find_suites
from gate.suites.spec import ColumnsSpec
from gate.suites.types import Suite
from gate.tree import Overlay


def main(args: Namespace, console: Console) -> int:
    workspace = open_workspace(Path.cwd())
    tree = workspace.tree
    if args.action and not re.fullmatch(r"[\w./:@-]+", args.action):
        raise InputError("--action should be OWNER/REPO@REF, or docker://IMAGE.")
    prompt = _from_root(args.prompt, tree.root)
    if prompt is None:
        raise InputError(f"{args.prompt} is outside the repository. Run this where the prompt is.")
    cases, files = _place_cases(args.cases, prompt, tree.root) if args.cases else (None, {})
    chosen = {"input": args.input_column, "expect": args.expect_column}
    wish = Wish(
        prompt=prompt,
        cases=cases,
        name=args.name,
        provider=options.provider(args.provider),
        model=args.model,
        temperature=args.temperature,
        field=args.field,
        columns=ColumnsSpec.model_validate({key: name for key, name in chosen.items() if name}),
    )
    files |= {path: text.encode() for path, text in draft_suite(Overlay(tree, files), wish).items()}
    for path in files:
        if tree.read(path) is not None:
            raise InputError(
                "exists already, so nothing was written. Choose another --name.", file=path
            )
    find_suites(Overlay(tree, files))
    suite = load_suite(Overlay(tree, files), suite_path(wish))

    action = args.action or workflow.installed_action() or workflow.PLACEHOLDER
    has_workflow = tree.read(workflow.PATH) is not None
    if not has_workflow:
        files[workflow.PATH] = workflow.workflow(wish.provider, _branch(workspace), action).encode()
    for path, content in files.items():
        write_atomically(tree.root / path, content)
    written = [f"Wrote {path}" for path in files] + [f"Kept {workflow.PATH}"] * has_workflow
    console.say(
        "\n".join([*written, "", *_next_steps(suite, wish, None if has_workflow else action)])
    )
    return 0


def _from_root(reference: str, root: Path) -> str | None:
    name, mark, key = reference.partition("::")
    path = Path(os.path.realpath(name))
    if not path.is_file():
        raise InputError("there is no such file. Check the path.", file=name)
    return path.relative_to(root).as_posix() + mark + key if path.is_relative_to(root) else None


def _place_cases(reference: str, prompt: str, root: Path) -> tuple[str, dict[str, bytes]]:
    """Cases stay where they are. An export from outside the repository is copied in."""
    if inside := _from_root(reference, root):
        return inside, {}
    name, mark, sheet = reference.partition("::")
    source = Path(name).resolve()
    path = posixpath.join(posixpath.dirname(prompt.partition("::")[0]), source.name)
    return path + mark + sheet, {path: Folder(source.parent).read(source.name) or b""}


def _branch(workspace: Workspace) -> str:
    refs = workspace.checkout.default_branches() if workspace.checkout else []
    return re.sub("^refs/(heads|remotes/origin)/", "", refs[0]) if refs else "main"


def _next_steps(suite: Suite, wish: Wish, action: str | None) -> list[str]:
    labels = suite.cases[0].grading.reading.labels
    secrets = " and ".join(workflow.secret_names(wish.provider))
    found = words.count(len(suite.cases), "case")
    found += f", with the labels {words.shorten(', '.join(labels), 200)}" * bool(labels)
    calls = words.count(sum(case.runs for case in suite.cases), "sample")
    steps = [f"Put real cases in {suite.case_files[0]}."] * (wish.cases is None)
    if wish.temperature is None:
        steps.append(f"If production sets a temperature, set the same in {suite.path}.")
    with_key = f", with {secrets} set" * bool(secrets)
    steps += [f"Record the baseline ({calls}{with_key}): prompt-gate refresh", "Commit it all."]
    if secrets:
        steps.append(f"On GitHub, add {secrets} to the repository's Actions secrets.")
    else:
        steps.append("On GitHub, the local model needs an image built with EXTRAS=local.")
    if action == workflow.PLACEHOLDER:
        steps.append(f"In {workflow.PATH}, replace OWNER with the account that hosts Prompt Gate.")
    numbered = [f"  {number}. {step}" for number, step in enumerate(steps, 1)]
    closing = "From then on, `prompt-gate check` judges any edit to the prompt."
    return [f"The suite {suite.name} has {found}.", "", "Next:", *numbered, "", closing]
