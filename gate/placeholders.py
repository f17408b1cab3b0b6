"""Filling the `{{ name }}` placeholders in the path and the body of a call to a service."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

_PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}")


def names(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield from (name.strip() for name in _PLACEHOLDER.findall(template))
    elif isinstance(template, dict | list):
        for item in template.values() if isinstance(template, dict) else template:
            yield from names(item)


def value_at(value: Any, path: str) -> Any:
    """Follow a path such as `choices.0.text` or `choices[-1].text`. Raises LookupError."""
    if isinstance(value, dict) and path in value:
        return value[path]
    for step in re.findall(r"[^.\[\]]+", path):
        is_index = isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", step)
        if not (is_index or isinstance(value, dict)):
            raise KeyError(step)
        value = value[int(step) if is_index else step]
    return value


def fill(template: Any, values: Any) -> Any:
    """A placeholder that is a whole value keeps its JSON type."""
    if isinstance(template, dict):
        return {key: fill(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if not isinstance(template, str):
        return template
    whole = _PLACEHOLDER.fullmatch(template)
    return value_at(values, whole[1].strip()) if whole else fill_text(template, values)


def fill_text(template: str, values: Any, escape: Callable[[str], str] = str) -> str:
    def text(found: re.Match[str]) -> str:
        value = value_at(values, found[1].strip())
        return escape(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

    return _PLACEHOLDER.sub(text, template)
