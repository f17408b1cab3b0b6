"""`prompt-gate pin`."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from gate.atomic_write import write_atomically
from gate.authoring.add_cases import add_cases
from gate.cli.console import Console
from gate.errors import InputError
from gate.flows.selection import one_suite
from gate.flows.workspace import open_workspace
from gate.messages import digest
from gate.suites.case_builder import default_id
from gate.suites.types import CaseClass


def main(args: Namespace, console: Console) -> int:
    tree = open_workspace(Path.cwd()).tree
    suite, case = one_suite(tree, args.suite), _case(args)
    files = add_cases(tree, suite, [case], "-pinned.yaml")
    for path, content in files.items():
        write_atomically(tree.root / path, content)
    console.say(
        f"Added {case['id']} to {next(iter(files))}. Run `prompt-gate check`: it fails until the "
        "prompt gets this input right."
    )
    return 0


def _case(args: Namespace) -> dict[str, Any]:
    try:
        text = _input(args)
        "".join(
            [text, args.id or "", *args.var, *args.expect, *args.contains, *args.not_contains]
        ).encode()
    except UnicodeError:
        raise InputError(
            "The input is not UTF-8. Save it as UTF-8.", file=args.input_file
        ) from None
    except OSError as error:
        problem = f"cannot be read ({error.strerror}). Check the path."
        raise InputError(problem, file=args.input_file) from None
    if any("=" not in pair for pair in args.var):
        raise InputError("--var should be NAME=VALUE.")
    variables = dict(pair.split("=", 1) for pair in args.var)
    checks = [{"contains": text} for text in args.contains]
    checks += [{"not_contains": text} for text in args.not_contains]
    case = {
        "id": (args.id or "").strip()
        or default_id(text, digest(text, variables, CaseClass.REGRESSION)),
        "class": CaseClass.REGRESSION.value,
        "input": text,
        "vars": variables,
        "expect": args.expect[0] if len(args.expect) == 1 else args.expect,
        "checks": checks,
    }
    if not text:
        raise InputError("The input is empty. Give the text that failed.")
    if not (args.expect or checks):
        raise InputError("Say what a right reply is, with --expect, --contains or --not-contains.")
    return {key: value for key, value in case.items() if value}


def _input(args: Namespace) -> str:
    if args.input_file is None:
        return str(args.input)
    data = sys.stdin.buffer.read() if args.input_file == "-" else Path(args.input_file).read_bytes()
    return data.decode("utf-8-sig")
