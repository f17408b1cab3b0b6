"""The `app` block and the workflow that `init --command` and `init --function` write."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from gate.authoring.yaml_text import flow
from gate.errors import InputError
from gate.file_tree import Tree
from gate.suites.changes.app_code import named_in
from gate.suites.requests.app import watched_paths

CHECK_WORKFLOW = "check the steps that install your application."
CHANGE_WORKFLOW = (
    "install your application, change the action to OWNER/prompt-gate/apps, "
    "and give it `run-apps: true`."
)
_INSTALLERS = {
    "package-lock.json": "npm ci",
    "package.json": "npm install",
    "requirements.txt": "pip install -r requirements.txt",
    "pyproject.toml": "pip install -e .",
}
_RUNTIMES = {
    "npm": "actions/setup-node@v6\n        with: {node-version: 24}",
    "pip": 'actions/setup-python@v6\n        with: {python-version: "3.12"}',
}
_STARTS_A_SERVER = re.compile(r"\b(start|dev|(run)?server?|uvicorn|gunicorn|flask|fastapi)\b")
_FOR_A_SERVER = (
    "  # If that starts a web server, rename `command` to `serve`, and say how to call it:\n"
    '  # http: {path: /api/chat, body: {message: "{{ input }}"}, reply: data.text}'
)
_CHECKOUT = "      - uses: actions/checkout@v7\n"


@dataclass(frozen=True)
class NewApp:
    """The suite goes in the current folder, so that a command runs there just as it was typed."""

    folder: str
    """From the repository's root. The other paths are from this folder."""
    name: str
    command: tuple[str, ...]
    function: str | None
    watch: tuple[str, ...]
    install: str | None

    def block(self, cases: str) -> list[str]:
        start = (
            f"function: {flow(self.function)}"
            if self.function
            else f"command: {flow(list(self.command))}"
        )
        cases = posixpath.relpath(cases.partition("::")[0], self.folder)
        watch = [*self.watch, f"!{cases}"] if {"**", cases} & {*self.watch} else list(self.watch)
        setup = f"setup: {flow(self.install.split())}" if self.install else "# setup: [make]"
        return [
            "app:",
            f"  {start}",
            *([_FOR_A_SERVER] if _STARTS_A_SERVER.search(" ".join(self.command)) else []),
            f"  watch: {flow(watch)}  # Everything that the replies depend on, and no more.",
            f"  {setup}  # Prepares the base commit's checkout, when a loss must be confirmed.",
        ]

    def workflow(self, text: str, action: str) -> str:
        """Turn the ordinary workflow into one that installs the application and runs it."""
        steps = "      # Install your application's runtime and dependencies here.\n"
        if self.install:
            steps = f"      - uses: {_RUNTIMES[self.install.split()[0]]}\n"
            steps += f"      - run: {self.install}\n"
            steps += (
                f"        working-directory: {flow(self.folder)}\n" if self.folder != "." else ""
            )
        no_token = (
            "        with:\n          persist-credentials: false # the application needs none\n"
        )
        uses = f"uses: {composite_action(action)}\n        with:\n          run-apps: true\n"
        return text.replace(_CHECKOUT, _CHECKOUT + no_token + steps).replace(
            f"uses: {action}\n", uses
        )


def composite_action(action: str) -> str:
    if action.startswith("docker://"):
        raise InputError("An application needs the runner itself. Give --action OWNER/REPO@REF.")
    repository, at, ref = action.partition("@")
    return f"{repository.rstrip('/').removesuffix('/apps')}/apps{at}{ref}"


def new_app(
    tree: Tree, folder: str, command: str | None, function: str | None, watch: Sequence[str]
) -> NewApp:
    """`function` is from the repository's root."""
    try:
        words = tuple(shlex.split(command or ""))
    except ValueError as error:
        raise InputError(f"--command cannot be read: {error}.") from None
    if {"|", "&&", ";", "<", ">"} & set(words) or (words and "=" in words[0]):
        raise InputError("--command is run with no shell. Put it in a script, and name that.")
    reference = posixpath.relpath(function, folder) if function else None
    found = [name for name in _INSTALLERS if posixpath.normpath(f"{folder}/{name}") in tree.paths()]
    if function or any("python" in word or word.endswith(".py") for word in words):
        found = [name for name in found if _INSTALLERS[name].startswith("pip")]
    top = re.match(r"(\.\./)*([^/]+/)?", reference or "")
    guess = [f"{top[0]}**", *found] if top and top[0] else ["**"]
    if guess != ["**"]:
        code = watched_paths(tree, [posixpath.normpath(f"{folder}/{guess[0]}")])
        others = sorted(set(watched_paths(tree, ["**"])) - set(code))
        data = named_in(tree, code, others, exactly=True)
        guess += [p for path in data[:10] if (p := posixpath.relpath(path, folder)) not in found]
    script = next((word for word in [reference or "", *reversed(words)] if "." in word), "app")
    return NewApp(
        folder=folder,
        name=posixpath.basename(script).partition(".")[0] or "app",
        command=words,
        function=reference,
        watch=tuple(watch or guess),
        install=_INSTALLERS[found[0]] if found else None,
    )
