"""A read-only tree of files: a folder on disk or a git commit."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Protocol, runtime_checkable

from gate.errors import InputError

MAX_FILE_BYTES = 20 * 1024 * 1024


class Tree(Protocol):
    """Paths are relative to the repository's root and use forward slashes."""

    def paths(self) -> Sequence[str]:
        """Every file that git does not ignore, sorted."""

    def read(self, path: str) -> bytes | None:
        """The file's bytes, or None where there is no such file.

        Raises InputError if the path or a symlink on it leaves the tree or enters `.git`, or if
        the file is larger than MAX_FILE_BYTES.
        """


@runtime_checkable
class Commit(Tree, Protocol):
    commit: str

    def check_out(self, folder: PurePath) -> None:
        """Write its files into a new folder. The repository is left as it was."""


class EmptyTree:
    def paths(self) -> Sequence[str]:
        return ()

    def read(self, path: str) -> None:
        return None


class Overlay:
    """A tree as it would be with some files written. None stands for a file that is removed."""

    def __init__(self, tree: Tree, files: Mapping[str, bytes | None]) -> None:
        self.tree = tree
        self.files = files

    def paths(self) -> Sequence[str]:
        return sorted(
            p for p in {*self.tree.paths(), *self.files} if self.files.get(p, 1) is not None
        )

    def read(self, path: str) -> bytes | None:
        return self.files[path] if path in self.files else self.tree.read(path)


class Variant(Overlay):
    """An application's files with part of an edit undone. It runs only in a temporary checkout."""


def is_edited(base: Tree, head: Tree, path: str) -> bool:
    """Whether the file differs by more than its line ends. An unreadable file counts as edited."""
    try:
        old, new = base.read(path), head.read(path)
    except InputError:
        return True
    if old is None or new is None:
        return old is not new
    return old != new and old.replace(b"\r\n", b"\n") != new.replace(b"\r\n", b"\n")


def check_inside(path: str, resolved: str) -> None:
    """Refuse `path` if `resolved`, the place it leads to, is outside the tree or inside `.git`."""
    parts = resolved.lower().split("/")
    if parts[0] in ("", "..") or ".git" in parts or "\0" in resolved:
        raise InputError(
            f"{path} leads outside the repository or into .git. Use a file inside the repository."
        )


def check_size(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"is larger than {MAX_FILE_BYTES // 2**20} MiB. Split it.", file=path)
