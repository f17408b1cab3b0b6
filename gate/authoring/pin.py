"""Turn a production failure into a case of class regression."""

import contextlib
import json
import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from gate.authoring.yaml_text import append_item, block
from gate.errors import InputError
from gate.file_tree import Overlay, Tree
from gate.suites.discover import suite_paths
from gate.suites.load import load_suite
from gate.suites.types import Suite


def pin_case(tree: Tree, suite: Suite, case: Mapping[str, Any]) -> dict[str, bytes]:
    """Return the files to write, after checking that they load with the input unchanged."""
    if any(earlier.id == case["id"] for earlier in suite.cases):
        raise InputError(f"{suite.name} already has the case {case['id']}. Give another with --id.")
    problem = None
    for files in _candidate_edits(tree, suite, case):
        try:
            cases = load_suite(Overlay(tree, files), suite.path).cases
        except InputError as error:
            problem = problem or error.problem.removeprefix(f"case {case['id']}: ")
            continue
        others = tuple(other for other in cases if other.id != case["id"])
        if others == suite.cases and case["input"] in (
            c.input for c in cases if c.id == case["id"]
        ):
            return files
    by_hand = (
        f"{suite.path} cannot be extended as it is saved. Save it as UTF-8, or add this case "
        f"yourself:\n{block([case])}"
    )
    raise InputError(f"Nothing was written: {problem or by_hand}")


def _candidate_edits(
    tree: Tree, suite: Suite, case: Mapping[str, Any]
) -> Iterator[dict[str, bytes]]:
    """Ways to add the case, best first: to a file that only this suite reads, or in a new file."""
    shared = _read_by_others(tree, suite)
    for path in reversed(suite.case_files or (suite.path,)):
        if path not in shared and (added := _append(tree, path, case)):
            yield {path: added}
    name = f"{suite.name}-pinned.yaml"
    path = posixpath.join(posixpath.dirname(suite.path), name)
    if tree.read(path) is None and (listed := _append(tree, suite.path, name)):
        yield {path: block([case]).encode(), suite.path: listed}


def _read_by_others(tree: Tree, suite: Suite) -> set[str]:
    """A case added to one of these files would join suites that it was not meant for."""
    paths: set[str] = set()
    for path in set(suite_paths(tree)) - {suite.path}:
        with contextlib.suppress(InputError):
            paths.update(load_suite(tree, path).case_files)
    return paths


def _append(tree: Tree, path: str, item: Any) -> bytes | None:
    data = tree.read(path) or b""
    with contextlib.suppress(UnicodeDecodeError, yaml.YAMLError):
        text = data.decode("utf-8-sig")
        mark = data[: len(data) - len(text.encode())]
        newline = "\r\n" if "\r\n" in text else "\n"
        record = json.dumps(item, ensure_ascii=False)
        match path.rpartition(".")[2].lower():
            case "yaml" | "yml":
                return mark + append_item(text, item).encode()
            case "jsonl" | "ndjson":
                opening = "" if text.endswith("\n") else newline
                return data + f"{opening}{record}{newline}".encode()
            case "json" if text.rstrip().endswith("]"):
                end = len(text.rstrip()[:-1].rstrip())
                return mark + f"{text[:end]},{newline}  {record}{text[end:]}".encode()
    return None
