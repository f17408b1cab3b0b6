"""Reading a git repository. Nothing here writes to a user's."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import git

from gate.errors import InputError, MeasureError

NETWORK_SECONDS = 600
_COMMON_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")


class GitFailed(MeasureError):
    output = ""
    """Git's full output. The message has only the start of it."""

    @classmethod
    def saying(cls, command: str, output: str) -> "GitFailed":
        plain = re.sub(r"//[^/\s]+@", "//***@", re.sub(r"(?m)^hint:.*", "", output))
        failure = cls(f"git {command} failed: {' '.join(plain.split())[:600]}")
        failure.output = plain
        return failure


@dataclass(frozen=True)
class Change:
    """A commit that touched a file, and the file's path in it."""

    commit: str
    date: str
    subject: str
    path: str


class Repository:
    def __init__(
        self,
        root: Path,
        config: Sequence[tuple[str, str]] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        """`config` is passed in the environment, so it appears in no file or command line."""
        self.root = root
        self.config = config
        self._git = git.Git(root)
        self._git.update_environment(**(env or {}), **config_env(config), GIT_OPTIONAL_LOCKS="0")

    def run(
        self, *args: str, data: bytes | None = None, env: Mapping[str, str] | None = None
    ) -> str:
        slow = args[0] in ("fetch", "push", "ls-remote") and sys.platform != "win32"
        with TemporaryFile() as stdin:
            stdin.write(data or b"")
            stdin.seek(0)
            status, out, err = self._git.execute(
                ["git", *args],
                istream=stdin,
                env=env,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                kill_after_timeout=NETWORK_SECONDS if slow else None,
            )
        if status:
            raise GitFailed.saying(args[0], f"{err}\n{os.fsdecode(out)}")
        return os.fsdecode(out)

    def attempt(self, *args: str) -> str | None:
        try:
            return self.run(*args)
        except GitFailed:
            return None

    def blob(self, name: str) -> bytes:
        return bytes(self._git.get_object_data(name)[3])

    def blob_size(self, name: str) -> int:
        try:
            return self._git.get_object_header(name)[2]
        except ValueError:
            raise GitFailed(f"The git object {name} is missing. Fetch without a filter.") from None

    def close(self) -> None:
        self._git.clear_cache()

    def working_files(self) -> list[str]:
        """Tracked files that still exist, and untracked ones that git does not ignore."""
        listed = self.run("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        gone = self.run("ls-files", "-z", "--deleted")
        return list(set(listed.split("\0")) - set(gone.split("\0")) - {""})

    def commit(self, ref: str) -> str | None:
        return self.attempt("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    def parents(self, commit: str) -> list[str]:
        """Read the commit object, which names its parents even in a shallow clone."""
        header = self.run("cat-file", "commit", commit).partition("\n\n")[0]
        return re.findall(r"^parent (\w+)$", header, re.MULTILINE)

    @property
    def is_shallow(self) -> bool:
        return self.run("rev-parse", "--is-shallow-repository") == "true"

    def branch(self) -> str:
        if name := self.attempt("symbolic-ref", "-q", "HEAD"):
            return name.removeprefix("refs/heads/")
        raise InputError("HEAD is not on a branch. Name the one to update with --branch.")

    def default_branches(self) -> list[str]:
        """The refs of the default branch that exist: origin's first, then the local one."""
        refs = self.run(
            "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes/origin"
        ).split()
        remote = self.attempt("symbolic-ref", "-q", "refs/remotes/origin/HEAD") or ""
        local = [ref.removeprefix("refs/heads/") for ref in refs if ref.startswith("refs/heads/")]
        only = local if len(refs) == 1 and not self.attempt("remote") else []
        for name in (remote.removeprefix("refs/remotes/origin/"), *_COMMON_DEFAULT_BRANCHES, *only):
            if found := [
                r for r in (f"refs/remotes/origin/{name}", f"refs/heads/{name}") if r in refs
            ]:
                return found
        return []

    def merge_base(self, ref: str) -> str:
        commit = self.commit(ref)
        if commit is None:
            raise InputError(f'git knows no commit "{ref}". Fetch it, or name another with --base.')
        if base := self.attempt("merge-base", commit, "HEAD"):
            return base
        remedy = "Fetch more with `git fetch --unshallow`" if self.is_shallow else "Check --base"
        raise MeasureError(f"HEAD and {ref} share no history in this clone. {remedy}.")

    def trial_merge(self, target: str, head: str) -> str | None:
        """The tree that merging would give, or None on a conflict. Only for a scratch copy."""
        return self.attempt("merge-tree", "--write-tree", "--no-messages", target, head)

    def renames(self, old: str, new: str) -> dict[str, str]:
        """Map the new path of each renamed file to its old path."""
        listed = self.attempt(
            "diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", old, new
        )
        fields = (listed or "").split("\0")
        return dict(zip(fields[2::3], fields[1::3], strict=False))

    def edited_paths(self, old: str, new: str) -> list[str]:
        return self.run("diff-tree", "-r", "-z", "--name-only", old, new).split("\0")[:-1]

    def changes(self, path: str) -> list[Change]:
        """The commits that changed the file, oldest first. Renames are followed."""
        options = "--follow", "--diff-filter=d", "--name-only", "-z", "--no-show-signature"
        log = self.attempt(
            "log", *options, "--format=%x01%H%x00%cI%x00%s", "--", f":(literal){path}"
        )
        entries = [entry.split("\0") for entry in (log or "").split("\x01")[1:]]
        return [Change(e[0], e[1], e[2], e[3].strip("\n")) for e in entries[::-1] if len(e) > 4]


def config_env(config: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Git settings as environment variables, after any that are set that way already."""
    inherited = os.environ.get("GIT_CONFIG_COUNT", "")
    first = int(inherited) if inherited.isdecimal() else 0
    env = {"GIT_CONFIG_COUNT": str(first + len(config))}
    for index, (key, value) in enumerate(config, first):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return env
