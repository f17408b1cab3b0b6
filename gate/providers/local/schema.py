"""Reading a flat JSON Schema as a list of fields to ask a model for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from gate.errors import Rejected

MAX_FIELDS = 32
MAX_CHOICES = 64

_NOTES = {"$schema", "$id", "$comment", "title", "description", "default", "examples"}
_OBJECT_KEYWORDS = {"type", "properties", "required", "additionalProperties"}
_FIELD_KEYWORDS = {"type", "enum", "const", "maxLength", "minimum", "maximum"}
_OPEN_TYPES = ("string", "integer", "number")
_LISTED_RANGE = 11
"""An integer with at most this many values, such as a score out of 10, is a choice among them."""


@dataclass(frozen=True)
class Field:
    name: str
    question: str
    choices: tuple[Any, ...] = ()
    """Every value that it may take. Empty where the model writes the value."""
    type: str = "string"
    nullable: bool = False
    max_length: int | None = None


def read_fields(response_format: object) -> tuple[Field, ...]:
    """The fields in the schema's order, or none where the reply is free text."""
    match response_format:
        case None | {"type": "text"}:
            return ()
        case {"type": "json_schema", "json_schema": {"schema": {**schema}}}:
            pass
        case _:
            _refuse("`response_format` is not a `json_schema` with a schema in it")
    properties = schema.get("properties")
    if schema.get("type", "object") != "object" or not isinstance(properties, Mapping):
        _refuse("the schema is not an object with properties")
    _only(schema, _OBJECT_KEYWORDS, "the schema")
    if not 1 <= len(properties) <= MAX_FIELDS:
        _refuse(f"the schema has {len(properties)} fields, and 1 to {MAX_FIELDS} are supported")
    return tuple(_field(str(name), rule) for name, rule in properties.items())


def _field(name: str, rule: object) -> Field:
    if not isinstance(rule, Mapping):
        _refuse(f"`{name}` has no type")
    rule = _without_null_branch(rule)
    declared = rule.get("type", [])
    types = declared if isinstance(declared, list | tuple) else [declared]
    if "object" in types or "array" in types:
        _refuse(f"`{name}` is an {'object' if 'object' in types else 'array'}")
    _only(rule, _FIELD_KEYWORDS, f"`{name}`")

    nullable = "null" in types
    kinds = [kind for kind in types if kind != "null"]
    question = str(rule.get("description") or f"What is the {_words(name)}?")
    if "enum" in rule or "const" in rule:
        choices = rule.get("enum", [rule.get("const")])
        if not isinstance(choices, list | tuple) or not 1 <= len(choices) <= MAX_CHOICES:
            _refuse(f"`{name}` must list 1 to {MAX_CHOICES} values")
        if any(isinstance(choice, Mapping | list | tuple) for choice in choices):
            _refuse(f"`{name}` lists an object or an array")
        return Field(name, question, tuple(choices))

    null = (None,) if nullable else ()
    if kinds == ["boolean"]:
        question = str(rule.get("description") or f"{_words(name).capitalize()}?")
        return Field(name, question, (True, False, *null))
    if len(kinds) != 1 or kinds[0] not in _OPEN_TYPES:
        _refuse(f"`{name}` must have one type, with or without null")
    low, high, length = rule.get("minimum"), rule.get("maximum"), rule.get("maxLength")
    if kinds == ["integer"] and type(low) is type(high) is int and 0 <= high - low < _LISTED_RANGE:
        return Field(name, question, (*range(low, high + 1), *null))
    if length is not None and (type(length) is not int or length < 0):
        _refuse(f"the `maxLength` of `{name}` is not a whole number")
    return Field(name, question, type=kinds[0], nullable=nullable, max_length=length)


def _without_null_branch(rule: Mapping[str, Any]) -> Mapping[str, Any]:
    """Rewrites `anyOf: [X, {type: null}]`, as Pydantic spells an optional field, as one rule."""
    match rule.get("anyOf"):
        case [{"type": str()} as branch, {"type": "null"}] | [
            {"type": "null"},
            {"type": str()} as branch,
        ]:
            merged = {**rule, **branch, "type": [branch["type"], "null"]}
            del merged["anyOf"]
            if isinstance(merged.get("enum"), list):
                merged["enum"] = [*merged["enum"], None]
            return merged
    return rule


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[_-]+", " ", name).lower()


def _only(rule: Mapping[Any, Any], keywords: set[str], subject: str) -> None:
    if others := sorted(map(str, set(rule) - keywords - _NOTES)):
        _refuse(f"{subject} uses {', '.join(f'`{keyword}`' for keyword in others)}")


def _refuse(reason: str) -> NoReturn:
    raise Rejected(
        f"The local provider can't write this JSON reply: {reason}. It needs a flat object of "
        "enums, booleans, strings and numbers. Simplify the schema, or use a hosted provider."
    )
