"""Finding the suites in a tree, by name."""

import posixpath
from collections.abc import Collection

from gate.errors import InputError
from gate.file_tree import Tree
from gate.suites.format.errors import suggest

_ENDINGS = (".gate.yaml", ".gate.yml")


def suite_name(path: str) -> str:
    return posixpath.basename(path).rpartition(".gate.")[0]


def suite_paths(tree: Tree) -> list[str]:
    return [path for path in tree.paths() if path.endswith(_ENDINGS) and suite_name(path)]


def find_suites(tree: Tree) -> dict[str, str]:
    """Paths by suite name. Names that differ only in case could share a baseline file."""
    found: dict[str, str] = {}
    for path in suite_paths(tree):
        other = found.setdefault(suite_name(path).lower(), path)
        if other != path:
            raise InputError(f"has the same name as {other}. Rename one of them.", file=path)
    return {suite_name(path): path for _, path in sorted(found.items())}


def require_known(wanted: Collection[str], known: Collection[str]) -> None:
    if not known:
        raise InputError(
            "there is no NAME.gate.yaml in this repository. "
            "Start one with `prompt-gate init PROMPT_FILE --model NAME`, or `init --logs FILE`."
        )
    for name in wanted:
        if name not in known:
            raise InputError(f'there is no suite "{name}". {suggest(name, known)}')
