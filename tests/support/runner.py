"""A stand-in for a GitHub Actions runner, and for the people who set its events off."""

import base64
import itertools
import json
import os
import re
import subprocess
from dataclasses import dataclass
from unittest import mock
from urllib.parse import unquote

import yaml

from tests.support.github_server import READ_ONLY, REPOSITORY, TOKEN
from tests.support.project import COMMAND, git, run_gate
from tests.support.runner_container import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
OWNER = 1001
"""The user who owns a hosted runner's workspace."""
_MOUNTS = {
    "workspace": "/github/workspace",
    "home": "/github/home",
    "workflow": "/github/workflow",
    "file_commands": "/github/file_commands",
    "runner_temp": "/github/runner_temp",
}


def read_commands(log):
    """Each (name, properties, message) that a runner would act on."""
    commands, resume = [], None
    for line in re.split(r"\r\n|\r|\n", log):
        found = re.match(r"\s*::([^ :]+) ?(.*?)::(.*)", line) or re.search(
            r"##\[([^ \]]+) ?(.*?)\](.*)", line
        )
        if found and resume:
            resume = None if found[1] == resume else resume
        elif found and found[1] == "stop-commands":
            resume = found[3]
        elif found:
            pairs = (pair.partition("=") for pair in found[2].split(",") if pair)
            commands.append((found[1], {k: unquote(v) for k, _, v in pairs}, unquote(found[3])))
    assert resume is None, "Commands were left stopped."
    return commands


@dataclass
class Step:
    """What one run of the action left behind."""

    code: int
    log: str
    outputs: dict
    summary: str
    workspace: object

    @property
    def result(self):
        return self.code, self.outputs["verdict"]

    @property
    def calls(self):
        return int(self.outputs["calls"])

    @property
    def report(self):
        return json.loads((self.workspace / self.outputs["report"]).read_text())

    def said(self, level):
        return "\n".join(text for name, _, text in read_commands(self.log) if name == level)


class Job:
    """A checked-out workspace and its variables. The action has not run yet."""

    def __init__(self, folder, env, token):
        self.folder, self.env, self.token = folder, env, token
        self.workspace = folder / "workspace"
        for name in _MOUNTS:
            (folder / name).mkdir(parents=True)

    def check_out(self, commit, *fetch_options, credential="file"):
        """As actions/checkout does: the credential in a `file` from v6, in the `config` before."""
        server = self.env["GITHUB_SERVER_URL"]
        address = f"{server}/{self.env['GITHUB_REPOSITORY']}"
        secret = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        header = f'[http "{server}/"]\nextraheader = AUTHORIZATION: basic {secret}\n'
        stored = self.folder / "runner_temp/git-credentials.config"
        stored.write_text(header)
        kept = {
            "config": header,
            "file": f'[includeIf "gitdir:{self.workspace}/.git"]\npath = {stored}\n'
            f'[includeIf "gitdir:/github/workspace/.git"]\n'
            f"path = /github/runner_temp/{stored.name}\n",
            None: "",
        }
        git(self.workspace, "init", "-q", "--template=")
        with (self.workspace / ".git/config").open("a") as config:
            config.write(f'[remote "origin"]\nurl = {address}\n[gc]\nauto = 0\n')
            config.write(kept[credential])
        once = () if credential else ("-c", f"include.path={stored}")
        options = fetch_options or ("--depth=1",)
        git(self.workspace, *once, "fetch", "-q", "--no-tags", *options, "origin", commit)
        git(self.workspace, *once, "checkout", "-q", "--detach", commit)

    def run(self, **inputs):
        """In this process. Inputs are spelled with underscores."""
        with mock.patch.dict(os.environ, self._variables(inputs)):
            outcome = run_gate(self.workspace, "action")
        return self._step(outcome.code, outcome.text)

    def run_process(self, **inputs):
        env = os.environ | self._variables(inputs)
        done = subprocess.run(
            [*COMMAND, "action"], cwd=self.workspace, env=env, capture_output=True, text=True
        )
        return self._step(done.returncode, done.stdout + done.stderr)

    def run_container(self, engine, image, **inputs):
        mounts = {str(self.folder / name): target for name, target in _MOUNTS.items()}
        env = self._variables(inputs) | {"HOME": str(self.folder / "home")}
        for host, target in mounts.items():
            env = {name: re.sub(f"^{re.escape(host)}", target, env[name]) for name in env}
        done = engine.run(image, mounts=mounts, env=env, workdir=_MOUNTS["workspace"])
        return self._step(done.returncode, done.stdout + done.stderr)

    def _variables(self, inputs):
        given = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()}
        given |= {"github-token": self.token}
        given |= {name.replace("_", "-"): str(value) for name, value in inputs.items()}
        assert given.keys() == ACTION["inputs"].keys()
        files = {n: self.folder / "file_commands" / n for n in ("OUTPUT", "STEP_SUMMARY")}
        for path in files.values():
            path.write_text("")
        return {
            "GITHUB_WORKSPACE": str(self.workspace),
            "GITHUB_EVENT_PATH": str(self.folder / "workflow/event.json"),
            "RUNNER_TEMP": str(self.folder / "runner_temp"),
            **{f"GITHUB_{name}": str(path) for name, path in files.items()},
            **{f"INPUT_{name.upper()}": value for name, value in given.items()},
            **self.env,
        }

    def _step(self, code, log):
        lines = (self.folder / "file_commands/OUTPUT").read_text().splitlines()
        outputs = dict(line.split("=", 1) for line in lines)
        assert outputs.keys() == ACTION["outputs"].keys(), log
        summary = (self.folder / "file_commands/STEP_SUMMARY").read_text()
        assert 0 < len(summary.encode()) <= 2**20 or outputs["report"].endswith(".jsonl"), log
        return Step(code, log, outputs, summary, self.workspace)


class Runner:
    """`project` is a developer's clone. Its pushes go straight to the server's folder."""

    def __init__(self, github, project, folder):
        self.github, self.project, self.origin = github, project, github.repository
        self._folder = folder
        self._runs = itertools.count(1)
        self.push("main")

    def push(self, branch="main"):
        """Commit the clone's edits, and make that the branch."""
        commit = self.project.commit()
        self.project.git("push", "-qf", self.origin.folder, f"HEAD:refs/heads/{branch}")
        return commit

    def switch(self, ref="main"):
        self.project.git("fetch", "-q", self.origin.folder, ref)
        self.project.git("checkout", "-q", "--detach", "FETCH_HEAD")

    def open_pull(self, prompt=None, **fields):
        pull = self.github.add_pull(f"change-{len(self.github.pulls)}", "", **fields)
        return self.update(pull, prompt)

    def update(self, pull, prompt=None):
        if prompt:
            self.project.prompt(prompt)
        pull.head, pull.kept_merge = self.project.commit(), None
        self.project.git("push", "-qf", self.origin.folder, f"HEAD:refs/pull/{pull.number}/head")
        return pull

    def retarget(self, pull, target):
        ref = f"refs/pull/{pull.number}/merge"
        pull.kept_merge = pull.kept_merge or self.origin.merge(pull.target, pull.head, ref)
        pull.target, pull.base = target, self.origin.tip(target)

    def merge(self, pull):
        target = f"refs/heads/{pull.target}"
        assert not self.origin.lacks_signatures(target, pull.head), "Merging is blocked."
        pull.merge_commit = self.origin.merge(target, pull.head, target)
        return pull.merge_commit

    def pull_request(self, pull, action="synchronize", label=None, **options):
        ref = f"refs/pull/{pull.number}/merge"
        payload = _pull_payload(pull, action, label)
        if pull.source != REPOSITORY or pull.author == "dependabot[bot]":
            options = {"token": READ_ONLY, "env": {"SIM_API_KEY": ""}} | options
        commit = pull.kept_merge or self.origin.merge(pull.target, pull.head, ref)
        return self.job("pull_request", payload, ref, commit, **options)

    def pull_request_target(self, pull, action="synchronize", label=None, **options):
        return self.job("pull_request_target", _pull_payload(pull, action, label), **options)

    def merge_group(self, pull, **options):
        base = self.origin.tip(pull.target)
        ref = f"refs/heads/gh-readonly-queue/{pull.target}/pr-{pull.number}-{base}"
        head = self.origin.merge(base, pull.head, ref)
        group = {"base_sha": base, "head_sha": head, "head_ref": ref}
        return self.job("merge_group", {"merge_group": group}, ref, **options)

    def pushed(self, branch="main", before=None, **options):
        payload = {"before": before or self.origin.git("rev-parse", f"{branch}^")}
        return self.job("push", payload, f"refs/heads/{branch}", **options)

    def job(
        self,
        event,
        payload=None,
        ref="refs/heads/main",
        commit=None,
        *,
        token=TOKEN,
        env=None,
        fetch=(),
        credential="file",
    ):
        run, commit = next(self._runs), commit or self.origin.git("rev-parse", ref)
        variables = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_REF": ref,
            "GITHUB_SHA": commit,
            "GITHUB_RUN_ID": str(run),
            "GITHUB_WORKFLOW": "Prompt Gate",
            "GITHUB_JOB": "prompt-gate",
            "GITHUB_ACTION": "__run",
        }
        job = Job(self._folder / str(run), self.github.env | variables | (env or {}), token)
        common = {"repository": {"default_branch": "main"}, "sender": {"login": "maintainer"}}
        content = {} if event == "schedule" else common | (payload or {})
        (job.folder / "workflow/event.json").write_text(json.dumps(content))
        job.check_out(commit, *fetch, credential=credential)
        return job


def _pull_payload(pull, action, label):
    """A `labeled` or `unlabeled` event also changes the pull request."""
    if action == "labeled":
        pull.labels.append(label)
    elif action == "unlabeled":
        pull.labels.remove(label)
    payload = {"action": action, "number": pull.number, "pull_request": pull.json()}
    return payload | ({"label": {"name": label}} if label else {})


def snapshot(folder):
    """Every file's content, mode and owner."""
    return {
        path: (path.is_file() and path.read_bytes(), path.lstat().st_mode, path.lstat().st_uid)
        for path in folder.rglob("*")
    }
