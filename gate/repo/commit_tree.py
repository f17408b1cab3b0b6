"""A commit's files, read from git's objects."""

import os
import posixpath
from collections.abc import Sequence
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from gate.file_tree import check_inside, check_size
from gate.repo.repository import Repository, config_env

_SYMLINK = "120000"
_MAX_LINKS = 40
PLAIN_CHECKOUT = [
    ("core.hooksPath", os.devnull),
    ("submodule.recurse", "false"),
    *((f"core.{name}", "false") for name in ("fsmonitor", "sparseCheckout", "splitIndex")),
]


class CommitTree:
    def __init__(self, repository: Repository, commit: str) -> None:
        self.commit = commit
        self._repository = repository
        self._entries: dict[str, tuple[str, str]] = {}
        self._read: dict[str, bytes] = {}
        for line in repository.run("ls-tree", "-r", "-z", "--full-tree", commit).split("\0")[:-1]:
            details, _, path = line.partition("\t")
            mode, kind, name = details.split()
            if kind == "blob":
                self._entries[path] = mode, name

    def paths(self) -> Sequence[str]:
        return sorted(self._entries)

    def read(self, path: str) -> bytes | None:
        real = self.resolve(path)
        return self._blob(path, self._entries[real][1]) if real in self._entries else None

    def check_out(self, folder: PurePath) -> None:
        """With an index of its own, since `git worktree` would write into `.git`."""
        Path(folder).mkdir(parents=True)
        with TemporaryDirectory(prefix="prompt-gate-") as scratch:
            env = config_env([*self._repository.config, *PLAIN_CHECKOUT])
            env |= {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": str(folder)}
            self._repository.run("read-tree", "--reset", "-u", self.commit, env=env)

    def _blob(self, path: str, name: str) -> bytes:
        if name not in self._read:
            check_size(path, self._repository.blob_size(name))
            self._read[name] = self._repository.blob(name)
        return self._read[name]

    def resolve(self, path: str) -> str:
        """Follow symlinks as the file system would. A loop resolves to no file."""
        check_inside(path, path)
        done, rest, links = ".", path.split("/"), 0
        while rest:
            step = posixpath.normpath(posixpath.join(done, rest.pop(0)))
            check_inside(path, step)
            mode, name = self._entries.get(step, ("", ""))
            if mode != _SYMLINK:
                done = step
                continue
            target = os.fsdecode(self._blob(path, name))
            links += 1
            if links > _MAX_LINKS or len(target) > 4096:
                return ""
            check_inside(path, "" if target.startswith("/") else ".")
            rest = target.split("/") + rest
        return done
