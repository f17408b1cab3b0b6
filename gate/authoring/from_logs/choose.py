"""Choosing which calls become cases, and writing them as a case file holds them."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from gate.authoring.from_logs.rebuild import Rebuilt
from gate.authoring.from_logs.redact import StandIns, describe, has_details
from gate.authoring.from_logs.shared_text import INSTRUCTING, shared
from gate.file_tree import MAX_FILE_BYTES
from gate.messages import digest
from gate.suites.case_builder import default_id
from gate.suites.limits import MAX_VALUES
from gate.suites.types import Case
from gate.text import count, list_ids, shorten

Record = dict[str, Any]

_SMALLEST_SLICE, _MOST_TAGS = 5, 20
_NO_SLICE = re.compile(
    r"(?i)^(seq|graph|langsmith|map):|user|customer.?id|session|credential|@|\d{4}|[0-9a-f]{8}"
    r"|\d+\.\d+\.\d+\.\d+|://|^.{41}"
)
"""A framework's own tags, and those that could say who someone is."""


@dataclass
class Chosen:
    cases: list[Record] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    conversations: int = 0

    @property
    def lines(self) -> bytes:
        return "".join(f"{_line(case)}\n" for case in self.cases).encode()


def choose(
    found: Sequence[Rebuilt], limit: int, prompt: str, existing: Sequence[Case], *, redact: bool
) -> Chosen:
    """One call of each conversation that the suite does not have."""
    known = {name for case in existing for name in (case.id, case.input_hash)}
    talks = conversations(found)
    chosen, replaced, tags = Chosen(conversations=len(talks)), Counter[str](), []
    size = values = had = 0
    for calls in talks:
        if len(chosen.cases) == limit:
            break
        stand_ins = StandIns(prompt.__contains__)
        record = _record(calls[0], stand_ins if redact else None)
        related = [*calls, *_earlier(calls[0])] if existing else []
        others = (_record(one, s) for one in related for s in (StandIns(prompt.__contains__), None))
        if any(name in known for one in (record, *others) for name in _names(one)):
            had += 1
            continue
        line = _line(record)
        size, values = size + len(line.encode()), values + 3 * line.count('": ') + 20
        if chosen.cases and (size > 0.9 * MAX_FILE_BYTES or values > MAX_VALUES):
            chosen.notes.append("No more cases fit in one file. `prompt-gate import` adds others.")
            break
        known.update(_names(record))
        chosen.cases.append(record)
        tags.append(calls[0].call.tags)
        replaced += stand_ins.replaced
    slices = _slices(tags, {tag for case in existing for tag in case.tags})
    for record, own in zip(chosen.cases, tags, strict=True):
        record |= {"tags": kept} if (kept := [tag for tag in slices if tag in own]) else {}
    chosen.notes += _notes(chosen, had, replaced, redact=redact)
    chosen.notes += [f"Tags from the log: {list_ids(slices, 12)}."] * bool(slices)
    chosen.notes += _in_every_case(chosen.cases)
    return chosen


def _notes(chosen: Chosen, had: int, replaced: Counter[str], *, redact: bool) -> Iterator[str]:
    taken, whole = len(chosen.cases), count(chosen.conversations, "different conversation")
    repeats = f" {had:,} would repeat a case." if had else ""
    sample = " They are an even sample, and --limit sets their number." * (
        taken + had < chosen.conversations
    )
    yield f"Took {count(taken, 'case')} from {whole}.{repeats}{sample}"
    if taken and not redact:
        yield "Nothing was replaced (--no-redact), so the cases may hold personal details and keys."
    elif taken:
        done = "Found no email address, phone, card or bank number, or key."
        done = f"Replaced {describe(replaced)} with stand-ins." if replaced else done
        yield f"{done} Names and street addresses are not found, so read the cases."


def conversations(found: Sequence[Rebuilt]) -> list[list[Rebuilt]]:
    """Each has its calls in the order of their keys, and they come in an order as arbitrary.

    Where the log names no conversation, a call belongs to one that goes on from its turns.
    """
    groups: dict[object, list[Rebuilt]] = {}
    starts: dict[int, object] = {}
    for one in sorted(found, key=lambda one: -len(one.call.messages)):
        chain = [0]
        for message in one.call.messages:
            if message["role"] not in INSTRUCTING:
                chain.append(hash((chain[-1], message["content"] or "")))
        name = one.call.conversation or starts.pop(chain[-1], None)
        if name is None:
            name = one.call.key
            starts |= {start: name for start in chain[1:-1] if start not in starts}
        groups.setdefault(name, []).append(one)
    ordered = [sorted(calls, key=lambda one: one.call.key) for calls in groups.values()]
    # By the other end of the key, or long conversations would come first.
    return sorted(ordered, key=lambda calls: calls[0].call.key[::-1])


def _earlier(one: Rebuilt) -> Iterator[Rebuilt]:
    """The calls that led up to it. Any conversation may start with a short greeting."""
    for at, turn in enumerate(one.history):
        if turn["role"] == "user" and (at or len(turn["content"]) > 20):
            yield Rebuilt(one.call, turn["content"], one.vars, one.history[:at])


def _in_every_case(cases: Sequence[Record]) -> Iterator[str]:
    """Text that code puts around a value, or passes as one, is frozen into the cases."""
    places: dict[str, list[str]] = {}
    for case in cases:
        turns = [turn["text"] for turn in case.get("history", ()) if turn["role"] in INSTRUCTING]
        own = {"input": case.get("input"), "history": "\n".join(turns)}
        for place, text in (
            own | {f"vars.{k}": v for k, v in case.get("vars", {}).items()}
        ).items():
            if text and isinstance(text, str):
                places.setdefault(place, []).append(text)
    for place, texts in places.items():
        if len(texts) >= max(5, 0.9 * len(cases)):
            text = max(shared(texts[:50]).literals, key=len)
            if len(text.strip()) >= 30:
                yield (
                    f'Warning: the cases all have "{shorten(text, 60)}" in `{place}`. If your code '
                    "adds that, edits to it are not gated. Move it into the prompt's template."
                )


def _record(one: Rebuilt, stand_ins: StandIns | None) -> Record:
    """With the id that the suite would give it, so that a later edit keeps the id."""
    turns = [{"text" if k == "content" else k: v for k, v in turn.items()} for turn in one.history]
    record: Record = {"input": one.input, "vars": one.vars, "history": turns}
    record = stand_ins.within(record) if stand_ins else record
    shown = record["input"] or next((t["text"] for t in record["history"] if t["text"]), "")
    name = default_id(str(shown), _content(record))
    return {"id": name} | {key: value for key, value in record.items() if value}


def _content(record: Record) -> str:
    turns = [
        {"content" if k == "text" else k: v for k, v in turn.items()}
        for turn in record.get("history", ())
    ]
    return digest(record.get("input", ""), record.get("vars", {}), turns)


def _names(record: Record) -> tuple[str, str]:
    return record["id"], _content(record)


def _slices(tags: list[tuple[str, ...]], in_use: Collection[str]) -> list[str]:
    """Tags that enough cases have, and enough others do not."""
    counts = Counter(tag for own in tags for tag in dict.fromkeys(own) if tag.strip())
    useful = [
        tag
        for tag, number in counts.most_common()
        if _SMALLEST_SLICE <= number <= 0.9 * len(tags)
        and not _NO_SLICE.search(tag)
        and not has_details(tag)
    ]
    return sorted({*useful[:_MOST_TAGS], *(tag for tag in counts if tag in in_use)})


def _line(record: Record) -> str:
    return json.dumps(record, ensure_ascii=False)
