"""Which two trees a GitHub event asks us to compare."""

from gate.errors import InputError, MeasureError
from gate.flows.lineage import Trees
from gate.flows.workspace import Workspace
from gate.github.events import Event, PullRequest
from gate.repo.commit_tree import CommitTree
from gate.repo.origin import Origin
from gate.repo.repository import GitFailed
from gate.tree import Tree


def event_trees(event: Event, workspace: Workspace, origin: Origin) -> Trees:
    head = workspace.repository.commit("HEAD")
    if head is None:
        raise InputError("The checkout has no commit. Run actions/checkout before this step.")
    tree: Tree = workspace.tree
    pull = event.pull_request
    if pull and event.name == "pull_request_target":
        # The checkout is the default branch. The proposed commit is only ever read as data.
        head = origin.fetch(pull.head)
        tree = CommitTree(origin.repository, head)
        base = origin.merge_base(_target(pull, origin), head)
    elif pull:
        base = _pull_base(pull, head, origin)
    else:
        base = _branch_base(event, head, origin)
    base_tree = CommitTree(origin.repository, origin.fetch(base))
    return Trees(base_tree, tree, base, lambda: origin.repository.renames(base, head))


def _pull_base(pull: PullRequest, head: str, origin: Origin) -> str:
    parents = origin.repository.parents(origin.fetch(head))
    if head != pull.head and len(parents) == 2 and parents[1] == pull.head:
        return parents[0]  # GitHub's trial merge. The payload's base can be older than this.
    if head != pull.head and origin.merge_base(origin.fetch(pull.head), head) != pull.head:
        raise InputError(
            f"The checkout ({head[:7]}) does not hold the pull request's commit ({pull.head[:7]}). "
            "Remove `ref` from actions/checkout."
        )
    return origin.merge_base(_target(pull, origin), head)


def _target(pull: PullRequest, origin: Origin) -> str:
    return origin.tip(pull.base_branch) or origin.fetch(pull.base)


def _branch_base(event: Event, head: str, origin: Origin) -> str:
    if event.name == "merge_group" and event.before:
        return event.before
    if not event.on_default_branch:
        tip = origin.tip(event.default_branch or "main")
        if tip is None:
            raise MeasureError("The default branch is not on origin, so there is no base.")
        return origin.merge_base(tip, origin.fetch(head))
    if event.name != "push":
        return head
    try:
        if event.before:
            return origin.fetch(event.before)
    except GitFailed:
        pass  # After a force push, the old commit may be gone.
    return next(iter(origin.repository.parents(origin.fetch(head))), head)
