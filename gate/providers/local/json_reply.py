"""Writing JSON records one field at a time, since T5's vocabulary has no braces.

Each field is a question of its own about the conversation. It doesn't see the other answers,
which is what lets all the records of a call share one pass over the prompt.
"""

import json
import re
from dataclasses import dataclass, replace
from random import Random
from threading import Event
from typing import TYPE_CHECKING, Any

from gate.messages import Reply
from gate.providers.backend import Completion
from gate.providers.local.conversation import Conversation
from gate.providers.local.decoding import Decoding
from gate.providers.local.schema import Field

if TYPE_CHECKING:
    from gate.providers.local.t5 import T5

STRING_TOKENS = 16
NUMBER_TOKENS = 8

_NULLS = {"", "none", "null", "n/a", "unanswerable"}
_NUMBER = re.compile(r"-?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?")


@dataclass(frozen=True)
class _Column:
    """One field's value in each record, and the tokens that each took."""

    values: list[Any]
    lengths: list[int]
    input_tokens: int


def write_records(
    model: "T5",
    conversation: Conversation,
    fields: tuple[Field, ...],
    decoding: Decoding,
    count: int,
    rng: Random,
    cancelled: Event,
) -> Completion:
    def choose(field: Field) -> _Column:
        """Samples token by token, among only the tokens that lead to an allowed value."""
        spellings = tuple(map(_spelling, field.choices))
        tree = model.choices(conversation.choosing(field.question, spellings), spellings, cancelled)
        paths = []
        for _ in range(count):
            path: tuple[str, ...] = ()
            while path not in tree.leaves:
                path += (decoding.draw(tree.branches[path], rng),)
            paths.append(path)
        values = [field.choices[tree.leaves[path]] for path in paths]
        return _Column(values, [len(path) for path in paths], tree.input_tokens)

    def write(field: Field) -> _Column:
        question = field.question
        if field.type != "string":
            question += " Answer in digits."
        if field.nullable:
            question += ' If there is none, say "none".'
        cap = STRING_TOKENS if field.type == "string" else NUMBER_TOKENS
        batch = model.sample(
            conversation.asking(question), replace(decoding, max_tokens=cap), count, rng, cancelled
        )
        values = [read_value(field, draft.text) for draft in batch.drafts]
        return _Column(values, [draft.tokens for draft in batch.drafts], batch.input_tokens)

    columns = {field.name: choose(field) if field.choices else write(field) for field in fields}
    return _records(columns, count, decoding.max_tokens, model.label)


def _records(columns: dict[str, _Column], count: int, max_tokens: int, label: str) -> Completion:
    replies, output_tokens = [], 0
    for row in range(count):
        record, spent = {}, 0
        for name, column in columns.items():
            spent += column.lengths[row]
            if spent <= max_tokens:
                record[name] = column.values[row]
        text = json.dumps(record, ensure_ascii=False)
        if spent > max_tokens:
            replies.append(Reply(text.removesuffix("}"), "length", model=label))
        else:
            replies.append(Reply(text, model=label))
        output_tokens += min(spent, max_tokens)
    input_tokens = sum(column.input_tokens for column in columns.values())
    return Completion(tuple(replies), input_tokens=input_tokens, output_tokens=output_tokens)


def read_value(field: Field, text: str) -> str | int | float | None:
    """The value in what the model wrote. Words in place of a number stay words, and so fail
    the schema: making up a number would hide the model's mistake."""
    text = text.strip()
    if field.nullable and text.strip('."').lower() in _NULLS:
        return None
    if field.type == "string":
        return text[: field.max_length]
    found = _NUMBER.search(text)
    if not found:
        return text
    digits = found[0].replace(",", "")
    return float(digits) if "." in digits else int(digits)


def _spelling(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None else str(value)
