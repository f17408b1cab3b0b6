"""Saying how many logged calls the suite sends again exactly, and how the others differ."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from gate.authoring.from_logs.rebuild import OLDER, UNFIT, Rebuilt
from gate.authoring.from_logs.shared_text import opening
from gate.logs.settings import read_settings
from gate.logs.types import Entry, first, mapping
from gate.messages import Request
from gate.providers.http import chat
from gate.text import count

_ENOUGH = 30


def usable(found: Sequence[Rebuilt]) -> list[Rebuilt]:
    """Calls from an older prompt are used only where the current one has made very few."""
    filled = [one for one in found if not one.is_empty]
    current = [one for one in filled if one.differs != OLDER]
    if len(current) >= min(_ENOUGH, len(filled) / 2):
        return current
    # What varied in the old prompt must still reach the model, or the cases lose their context.
    logged = {repr(opening(one.call)) for one in filled if one.call.messages[0]["role"] != "user"}
    return filled if len(logged) <= 2 + 2 * len({repr(one.vars) for one in filled}) else current


def prove(found: Sequence[Rebuilt], request: Request, overridden: Collection[str]) -> list[str]:
    """`request` is any of the suite's. Settings that the user chose are not compared."""
    own = _comparable(read_settings(Entry("", chat.settings(request)), []))
    reasons: Counter[str | None] = Counter()
    unlike: dict[int, str | None] = {}
    for one in found:
        settings = one.call.settings
        if id(settings) not in unlike:
            unlike[id(settings)] = _other_settings(_comparable(settings), own, overridden)
        lost = one.differs if one.differs in (OLDER, UNFIT) else None
        reason = lost or unlike[id(settings)] or min(one.call.altered, default=one.differs)
        reasons[reason] += one.call.copies
    total, exact = count(reasons.total(), "call"), reasons.pop(None, 0)
    others = "".join(f"; {number:,} {reason}" for reason, number in reasons.most_common(6))
    lines = [
        f"{exact:,} of {total} {'is' if total == '1 call' else 'are'} reproduced exactly{others}."
    ]
    lines[0] = "Warning: " * (exact < reasons.total()) + lines[0]
    uses_older = any(one.differs == OLDER for one in usable(found))
    if uses_older:
        lines.append(
            "Few calls used today's prompt, so older calls became cases, and send today's."
        )
    left_out = [reason for reason in (OLDER, UNFIT)[uses_older:] if reason in reasons]
    if left_out:
        lines.append(f"Calls that {' or '.join(left_out)} are left out.")
    if reasons.keys() - {OLDER, UNFIT}:
        lines.append("A case from a call that differs sends the suite's own text and settings.")
    return lines


def _other_settings(
    logged: dict[str, Any], own: dict[str, Any], chosen: Collection[str]
) -> str | None:
    names = (logged.keys() | own.keys() if "model" in logged else logged.keys()) - {*chosen}
    shown = [
        f"{name} {logged.get(name, 'unset')}" if name in ("model", "temperature") else name
        for name in sorted(names)
        if logged.get(name) != own.get(name)
    ]
    return f"had other settings ({', '.join(shown)})" if shown else None


def _comparable(settings: dict[str, Any]) -> dict[str, Any]:
    """Without what only depends on the API's form."""
    plain = {name: value for name, value in settings.items() if name not in ("provider", "api")}
    if "max_completion_tokens" in plain:
        plain["max_tokens"] = plain.pop("max_completion_tokens")
    if tools := plain.get("tools"):
        functions = [mapping(tool.get("function")) or tool for tool in tools]
        plain["tools"] = [
            (f.get("name"), f.get("description"), first(f, "parameters", "input_schema"))
            for f in functions
        ]
    if described := mapping(plain.get("response_format")).get("json_schema"):
        plain["response_format"] = mapping(described).get("schema")
    return plain
