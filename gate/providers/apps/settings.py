"""Whether applications may run, and the environment that they get."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gate.errors import InputError, NoAccess
from gate.folder import Folder
from gate.providers.endpoints import is_address
from gate.providers.secrets import hide_keys

_GITHUB_TOKENS = re.compile(r"INPUT_GITHUB.TOKEN|GITHUB_TOKEN|GH_TOKEN")
_RUNNER_ONLY = re.compile(
    r"GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)|ACTIONS_(RUNTIME|ID_TOKEN_REQUEST)_\w+"
)


@dataclass(frozen=True)
class AppSettings:
    checkout: Folder | None = None
    """The user's checkout. While it is None, no application may run."""
    python: str | None = None
    commit: str | None = None
    """A commit that the checkout holds unchanged, so that it needs no temporary checkout."""
    url: str = field(default="", repr=False)
    """The deployed service that a check takes for head."""
    base_url: str = field(default="", repr=False)
    """The one that it takes for the base, and that the other commands measure."""
    refusal: str = (
        "This suite runs your code, and that was not allowed. Pass --run-apps, or give "
        "the action the input `run-apps: true`."
    )

    def require(self) -> Folder:
        if self.checkout is None:
            raise NoAccess(self.refusal)
        if os.name == "nt":
            raise NoAccess("Applications can be run on Linux and macOS only. On Windows, use WSL.")
        return self.checkout


def address(text: str | None, name: str) -> str:
    if text and not is_address(text):
        raise InputError(f"{name} should be an address such as https://example.com.")
    return text or ""


def app_environment(env: Mapping[str, str]) -> dict[str, str]:
    """Ours, without the runner's command files, and without the GitHub token under any name."""
    tokens = {value.strip() for name, value in env.items() if _GITHUB_TOKENS.fullmatch(name)}
    kept = {
        name: value
        for name, value in env.items()
        if not (_RUNNER_ONLY.fullmatch(name) or _GITHUB_TOKENS.fullmatch(name))
        and hide_keys(value, tokens) == value
    }
    if paths := kept.get("PYTHONPATH"):  # The application starts in another folder.
        entries = paths.split(os.pathsep)
        kept["PYTHONPATH"] = os.pathsep.join(str(Path(entry).absolute()) for entry in entries)
    return kept | {"PYTHONDONTWRITEBYTECODE": "1"}
