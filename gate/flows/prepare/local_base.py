"""What a working tree is compared with."""

from gate.errors import InputError
from gate.flows.prepare.suite_pairs import Trees
from gate.flows.workspace import Workspace
from gate.suites.discover import suite_paths


def local_trees(workspace: Workspace, ref: str | None) -> Trees:
    """The working tree as a change to `ref`, or else to the default branch.

    A pull request would be compared with origin's default branch, so that is tried first. If it
    has no suite, because the first one has not been pushed yet, the local branch is used.
    """
    repository = workspace.repository
    from gate.flows.prepare.with_target import with_target  # These imports fail without git.
    from gate.repo.commit_tree import CommitTree

    refs = [ref] if ref else repository.default_branches()
    if not refs:
        if not repository.commit("HEAD"):
            raise InputError("This repository has no commit to compare with. Commit first.")
        raise InputError(
            "The default branch is not in this clone. Fetch it, or name it with --base."
        )
    for name in refs:
        fork = CommitTree(repository, repository.merge_base(name))
        shown = name.removeprefix("refs/remotes/").removeprefix("refs/heads/")
        trees = with_target(workspace, fork, repository.commit(name) or name, shown)
        if suite_paths(trees.base):
            break
    return trees
