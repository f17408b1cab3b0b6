"""Which two trees a GitHub event asks us to compare."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from gate.errors import InputError, MeasureError
from gate.file_tree import Tree
from gate.flows.prepare.suite_pairs import Trees
from gate.flows.prepare.with_target import not_merged, with_target
from gate.flows.workspace import Workspace
from gate.github.events import Event, PullRequest
from gate.repo.commit_tree import CommitTree
from gate.repo.origin import Origin
from gate.repo.repository import GitFailed
from gate.verdict.baseline.file import FOLDER


def event_trees(event: Event, workspace: Workspace, origin: Origin, run_commit: str = "") -> Trees:
    """`run_commit` is the commit that GitHub started the run for."""
    head = workspace.repository.commit("HEAD")
    if head is None:
        raise InputError("The checkout has no commit. Run actions/checkout before this step.")
    pull = event.pull_request
    if pull and (event.name == "pull_request_target" or _merged_elsewhere(pull, head, origin)):
        return _merged_as_data(pull, origin)
    if pull and (parent := _trial_merge_parent(pull, head, origin)):
        # The payload's base can be older than that parent.
        trees = _compare(parent, head, workspace.tree, origin)
        return replace(trees, branch=_branch(pull, origin))
    if pull:
        _require_branch(pull, head, origin)
        name, target = pull.base_branch, _target_of_run(pull, run_commit, origin)
    elif event.name == "merge_group" and event.before:
        return _compare(event.before, head, workspace.tree, origin)
    elif event.on_default_branch:
        base = _before_push(event, head, origin) if event.name == "push" else head
        return _compare(base, head, workspace.tree, origin)
    else:
        name = event.default_branch or "main"
        if not (target := origin.tip(name) or ""):
            raise MeasureError("The default branch is not on origin, so there is no base.")
    # A commit that an earlier step made is not on origin, so fetch the history of the one below it.
    origin.merge_base(target, origin.fetch(pull.head if pull else run_commit or head))
    fork = CommitTree(origin.repository, origin.merge_base(target, origin.fetch(head)))
    return with_target(workspace, fork, target, name, origin.repository)


def _compare(base: str, head: str, tree: Tree, origin: Origin) -> Trees:
    base_tree = CommitTree(origin.repository, origin.fetch(base))
    return Trees(base_tree, tree, base, lambda: origin.repository.renames(base, head))


def _branch(pull: PullRequest, origin: Origin) -> Callable[[], Tree]:
    return cache(lambda: CommitTree(origin.repository, origin.fetch(pull.head)))


def _merged_as_data(pull: PullRequest, origin: Origin) -> Trees:
    """The checkout is the default branch or the wrong merge, so merge and read inside git."""
    git, target, head = origin.repository, _target(pull, origin), origin.fetch(pull.head)
    fork = origin.merge_base(target, head)
    if merged := git.trial_merge(target, head):
        trees = _compare(target, merged, CommitTree(git, merged), origin)
        return replace(trees, branch=_branch(pull, origin))
    trees = _compare(fork, head, CommitTree(git, head), origin)
    return replace(trees, notices=(not_merged(pull.base_branch),))


def _trial_merge_parent(pull: PullRequest, head: str, origin: Origin) -> str | None:
    parents = origin.repository.parents(origin.fetch(head))
    return origin.fetch(parents[0]) if len(parents) == 2 and parents[1] == pull.head else None


def _merged_elsewhere(pull: PullRequest, head: str, origin: Origin) -> bool:
    """After a change of target, GitHub keeps the merge with the old target until the next push.

    A true merge's parent lies between the payload's base and the target's newest commit.
    """
    parent = _trial_merge_parent(pull, head, origin)
    if parent is None or parent == (target := _target(pull, origin)):
        return False
    if origin.merge_base(parent, target) != parent:
        return True
    return origin.merge_base(origin.fetch(pull.base), parent) != pull.base


def _require_branch(pull: PullRequest, head: str, origin: Origin) -> None:
    if head != pull.head and origin.merge_base(origin.fetch(pull.head), head) != pull.head:
        raise InputError(
            f"The checkout ({head[:7]}) does not hold the pull request's commit ({pull.head[:7]}). "
            "Remove `ref` from actions/checkout."
        )


def _target_of_run(pull: PullRequest, run_commit: str, origin: Origin) -> str:
    """The commit that GitHub merged with. Every job of a run gets it, though the target moves."""
    with contextlib.suppress(GitFailed):  # The merge may have been replaced since.
        parent = _trial_merge_parent(pull, run_commit, origin) if run_commit else None
        if parent and not _merged_elsewhere(pull, run_commit, origin):
            return parent
    return _target(pull, origin)


def _target(pull: PullRequest, origin: Origin) -> str:
    return origin.tip(pull.base_branch) or origin.fetch(pull.base)


def pushes_only_baselines(event: Event, workspace: Workspace, origin: Origin) -> bool:
    """Whether the event is a push that edits only baselines, as the push of a refresh does."""
    head = workspace.repository.commit("HEAD")
    if event.name != "push" or head is None:
        return False
    before = origin.fetch(_before_push(event, head, origin))
    edited = origin.repository.edited_paths(before, origin.fetch(head))
    return bool(edited) and all(path.startswith(f"{FOLDER}/") for path in edited)


def _before_push(event: Event, head: str, origin: Origin) -> str:
    if event.before:
        with contextlib.suppress(GitFailed):  # After a force push, the old commit may be gone.
            return origin.fetch(event.before)
    return next(iter(origin.repository.parents(origin.fetch(head))), head)
