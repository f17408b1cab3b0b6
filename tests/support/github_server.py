"""A stand-in for one private repository on GitHub: its REST API, GraphQL's viewer, and git."""

import base64
import itertools
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.github_server_git import BareRepository
from tests.support.server import LoopbackServer, Response

REPOSITORY = "example/prompts"
BOT = "github-actions[bot]"
TOKEN = "ghs_write0123456789"
READ_ONLY = "ghs_read0123456789"
APP = "ghs_app0123456789"
PERSONAL = "ghp_person0123456789"
LOGINS = {TOKEN: BOT, READ_ONLY: BOT, APP: "release-app[bot]", PERSONAL: "maintainer"}
BODY_LIMIT = 65_536
OLD_VERSION, NEW_VERSION = "2022-11-28", "2026-03-10"
_NOT_ON_GITEA = r"git/.*|issues/\d+/events|pulls/\d+/comments"


def refusal(status, message, **headers):
    return Response(
        status, {"message": message}, {k.replace("_", "-"): headers[k] for k in headers}
    )


@dataclass
class Pull:
    number: int
    branch: str
    head: str
    base: str
    """Stays as it was when the pull request was opened, as GitHub's can."""
    target: str = "main"
    source: str | None = REPOSITORY
    author: str = "author"
    labels: list = field(default_factory=list)
    body: str = ""
    merge_commit: str | None = None
    kept_merge: str | None = None
    """The trial merge that runs still get after a change of target, until the next push."""

    def json(self):
        return {
            "number": self.number,
            "state": "closed" if self.merge_commit else "open",
            "user": {"login": self.author},
            "labels": [{"name": name} for name in self.labels],
            "head": {
                "ref": self.branch,
                "sha": self.head,
                "repo": self.source and {"full_name": self.source},
            },
            "base": {"ref": self.target, "sha": self.base},
            "merged_at": self.merge_commit and f"2026-01-01T00:{self.number:02}:00Z",
        }


class GitHubServer(LoopbackServer):
    def __init__(self, folder):
        super().__init__()
        self.repository = BareRepository(folder)
        self.pulls = {}
        self.comments = []
        self.line_comments = []
        self.enterprise = False
        self.gitea = False
        """Differ as Gitea does. The tier `forge` checks the same things on the real one."""
        self.opens_pulls = True
        """The setting that lets GitHub Actions create pull requests."""
        self.intercept = lambda call: None
        """May return a Response, or change the repository, before a request is handled."""
        self._ids = itertools.count(1000)

    @property
    def env(self):
        return {
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": self.url + self._prefix,
            "GITHUB_GRAPHQL_URL": self.url + self._graphql,
            "GITHUB_REPOSITORY": REPOSITORY,
        }

    @property
    def comment(self):
        """The body of the only comment."""
        (only,) = self.comments
        return only["body"]

    def add_pull(self, branch, head, **fields):
        number, base = len(self.pulls) + 1, self.repository.tip(fields.get("target", "main"))
        self.pulls[number] = Pull(number, branch, head, base, **fields)
        return self.pulls[number]

    def add_comment(self, number, login, body):
        user = {"login": login}
        self.comments.append({"id": next(self._ids), "on": number, "user": user, "body": body})
        return self.comments[-1]

    def respond(self, call):
        if response := self.intercept(call):
            return response
        address = urlsplit(call.path)
        if found := re.fullmatch(rf"/{REPOSITORY}(?:\.git)?(/.*)", address.path):
            return self._git(call, found[1], address.query)
        token = call.headers.get("authorization", "").partition(" ")[2]
        if token not in LOGINS:
            return refusal(401, "Bad credentials")
        if address.path == self._graphql:
            return Response(body={"data": {"viewer": {"login": LOGINS[token]}}})
        # Stricter than GitHub, where a call with no version gets a default that will change.
        version = call.headers.get("x-github-api-version")
        if version not in ([OLD_VERSION] if self.enterprise else [OLD_VERSION, NEW_VERSION]):
            return refusal(400, f"The API version {version} is not supported.")
        if address.path == f"{self._prefix}/user" and (token == PERSONAL or self.gitea):
            return Response(body={"login": LOGINS[token]})
        if address.path == f"{self._prefix}/user" or (token == READ_ONLY and call.method != "GET"):
            return refusal(403, "Resource not accessible by integration")
        found = re.fullmatch(
            rf"{self._prefix}/(?:repos/{REPOSITORY}|repositories/1)/(.*)", address.path
        )
        if not found or (self.gitea and re.fullmatch(_NOT_ON_GITEA, found[1])):
            return refusal(404, "Not Found")
        if call.method == "GET":
            return self._read(found[1], dict(parse_qsl(address.query)))
        if found[1].startswith("git/"):
            return self._write_git(f"{call.method} {unquote(found[1])}", call.body, token)
        if len(call.body["body"].encode()) > BODY_LIMIT:
            return refusal(422, "Validation Failed")
        return self._write(f"{call.method} {found[1]}", call.body, LOGINS[token])

    @property
    def _prefix(self):
        return "/api/v1" if self.gitea else "/api/v3" if self.enterprise else ""

    @property
    def _graphql(self):
        return "/api/graphql" if self.enterprise else "/graphql"

    def _git(self, call, path, query):
        sent = call.headers.get_all("authorization") or []
        if len(sent) > 1:
            return Response(
                400, b'Duplicate header: "Authorization"', {"content-type": "text/plain"}
            )
        token = base64.b64decode("".join(sent).partition(" ")[2]).decode().partition(":")[2]
        if token not in LOGINS:
            return Response(401, b"", {"www-authenticate": 'Basic realm="GitHub"'})
        if token == READ_ONLY and "git-receive-pack" in call.path:
            denied = b"Write access to repository not granted."
            return Response(403, denied, {"content-type": "text/plain"})
        return self.repository.serve(call, path, query, "app-bypass" if token == APP else "user")

    def _read(self, path, query):
        if found := re.fullmatch(r"issues/(\d+)/comments", path):
            return self._page([c for c in self.comments if c["on"] == int(found[1])], path, query)
        if (found := re.fullmatch(r"pulls/(\d+)", path)) and int(found[1]) in self.pulls:
            pull = self.pulls[int(found[1])]
            merge = {"merge_commit_sha": pull.merge_commit} if self.gitea else {}
            return Response(body=pull.json() | merge)
        if found := re.fullmatch(r"pulls/(\d+)/comments", path):
            comments = [c for c in self.line_comments if c["on"] == int(found[1])]
            return self._page(comments, path, query)
        if found := re.fullmatch(r"pulls/(\d+)/files", path):
            pull = self.pulls[int(found[1])]
            diffs = self.repository.diffs(pull.target, pull.head)
            return self._page([{"filename": n, "patch": diffs[n]} for n in diffs], path, query)
        if found := re.fullmatch(r"issues/(\d+)/events", path):
            pull = self.pulls[int(found[1])]
            events = [{"event": "labeled", "commit_id": None} for _ in pull.labels]
            events += [{"event": "referenced", "commit_id": pull.head}]
            events += [{"event": "merged", "commit_id": c} for c in [pull.merge_commit] if c]
            return self._page(events, path, query)
        if path == "pulls":
            pulls = [
                pull.json()
                for pull in reversed(self.pulls.values())
                if query.get("state", "open") == pull.json()["state"]
                and (self.gitea or query.get("base") in (None, pull.target))
                and (self.gitea or query.get("head") in (None, f"example:{pull.branch}"))
            ]
            return self._page(pulls, path, query)
        return refusal(404, "Not Found")

    def _page(self, items, path, query):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        following = urlencode(query | {"page": page + 1})
        link = f'<{self.url}{self._prefix}/repositories/1/{path}?{following}>; rel="next"'
        headers = {"link": link} if page * size < len(items) else {}
        return Response(200, items[(page - 1) * size : page * size], headers)

    def _write(self, route, fields, login):
        if found := re.fullmatch(r"POST issues/(\d+)/comments", route):
            return Response(201, self.add_comment(int(found[1]), login, fields["body"]))
        if found := re.fullmatch(r"POST pulls/(\d+)/comments", route):
            return self._comment_on_lines(self.pulls[int(found[1])], fields, login)
        for comment in self.comments:
            if route == f"PATCH issues/comments/{comment['id']}":
                comment["body"] = fields["body"]
                return Response(body=comment)
        for pull in self.pulls.values():
            if route == f"PATCH pulls/{pull.number}":
                pull.body = fields["body"]
                return Response(body=pull.json())
        return self._open(fields, login) if route == "POST pulls" else refusal(404, "Not Found")

    def _comment_on_lines(self, pull, fields, login):
        diff = self.repository.diffs(pull.target, fields["commit_id"]).get(fields["path"], "")
        last, first = fields["line"], fields.get("start_line", fields["line"])
        hunks = re.findall(r"^@@ \S+ \+(\d+),?(\d*) @@", diff, re.MULTILINE)
        if fields.get("start_line") == last or not any(
            int(start) <= first <= last < int(start) + int(size or 1) for start, size in hunks
        ):
            return refusal(422, "Validation Failed")
        details = {"id": next(self._ids), "on": pull.number, "user": {"login": login}}
        self.line_comments.append(fields | details)
        return Response(201, self.line_comments[-1])

    def _write_git(self, route, fields, token):
        git = self.repository
        if route == "POST git/trees":
            return Response(201, {"sha": git.write_tree(fields.get("base_tree"), fields["tree"])})
        if route == "POST git/commits":
            signs = token != PERSONAL and not fields.keys() & {"author", "committer", "signature"}
            parts = fields["tree"], fields["parents"], fields["message"]
            commit = git.write_commit(*parts, verified=signs)
            return Response(201, {"sha": commit, "verification": {"verified": signs}})
        creates, commit = route == "POST git/refs", fields["sha"]
        ref = fields["ref"] if creates else route.removeprefix("PATCH git/")
        exists = bool(git.git("for-each-ref", ref))
        if creates == exists:
            return refusal(422, f"Reference {'already exists' if exists else 'does not exist'}")
        if exists and not fields.get("force") and git.git("rev-list", f"{commit}..{ref}"):
            return refusal(422, "Update is not a fast forward")
        if token != APP and (ref in git.listed("protected") or git.lacks_signatures(ref, commit)):
            return refusal(422, "Repository rule violations found")
        git.git("update-ref", ref, commit)
        return Response(201 if creates else 200, {"ref": ref, "object": {"sha": commit}})

    def _open(self, fields, login):
        branch = fields["head"]
        if self.gitea and login == BOT:
            return refusal(403, "user must be a collaborator")
        if not self.opens_pulls:
            return refusal(
                403, "GitHub Actions is not permitted to create or approve pull requests."
            )
        waiting = [
            (p.source, p.branch, p.target) for p in self.pulls.values() if not p.merge_commit
        ]
        if (REPOSITORY, branch, fields["base"]) in waiting:
            return refusal(422, "Validation Failed")
        details = {"target": fields["base"], "author": login, "body": fields["body"]}
        return Response(201, self.add_pull(branch, self.repository.tip(branch), **details).json())
