"""Judging a branch that is behind its target by what merging it would give."""

from collections.abc import Sequence
from pathlib import PurePath

from gate.errors import InputError
from gate.file_tree import Tree, is_edited
from gate.flows.prepare.suite_pairs import Trees
from gate.flows.workspace import Workspace
from gate.folder import Folder
from gate.repo.commit_tree import CommitTree
from gate.repo.repository import Repository
from gate.repo.working_commit import commit_working_tree, scratch_copy
from gate.suites.discover import suite_name, suite_paths
from gate.suites.load import load_suite
from gate.text import list_ids
from gate.verdict.baseline.file import baseline_path


def with_target(
    workspace: Workspace,
    fork: CommitTree,
    target: str,
    name: str,
    scratch: Repository | None = None,
) -> Trees:
    """The checkout against `fork`, its merge base, unless the target has since changed a suite.

    `name` is what to call the target. `scratch` has both commits, and may be written to.
    """
    git, folder = scratch or workspace.repository, workspace.tree
    moved, code = list[str](), False
    if target != fork.commit and (edited := git.edited_paths(fork.commit, target)):
        moved, code = _files_of_suites(edited, fork, CommitTree(git, target), folder)
    if moved:
        git = scratch or scratch_copy(git)
        own = commit_working_tree(workspace.repository, git)
        if merged := git.trial_merge(target, own):
            tree = _MergedFolder(folder, CommitTree(git, own), CommitTree(git, merged))
            notice = (
                f"This branch is behind {name}, which has changed {list_ids(moved)}. "
                "The two were merged for this check, and your files were left as they are."
            )
            if code:
                notice += (
                    " Applications run in a temporary checkout of that merge, which has no ignored "
                    f"files. To run them as you built them, merge {name} into the branch."
                )
            return Trees(
                CommitTree(git, target),
                _MergedCommit(tree) if code else tree,
                target,
                lambda: git.renames(target, merged),
                (notice,),
                lambda: folder,
            )

    def renames() -> dict[str, str]:
        return git.renames(fork.commit, workspace.repository.run("rev-parse", "HEAD"))

    return Trees(fork, folder, fork.commit, renames, (not_merged(name),) if moved else ())


def not_merged(name: str) -> str:
    return (
        f"Git could not merge this branch with {name}, so it was judged by the older suites that "
        f"it started from. Merge {name} into it, resolve any conflicts, and check again."
    )


def _files_of_suites(
    edited: Sequence[str], fork: Tree, target: CommitTree, folder: Folder
) -> tuple[list[str], bool]:
    """Those of the edited files that a suite may read, and whether an application watches one."""
    read, code = set(suite_paths(fork)), set[str]()
    for tree in (target, folder):
        for path in suite_paths(tree):
            try:
                suite = load_suite(tree, path)
            except InputError:
                read.update(edited)
                continue
            read.update(map(target.resolve, suite.files), suite.files)
            read.add(baseline_path(suite_name(path)))
            code.update(suite.app.files if suite.app else ())
    return [path for path in edited if path in read], not code.isdisjoint(edited)


class _MergedFolder(Folder):
    """What the merge leaves alone is read from the checkout, so generated files are there too.

    Being a folder, it has applications run in the checkout.
    """

    def __init__(self, folder: Folder, own: CommitTree, merged: CommitTree) -> None:
        super().__init__(folder.root, merged.paths)
        self._own, self.merged = own, merged

    def read(self, path: str) -> bytes | None:
        changed = is_edited(self._own, self.merged, path)
        return self.merged.read(path) if changed else super().read(path)


class _MergedCommit:
    """The same files as a commit, for an application whose code the checkout does not hold."""

    def __init__(self, folder: _MergedFolder) -> None:
        self._folder = folder
        self.commit = folder.merged.commit

    def paths(self) -> Sequence[str]:
        return self._folder.paths()

    def read(self, path: str) -> bytes | None:
        return self._folder.read(path)

    def check_out(self, folder: PurePath) -> None:
        self._folder.merged.check_out(folder)
