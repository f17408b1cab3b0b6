"""A read-only tree of files: a folder on disk or a git commit."""

from collections.abc import Sequence
from typing import Protocol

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
