"""The few calls that we make to GitHub's REST API, or to Gitea's, which resembles it."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any
from urllib.parse import quote, urlsplit

import httpx2

from gate import __version__
from gate.errors import MeasureError
from gate.github.events import label_names

ATTEMPTS = 3
LONGEST_WAIT = 65.0
API_VERSION = "2026-03-10"
ENTERPRISE_API_VERSION = "2022-11-28"
"""A server refuses a version that is newer than itself. Our calls work the same in both."""
_PAGE = 100
_DEFAULT_LOGIN = "github-actions[bot]"


class GitHubError(MeasureError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Comment:
    id: int
    body: str


@dataclass(frozen=True)
class PullState:
    head: str
    labels: frozenset[str]


class GitHub:
    def __init__(
        self, env: Mapping[str, str], token: str, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._api = (env.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
        self._graphql = env.get("GITHUB_GRAPHQL_URL") or f"{self._api.removesuffix('/v3')}/graphql"
        self._repository = env.get("GITHUB_REPOSITORY", "")
        self._repo = f"{self._api}/repos/{self._repository}"
        self._sleep = sleep
        self.is_gitea = self._api.endswith("/api/v1")
        self._name = "Gitea" if self.is_gitea else "GitHub"
        enterprise = self._api.endswith("/api/v3")
        headers = {
            "X-GitHub-Api-Version": ENTERPRISE_API_VERSION if enterprise else API_VERSION,
            "Accept": "application/vnd.github+json",
            "User-Agent": f"prompt-gate/{__version__}",
        }
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx2.Client(headers=headers, timeout=30)

    def close(self) -> None:
        self._http.close()

    def own_comments(self, number: int, prefix: str) -> list[Comment]:
        """Comments that start with `prefix`. Anyone can type it, so only this token's count."""
        return self._own(f"issues/{number}/comments", prefix)

    def own_line_comments(self, number: int, prefix: str) -> list[Comment]:
        return self._own(f"pulls/{number}/comments", prefix)

    def _own(self, path: str, prefix: str) -> list[Comment]:
        return [
            Comment(comment["id"], comment["body"])
            for comment in self._pages(f"{self._repo}/{path}")
            if (comment.get("body") or "").startswith(prefix)
            and (comment.get("user") or {}).get("login") == self._login
        ]

    def write_comment(self, number: int, comment: int | None, body: str) -> None:
        if comment is not None:
            try:
                self._send("PATCH", f"{self._repo}/issues/comments/{comment}", json={"body": body})
                return
            except GitHubError as error:
                if error.status != 404:  # A 404 means that someone deleted the comment.
                    raise
        self._send("POST", f"{self._repo}/issues/{number}/comments", json={"body": body})

    def write_line_comment(
        self, number: int, commit: str, path: str, lines: range, body: str
    ) -> None:
        """`lines` are those of the new file, and must lie in one hunk of the diff."""
        place = {"commit_id": commit, "path": path, "line": lines[-1], "side": "RIGHT"}
        place |= {"start_line": lines[0], "start_side": "RIGHT"} if len(lines) > 1 else {}
        self._post(f"pulls/{number}/comments", body=body, **place)

    def file_diff(self, number: int, path: str) -> str:
        """Empty if the pull request leaves the file alone, or its diff is too large to show."""
        files = self._pages(f"{self._repo}/pulls/{number}/files")
        return next((f.get("patch") or "" for f in files if f.get("filename") == path), "")

    def pull(self, number: int) -> PullState:
        pull = _json(self._send("GET", f"{self._repo}/pulls/{number}"), dict)
        return PullState((pull.get("head") or {}).get("sha", ""), label_names(pull))

    def merged_pulls(self, base: str, label: str) -> list[int]:
        """The numbers of recently merged pull requests with this label, newest first."""
        order = "recentupdate" if self.is_gitea else "updated"
        pulls = islice(self._pulls(base, state="closed", sort=order, direction="desc"), _PAGE)
        merged = [p for p in pulls if p.get("merged_at") and label in label_names(p)]
        merged.sort(key=lambda pull: pull["merged_at"], reverse=True)
        return [pull["number"] for pull in merged]

    def merge_commit(self, number: int) -> str | None:
        """The commit that merging, squashing or rebasing the pull request left on its target."""
        if self.is_gitea:  # It has no events, and GitHub has dropped this field.
            pull = _json(self._send("GET", f"{self._repo}/pulls/{number}"), dict)
            return pull.get("merge_commit_sha") or None
        events = self._pages(f"{self._repo}/issues/{number}/events")
        return next((e.get("commit_id") for e in events if e.get("event") == "merged"), None)

    def commit(
        self, parents: Sequence[str], tree: str, changes: Mapping[str, bytes | None], message: str
    ) -> tuple[str, bool]:
        """Commit `tree` with these changes. Return the commit, and whether GitHub signed it.

        It signs for an app's token, the workflow's own included, if no author is named.
        """
        entries = [
            {"path": path, "mode": "100644", "type": "blob"}
            | ({"sha": None} if content is None else {"content": content.decode()})
            for path, content in changes.items()
        ]
        made = self._post("git/trees", base_tree=tree, tree=entries)
        made = self._post("git/commits", message=message, tree=made["sha"], parents=parents)
        return made["sha"], bool((made.get("verification") or {}).get("verified"))

    def create_branch(self, branch: str, commit: str) -> None:
        self._post("git/refs", ref=f"refs/heads/{branch}", sha=commit)

    def advance_branch(self, branch: str, commit: str) -> None:
        url = f"{self._repo}/git/refs/heads/{quote(branch)}"
        self._send("PATCH", url, json={"sha": commit, "force": False})

    def propose(self, branch: str, base: str, title: str, body: str) -> int:
        """Open a pull request from the branch, or update the one that is open."""
        head = f"{self._repository.partition('/')[0]}:{branch}"
        for pull in self._pulls(base, head=head, state="open"):
            source = (pull["head"].get("repo") or {}).get("full_name", "")
            if pull["head"]["ref"] == branch and source.lower() == self._repository.lower():
                self._send("PATCH", f"{self._repo}/pulls/{pull['number']}", json={"body": body})
                return int(pull["number"])
        return int(self._post("pulls", title=title, head=branch, base=base, body=body)["number"])

    @property
    def how_to_allow_proposals(self) -> str:
        if self.is_gitea:
            return (
                "Gitea does not let a job's token open one. Open it yourself, or set "
                "`github-token` to a user's token."
            )
        return (
            "Grant `pull-requests: write`, and allow GitHub Actions to create pull requests in "
            "the repository's settings."
        )

    def _pulls(self, base: str, **query: str) -> Iterator[dict[str, Any]]:
        """A server ignores the filters that it does not know, so none of them can be trusted."""
        query["base_branch" if self.is_gitea else "base"] = base
        return (p for p in self._pages(f"{self._repo}/pulls", **query) if p["base"]["ref"] == base)

    def _post(self, path: str, /, **fields: Any) -> Any:
        return _json(self._send("POST", f"{self._repo}/{path}", json=fields), dict)

    @cached_property
    def _login(self) -> str:
        """The token's login. REST gives it for a person's token, and only GraphQL for an app's."""
        try:
            return str(_json(self._send("GET", f"{self._api}/user"), dict).get("login"))
        except GitHubError as error:
            if self.is_gitea or error.status not in (401, 403, 404):
                raise  # Guessing the wrong login would post a second comment.
        try:
            reply = self._send("POST", self._graphql, json={"query": "{ viewer { login } }"})
            return f"{_json(reply, dict)['data']['viewer']['login'].removesuffix('[bot]')}[bot]"
        except (GitHubError, KeyError, TypeError):
            return _DEFAULT_LOGIN

    def _pages(self, url: str, **query: str) -> Iterator[dict[str, Any]]:
        query["limit" if self.is_gitea else "per_page"] = str(_PAGE)
        response = self._send("GET", url, params=query)
        yield from _json(response, list)
        while following := response.links.get("next", {}).get("url"):
            # The link may name the server by another address, and the token must not go there.
            response = self._send("GET", f"{url}?{urlsplit(following).query}")
            yield from _json(response, list)

    def _send(self, method: str, url: str, **options: Any) -> httpx2.Response:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                response = self._http.request(method, url, **options)
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                failure, wait = (
                    GitHubError(f"{self._name} is unreachable ({type(error).__name__})."),
                    None,
                )
            else:
                if response.is_success:
                    return response
                failure, wait = _failure(self._name, response), _rate_limit_wait(response)
            # Do not retry a failed POST: it may have worked, and a retry would duplicate it.
            if wait is None and method != "POST" and (failure.status or 500) >= 500:
                wait = attempt
            if wait is None or wait > LONGEST_WAIT or attempt == ATTEMPTS:
                break
            self._sleep(wait)
        raise failure


def _json(response: httpx2.Response, kind: type) -> Any:
    try:
        value = response.json()
    except ValueError:
        value = None
    if not isinstance(value, kind):
        raise GitHubError("GitHub's answer could not be read. Check GITHUB_API_URL.")
    return value


def _failure(server: str, response: httpx2.Response) -> GitHubError:
    try:
        message = str(response.json()["message"])[:200].rstrip(".")
    except (ValueError, KeyError, TypeError):
        message = response.reason_phrase
    return GitHubError(
        f"{server} answered {response.status_code}: {message}.", response.status_code
    )


def _rate_limit_wait(response: httpx2.Response) -> float | None:
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 1)
    return 60.0 if response.status_code == 429 or "rate limit" in response.text else None
