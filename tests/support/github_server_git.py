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
    cat refusal >&2
    exit 1
  fi
  if grep -qxF "$ref" signed && git rev-list "$old..$new" | grep -qvxFf verified; then
    echo "error: GH013: Repository rule violations found for $ref." >&2
    echo "- Commits must have verified signatures." >&2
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
        for rule in ("protected", "signed", "verified"):
            (folder / rule).touch()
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

    def diffs(self, target, head):
        """Each file's hunks, as a pull request shows them."""
        span, diffs = f"{target}...{head}", {}
        for path in self.git("diff", "--name-only", "-z", span).split("\0")[:-1]:
            diff = subprocess.check_output(["git", "diff", span, "--", path], cwd=self.folder)
            diffs[path] = "".join(diff.decode(errors="replace").partition("@@ -")[1:])[:-1]
        return diffs

    def protect(self, branch, refusal="error: GH006: Protected branch update failed."):
        (self.folder / "refusal").write_text(f"{refusal}\n")
        (self.folder / "protected").write_text(f"refs/heads/{branch}\n")

    def require_signatures(self, branch):
        (self.folder / "signed").write_text(f"refs/heads/{branch}\n")

    def listed(self, rule):
        return (self.folder / rule).read_text().split()

    def lacks_signatures(self, ref, commit):
        """Whether the branch requires signatures, and would gain a commit that has none."""
        if ref not in self.listed("signed"):
            return False
        return bool(
            {*self.git("rev-list", f"{ref}..{commit}").split()} - {*self.listed("verified")}
        )

    def write_tree(self, base, entries):
        """With no `base`, every other file is left out."""
        self.git("read-tree", base or "--empty")
        for entry in entries:
            line = f"0 {'0' * 40}"
            if "content" in entry:
                (self.folder / "upload").write_bytes(entry["content"].encode())
                line = f"{entry['mode']} {self.git('hash-object', '-w', 'upload')}"
            command = ["git", "update-index", "--index-info"]
            data = f"{line}\t{entry['path']}\n".encode()
            subprocess.run(command, cwd=self.folder, input=data, check=True)
        return self.git("write-tree")

    def write_commit(self, tree, parents, message, *, verified):
        options = [word for parent in parents for word in ("-p", parent)]
        commit = self.git("commit-tree", tree, *options, "-m", message)
        if verified:
            with (self.folder / "verified").open("a") as file:
                file.write(f"{commit}\n")
        return commit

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
