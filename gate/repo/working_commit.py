"""A checkout's uncommitted files as a commit, which git can merge. The checkout is not changed."""

import os
import weakref
from pathlib import Path
from tempfile import TemporaryDirectory

from gate.repo.commit_tree import PLAIN_CHECKOUT
from gate.repo.repository import Repository, config_env


def commit_working_tree(checkout: Repository, scratch: Repository) -> str:
    """The commit is written to `scratch`, which must have the checkout's HEAD."""
    head = checkout.run("rev-parse", "HEAD")
    status = checkout.run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    paths = "".join(f"{entry[3:]}\0" for entry in status.split("\0")[:-1])
    author = [("user.name", "Prompt Gate"), ("user.email", "prompt-gate@localhost")]
    env = config_env([*scratch.config, *PLAIN_CHECKOUT, *author])
    env["GIT_WORK_TREE"] = str(checkout.root)
    scratch.run("read-tree", head, env=env)
    options = "--add", "--remove", "--replace", "-z", "--stdin"
    scratch.run("update-index", *options, data=os.fsencode(paths), env=env)
    return scratch.run("commit-tree", scratch.run("write-tree", env=env), "-p", head, env=env)


def scratch_copy(checkout: Repository) -> Repository:
    """The checkout, with its index and new objects in a folder that lasts as long as it does."""
    temporary = TemporaryDirectory(prefix="prompt-gate-", ignore_cleanup_errors=True)
    objects = Path(temporary.name, "objects")
    (objects / "info").mkdir(parents=True)
    source = checkout.root / checkout.run("rev-parse", "--git-path", "objects")
    (objects / "info/alternates").write_bytes(os.fsencode(source) + b"\n")
    env = {"GIT_OBJECT_DIRECTORY": str(objects), "GIT_INDEX_FILE": f"{temporary.name}/index"}
    scratch = Repository(checkout.root, checkout.config, env)
    weakref.finalize(scratch, temporary.cleanup)
    return scratch
