"""A bare repository, served over git's smart HTTP by `git http-backend`."""

import os
import subprocess

from tests.support.project import git
from tests.support.server import Response

_HOOK = """\
#!/bin/sh
# Only pushes over HTTP have a REMOTE_USER. The tests' own go straight to the folder.
case "$REMOTE_USER" in "" | *-bypass) exit 0 ;; esac
while read -r old new ref; do
  if grep -qxF "$ref" protected; then
    echo "error: GH006: Protected branch update failed for $ref." >&2
    exit 1
  fi
done
"""


class BareRepository:
    def __init__(self, folder):
        self.folder = folder
        (folder / "hooks").mkdir(parents=True)
        self.git("init", "-q", "--bare", "--template=", "--initial-branch=main")
        with (folder / "config").open("a") as config:
            config.write("[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n")
            config.write("[receive]\nautogc = false\n")
        (folder / "protected").touch()
        (folder / "hooks/pre-receive").write_text(_HOOK)
        (folder / "hooks/pre-receive").chmod(0o755)

    def git(self, *args):
        return git(self.folder, *args)

    def tip(self, branch="main"):
        return self.git("rev-parse", f"refs/heads/{branch}")

    def read(self, path, ref="main"):
        return self.git("show", f"{ref}:{path}")

    def edited(self, old, new="main"):
        return self.git("diff", "--name-only", old, new).splitlines()

    def protect(self, branch):
        (self.folder / "protected").write_text(f"refs/heads/{branch}\n")

    def merge(self, target, head, ref):
        """Point `ref` at a new merge of the two commits."""
        tree = self.git("merge-tree", "--write-tree", target, head)
        commit = self.git("commit-tree", tree, "-p", target, "-p", head, "-m", f"Merge into {ref}")
        self.git("update-ref", ref, commit)
        return commit

    def serve(self, call, path, query, user):
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": call.headers.get("git-protocol", ""),
            "REQUEST_METHOD": call.method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REMOTE_USER": user,
            "CONTENT_TYPE": call.headers.get("content-type", ""),
            "CONTENT_LENGTH": str(len(call.data)),
            "HTTP_CONTENT_ENCODING": call.headers.get("content-encoding", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=call.data, env=env, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.lower().split(": ", 1) for line in head.decode().splitlines())
        return Response(int(headers.pop("status", "200")[:3]), body, headers)
