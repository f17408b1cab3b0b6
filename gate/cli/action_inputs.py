"""The action's inputs. The runner does not validate them, and may pass empty values."""

import argparse
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.cli.arguments import CONCURRENCY, FAIL_ON, MAX_CALLS, ON_OUTAGE, TIMEOUT
from gate.errors import InputError
from gate.flows.selection import Selection
from gate.flows.shards import Shard
from gate.messages import digest
from gate.providers.apps.settings import AppSettings, address
from gate.providers.calls.pool import Limits
from gate.suites.format.errors import suggest
from gate.suites.types import CaseClass

MODES = ("auto", "check", "refresh")


@dataclass(frozen=True)
class Inputs:
    token: str = field(repr=False)
    mode: str
    fail_on: str
    on_outage: str
    selection: Selection
    limits: Limits
    everything: bool
    remeasure: bool
    blame: bool
    run_apps: bool
    shard: Shard | None
    merge: Path | None
    identity: str
    """Identifies this configuration's comment among the others on the pull request."""


def read_inputs(env: Mapping[str, str]) -> Inputs:
    def text(name: str) -> str:
        key = f"INPUT_{name.upper()}"
        return (env.get(key) or env.get(key.replace("-", "_")) or "").strip()

    def choice(name: str, choices: Sequence[str], value: str | None = None) -> str:
        chosen = (value or text(name) or choices[0]).lower()
        if chosen not in choices:
            raise InputError(f'The input `{name}` cannot be "{chosen}". {suggest(chosen, choices)}')
        return chosen

    def number(name: str, parse: Callable[[str], float], default: float | None) -> Any:
        try:
            return parse(text(name)) if text(name) else default
        except argparse.ArgumentTypeError as error:
            raise InputError(f"The input `{name}` {error}.") from None

    def listed(name: str) -> list[str]:
        return sorted(set(re.findall(r"[^\s,]+", text(name))))

    token = text("github-token")
    if not (token.isascii() and token.isprintable()):
        raise InputError("The input `github-token` holds a character that no token has.")
    if text("shard") and text("merge"):
        raise InputError("Give the input `shard` or `merge`, not both: they are separate jobs.")
    kinds = [kind.value for kind in CaseClass]
    classes = tuple(CaseClass(choice("classes", kinds, name)) for name in listed("classes"))
    step = [env.get(f"GITHUB_{name}") for name in ("WORKFLOW", "JOB", "ACTION")]
    return Inputs(
        token=token,
        mode=choice("mode", MODES),
        fail_on=choice("fail-on", FAIL_ON),
        on_outage=choice("on-outage", ON_OUTAGE),
        selection=Selection(tuple(listed("suites")), classes),
        limits=Limits(
            number("concurrency", CONCURRENCY, Limits.concurrency),
            number("max-calls", MAX_CALLS, None),
            number("timeout", TIMEOUT, Limits.timeout),
            AppSettings(
                url=address(text("url"), "The input `url`"),
                base_url=address(text("base-url"), "The input `base-url`"),
            ),
        ),
        everything=choice("all", ("false", "true")) == "true",
        blame=choice("blame", ("true", "false")) == "true",
        remeasure=choice("remeasure", ("false", "true")) == "true",
        run_apps=choice("run-apps", ("false", "true")) == "true",
        shard=Shard.parse(text("shard")) if text("shard") else None,
        merge=Path(text("merge")) if text("merge") else None,
        identity=digest(text("comment-key") or (step, listed("suites"), classes))[:12],
    )
