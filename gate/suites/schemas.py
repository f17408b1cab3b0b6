"""JSON Schema work. It runs through `gate.bounded`, since a schema's patterns can be slow."""

import json
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import SchemaError, best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012


def flaw(schema_text: str) -> str | None:
    """What is wrong with the schema itself."""
    schema = json.loads(schema_text)
    if not isinstance(schema.get("$schema", ""), str):
        return "$schema should be text"
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return f"{error.message[:200]} at {error.json_path}"
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    for reference in _references(schema):
        try:
            resolver.lookup(reference)
        except (Unresolvable, ValueError):
            return f"$ref {reference} points to nothing inside the schema"
    return None


def mismatch(schema_text: str, value_text: str) -> str | None:
    """How a JSON value breaks the schema."""
    error = best_match(_validator(schema_text).iter_errors(json.loads(value_text)))
    return f"{error.json_path}: {error.message[:200]}" if error else None


@lru_cache(maxsize=64)
def _validator(schema_text: str) -> Any:
    schema = json.loads(schema_text)
    # The empty registry stops the library from fetching a remote $ref.
    return validator_for(schema, Draft202012Validator)(schema, registry=Registry())


def _references(value: Any) -> list[str]:
    if isinstance(value, list):
        return [found for item in value for found in _references(item)]
    if not isinstance(value, dict):
        return []
    own = [value[key] for key in ("$ref", "$dynamicRef") if isinstance(value.get(key), str)]
    return own + _references(list(value.values()))
