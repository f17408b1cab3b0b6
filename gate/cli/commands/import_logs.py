"""`prompt-gate import`."""

from argparse import Namespace
from pathlib import Path

from gate.atomic_write import write_atomically
from gate.authoring.from_logs.newer_log import import_log
from gate.cli.console import Console
from gate.cli.logs import keep_out_of_git, log_source
from gate.flows.selection import one_suite
from gate.flows.workspace import open_workspace


def main(args: Namespace, console: Console) -> int:
    tree = open_workspace(Path.cwd()).tree
    source = log_source(args, tree)
    files, notes = import_log(tree, one_suite(tree, args.suite), source)
    for path, content in files.items():
        write_atomically(tree.root / path, content)
    console.say("\n".join([*notes, *keep_out_of_git(source, tree)]))
    return 0
