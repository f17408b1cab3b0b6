"""What triggered the workflow, and which job to run for it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from gate.errors import InputError

PULL_REQUEST_EVENTS = ("pull_request", "pull_request_target")
_BRANCH_EVENTS = ("push", "schedule", "workflow_dispatch")


@dataclass(frozen=True)
class PullRequest:
    number: int
    head: str
    base: str
    """The target branch's commit when the event was made, which may no longer be its newest."""
    base_branch: str
    labels: frozenset[str]
    from_fork: bool
    from_dependabot: bool
    is_closed: bool = False
    """A closed pull request can still be labelled and edited, and those events still start runs."""


@dataclass(frozen=True)
class Event:
    name: str
    action: str = ""
    sender: str = ""
    branch: str | None = None
    default_branch: str | None = None
    pull_request: PullRequest | None = None
    added_labels: frozenset[str] = frozenset()
    """In lower case, as all labels are."""
    removed_labels: frozenset[str] = frozenset()
    before: str | None = None
    """The commit that a push or a merge queue entry builds on."""
    deleted: bool = False
    queued_number: int | None = None
    """The pull request that a merge queue entry is for."""

    @property
    def on_default_branch(self) -> bool:
        if self.default_branch is None:  # A scheduled run's payload has no repository.
            return self.name == "schedule" or self.branch in ("main", "master")
        return self.branch == self.default_branch


class Job(Enum):
    CHECK = auto()
    WATCH = auto()
    """Check every case, changed or not, for drift."""
    REFRESH = auto()


@dataclass(frozen=True)
class Skip:
    reason: str


def choose_job(event: Event, mode: str) -> Job | Skip:
    is_proposed_change = event.name in (*PULL_REQUEST_EVENTS, "merge_group")
    if mode == "refresh" and is_proposed_change:
        raise InputError(
            f"`mode: refresh` cannot run on {event.name}. Use `auto`, or run it on push."
        )
    if event.pull_request and event.pull_request.is_closed:
        return Skip("The pull request is closed.")
    if is_proposed_change:
        return Job.CHECK
    if mode != "refresh" and event.name not in _BRANCH_EVENTS:
        raise InputError(
            f"Prompt Gate has nothing to check on {event.name}. Trigger it with pull_request, "
            "merge_group, push, schedule, workflow_dispatch or pull_request_target."
        )
    if event.deleted or event.branch is None:
        return Skip("The event is not for an existing branch.")
    if mode == "refresh":
        return Job.REFRESH
    if not event.on_default_branch:
        return Job.CHECK
    if mode == "auto" and event.name != "schedule":
        return Job.REFRESH
    return Job.CHECK if event.name == "push" else Job.WATCH


def read_event(env: Mapping[str, str]) -> Event:
    name, path = env.get("GITHUB_EVENT_NAME"), env.get("GITHUB_EVENT_PATH")
    if not name or not path:
        raise InputError(
            "`action` runs inside GitHub Actions, which sets GITHUB_EVENT_NAME and "
            "GITHUB_EVENT_PATH. Elsewhere, use `check` or `refresh`."
        )
    try:
        return _event(name, json.loads(Path(path).read_bytes()) or {}, env)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        problem = f"is not a readable {name} event ({type(error).__name__}: {error})."
        raise InputError(problem, file=path) from None


def _event(name: str, payload: Mapping[str, Any], env: Mapping[str, str]) -> Event:
    ref = env.get("GITHUB_REF") or payload.get("ref") or ""
    group = payload["merge_group"] if name == "merge_group" else {}
    before = group["base_sha"] if group else payload.get("before") or ""
    queued = re.search(r"/pr-(\d+)-\w+$", group.get("head_ref", ""))
    added, removed = _changed_labels(payload)
    pull = _pull_request(payload, env) if name in PULL_REQUEST_EVENTS else None
    return Event(
        name=name,
        action=payload.get("action") or "",
        sender=(payload.get("sender") or {}).get("login", ""),
        branch=ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None,
        default_branch=(payload.get("repository") or {}).get("default_branch"),
        pull_request=pull,
        added_labels=added,
        removed_labels=removed,
        before=_commit(before) if before.strip("0") and not pull else None,
        deleted=bool(payload.get("deleted")),
        queued_number=int(queued[1]) if queued else None,
    )


def _pull_request(payload: Mapping[str, Any], env: Mapping[str, str]) -> PullRequest:
    pull = payload["pull_request"]
    home = env.get("GITHUB_REPOSITORY", "").lower()
    source = pull["head"].get("repo", {"full_name": home}) or {}  # Null once a fork is deleted.
    return PullRequest(
        number=int(pull.get("number") or payload["number"]),
        head=_commit(pull["head"]["sha"]),
        base=_commit(pull["base"]["sha"]),
        base_branch=pull["base"]["ref"],
        labels=label_names(pull),
        from_fork=source.get("full_name", "").lower() != home,
        from_dependabot=(pull.get("user") or {}).get("login") == "dependabot[bot]",
        is_closed="closed" in (pull.get("state"), payload.get("action")),
    )


def _changed_labels(payload: Mapping[str, Any]) -> tuple[frozenset[str], frozenset[str]]:
    """Added and removed. When Gitea replaces the list, it reports a label that stays as both."""
    changes = payload.get("changes") or {}
    if payload.get("label") and payload.get("action") in ("labeled", "unlabeled"):
        key = "added_labels" if payload["action"] == "labeled" else "removed_labels"
        changes = {key: [payload["label"]]}
    added, removed = label_names(changes, "added_labels"), label_names(changes, "removed_labels")
    return added - removed, removed - added


def label_names(holder: Mapping[str, Any], key: str = "labels") -> frozenset[str]:
    return frozenset(label["name"].lower() for label in holder.get(key) or ())


def _commit(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{40,64}", text):
        raise ValueError(f"{text[:70]!r} is not a commit")
    return text
