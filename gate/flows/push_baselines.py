"""Refreshing a branch's baselines on `origin`, even while others push to that branch."""

import asyncio
import contextlib
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from gate.errors import InputError, MeasureError
from gate.flows.refresh import RefreshOptions, refresh
from gate.flows.sampling.replies import LiveReplies
from gate.repo.commit_tree import CommitTree
from gate.repo.origin import BranchMoved, BranchProtected, Origin
from gate.repo.repository import GitFailed
from gate.verdict.baseline.file import FOLDER, baseline_path
from gate.verdict.results.run import RefreshResult

ATTEMPTS = 6
SUBJECT = "Refresh prompt baselines"

Propose = Callable[[str, RefreshResult], str]
"""Opens or updates the pull request from a branch, and returns a notice that names it."""
SignedPush = Callable[[str, Sequence[str], Mapping[str, bytes | None], str], str | None]
"""Given a branch, parents, changes and a message, returns the signed commit that it pushed."""


def side_branch(branch: str) -> str:
    """Git would refuse the prefix `prompt-gate/` if a branch were named `prompt-gate`."""
    return f"prompt-gate-baselines/{branch}"


async def refresh_and_push(
    origin: Origin,
    branch: str,
    source: LiveReplies,
    options: RefreshOptions,
    propose: Propose,
    signed_push: SignedPush = lambda *_: None,
) -> RefreshResult:
    """Each attempt measures the branch's newest commit, and reuses the earlier replies."""
    first: CommitTree | None = None
    for attempt in range(ATTEMPTS):
        tip, side = origin.tip(branch), origin.tip(side_branch(branch))
        if tip is None:
            raise InputError(f"origin has no branch {branch}. Push it first.")
        tree = CommitTree(origin.repository, tip)
        if FOLDER in tree.paths():
            problem = "is a file or a symlink, which a push would replace. Make it a folder."
            raise InputError(problem, file=FOLDER)
        first = first or tree
        proposed = CommitTree(origin.repository, side) if side else None
        result = await refresh(tree, source, _keep_newer_baselines(options, first, tree), proposed)
        if not result.changes:
            return result
        try:
            notice = _push(origin, branch, tree, proposed, result, propose, signed_push)
            return replace(result, notices=(*result.notices, notice))
        except BranchMoved:
            await asyncio.sleep(random.uniform(0, 0.2 * 2**attempt))
    raise MeasureError(
        f"The baselines were not pushed: {branch} moved during each of {ATTEMPTS} attempts. "
        "The next run will try again."
    )


def suites_not_refreshed_since(
    origin: Origin, branch: str, merges: Mapping[str, set[str]]
) -> set[str]:
    """`merges` lists suites by merge commit. Return those with no newer baseline."""
    names: set[str] = set()
    if not merges or not (tip := origin.tip(branch)):
        return names
    for commit, suites in merges.items():
        with contextlib.suppress(GitFailed):  # A force push may have removed the commit.
            edited = origin.repository.edited_paths(origin.fetch(commit), tip)
            names |= {name for name in suites if baseline_path(name) not in edited}
    return names


def _keep_newer_baselines(
    options: RefreshOptions, first: CommitTree, now: CommitTree
) -> RefreshOptions:
    """Do not record a baseline again if someone else pushed it during this run."""

    def redo(name: str) -> bool:
        path = baseline_path(name)
        return options.redo(name) and first.read(path) == now.read(path)

    return replace(options, redo=redo)


def _push(
    origin: Origin,
    branch: str,
    tip: CommitTree,
    proposed: CommitTree | None,
    result: RefreshResult,
    propose: Propose,
    signed_push: SignedPush,
) -> str:
    message, side = f"{SUBJECT}\n\nMeasured at {tip.commit}.\n", side_branch(branch)
    commit = origin.commit([tip.commit], result.changes, message)
    with contextlib.suppress(BranchProtected):
        origin.push(commit, branch)
        return f"Pushed the baselines to {branch} as {commit[:7]}."
    if signed := signed_push(branch, [tip.commit], result.changes, message):
        return f"Pushed the baselines to {branch} as {signed[:7]}, a signed commit."
    if proposed and not _baselines_differ(origin, proposed.commit, commit):
        return propose(side, result)
    # Merge the earlier proposal, so that no force push is needed.
    parents = [proposed.commit, tip.commit] if proposed else [tip.commit]
    if signed_push(side, parents, result.changes, message):
        return propose(side, result)
    origin.push(origin.commit(parents, result.changes, message), side)
    return f"{propose(side, result)} The commit is not signed, which {branch} may require."


def _baselines_differ(origin: Origin, one: str, other: str) -> bool:
    edited = origin.repository.edited_paths(one, other)
    return any(path.startswith(f"{FOLDER}/") for path in edited)
