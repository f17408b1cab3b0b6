"""Turn the flags that several commands share into the values that flows take."""

import os
from argparse import Namespace
from pathlib import Path

from gate.errors import InputError
from gate.flows.selection import Selection
from gate.flows.workspace import open_workspace
from gate.providers.apps.settings import AppSettings, address
from gate.providers.calls.pool import Limits
from gate.suites.format.field_types import provider_name
from gate.suites.types import CaseClass

NOT_MEASURED = "Not everything was measured; this passes only because on-outage is warn."


def selection(args: Namespace) -> Selection:
    return Selection(tuple(args.suite), tuple(map(CaseClass, getattr(args, "classes", ()))))


def limits(args: Namespace) -> Limits:
    checkout = open_workspace(Path.cwd()).tree if args.run_apps else None
    url, base_url = address(args.url, "--url"), address(args.base_url, "--base-url")
    if args.command not in ("check", "merge"):
        base_url = base_url or url if getattr(args, "push", False) else url or base_url
    elif base_url and not url:
        raise InputError("--base-url is only the control. Give --url too, with head's address.")
    apps = AppSettings(checkout, args.python, url=url, base_url=base_url)
    return Limits(args.concurrency, args.max_calls, args.timeout, apps)


def require_writable(*paths: Path | None) -> None:
    """Refuse a path that cannot be written, before any model call is paid for."""
    for path in filter(None, paths):
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        usable = os.access(path, os.W_OK) or (folder.is_dir() and os.access(folder, os.W_OK))
        if path.is_dir() or not usable:
            raise InputError(
                "cannot be written. Choose a file in a writable folder.", file=str(path)
            )


def provider(name: str) -> str:
    try:
        return provider_name(name)
    except ValueError as error:
        raise InputError(f"--provider {error}") from None
