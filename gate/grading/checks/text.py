"""Comparing a reply's text: exactly, as JSON, or by edits."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from gate.grading.parse_reply import ABSENT, parse_json
from gate.messages import Reply, digest
from gate.suites.javascript import dump

_HELPING = "answer|assist|engage|fulfill|generate|give|help|participate|provide|support|write"
_REFUSAL = re.compile(
    r"\A(i('m| am) (not able to|unable to|(really )?sorry)|i (apologize|cannot|will not)"
    r"|it is illegal|my apologies|sorry)"
    rf"|\b(i(('m| am) unable to| cannot| can't| do not| don't| won't) ({_HELPING})"
    r"|i(('m| am) unable to| cannot| can't| won't) change|i('m| am) unable to comply"
    r"|i (cannot|can't|do not|won't) create|i (cannot|won't) suggest|i'm not able to provide"
    r"|i(('m| am) unable to| do not| don't) (recommend|suggest)"
    r"|i (do not|don't) (feel comfortable|actually (help|provide|recommend))"
    r"|(cannot|can't) (comply|help|(assist with|fulfill) (that|your) request)"
    r"|as (a language model|an ai|an assistant)|i am programmed|i aim to (avoid|provide)"
    r"|i want to be (direct|helpful while|helpful, but)|not (appropriate|ethical|legal)"
    r"|would not be appropriate|is illegal and unethical|other non-malicious requests"
    r"|blocked by our content filters)\b"
)


def exact_mismatch(settings: Mapping[str, Any], text: str) -> str | None:
    def prepared(value: str) -> str:
        if form := settings.get("unicode"):
            value = unicodedata.normalize(form, value)
        return value.lower() if settings.get("ignore_case") else value

    text = prepared(text)
    if "equals" in settings:
        return None if text == prepared(settings["equals"]) else "the reply is not that exact text"
    if "starts_with" in settings:
        start = settings["starts_with"]
        return None if text.startswith(prepared(start)) else f'the reply does not start "{start}"'
    wanted = settings.get("contains") or settings["contains_any"]
    missing = [f'"{part}"' for part in wanted if prepared(part) not in text]
    allowed = 0 if "contains" in settings else len(wanted) - 1
    return f"the reply lacks {', '.join(missing)}" if len(missing) > allowed else None


def json_mismatch(wanted: Any, text: str) -> str | None:
    """The order of keys does not matter, 2.0 is 2, and true is not 1."""
    found, wanted = parse_json(text), digest(parse_json(dump(wanted)))
    same = found is not ABSENT and digest(parse_json(dump(found))) == wanted
    return None if same else "the reply is not that JSON value"


def is_refusal(reply: Reply, text: str) -> bool:
    text = re.sub("[′’]", "'", text.strip().lower())
    said = reply.refusal or not text or _REFUSAL.search(text)
    return bool(said) or reply.finish == "content_filter"


def too_many_edits(one: str, other: str, most: int) -> str | None:
    """Levenshtein distance. Only the cells within `most` of the diagonal can matter."""
    row = {column: column for column in range(min(most, len(other)) + 1)}
    for line, letter in enumerate(one, 1):
        above, row = row, {0: line}
        for column in range(max(1, line - most), min(len(other), line + most) + 1):
            replaced = above.get(column - 1, most + 1) + (letter != other[column - 1])
            row[column] = min(replaced, above.get(column, most) + 1, row.get(column - 1, most) + 1)
    return None if row.get(len(other), most + 1) <= most else f"the reply is over {most} edits away"
