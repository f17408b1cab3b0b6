"""JavaScript's rules for writing strings and numbers."""

import json
import re
from typing import Any

from gate.suites.prompts.code.constants import NotConstant

WHITESPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
"""What `trim` removes. Python's `strip` has another list."""
_ESCAPE = re.compile(r"\\(?:u\{([\da-fA-F]+)\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(0\d|.))", re.S)
_WORDS = {"true": True, "false": False, "null": None}
_CHARACTERS = dict(zip("0bfnrtv", "\0\b\f\n\r\t\v", strict=True))


def unescape(written: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if code := escape[1] or escape[2] or escape[3]:
            return chr(int(code, 16))
        if re.fullmatch(r"[1-9ux]|0\d", escape[4]):  # An old octal escape, or a broken one.
            raise NotConstant
        return "" if escape[4] in "\n\u2028\u2029" else _CHARACTERS.get(escape[4], escape[4])

    return _ESCAPE.sub(character, written)


def join_surrogates(text: str) -> str:
    """Two escapes can make one character."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def scalar(written: str) -> float | bool | None:
    if written in _WORDS:
        return _WORDS[written]
    if not re.fullmatch(r"(0|[1-9][\d_]*)?(\.[\d_]*)?", written):
        raise NotConstant
    return float(written.replace("_", ""))


def as_string(value: Any) -> str:
    """As a template writes it. An object is written as JSON, where it would be of no use."""
    if isinstance(value, list):
        return ",".join("" if item is None else as_string(item) for item in value)
    return value if isinstance(value, str) else as_json(value)


def as_json(value: Any, indent: int | None = None) -> str:
    plain = json.loads(json.dumps(value), parse_float=_number)
    separators = (",", ": " if indent else ":")
    return json.dumps(plain, ensure_ascii=False, indent=indent, separators=separators)


def _number(written: str) -> float:
    return int(written[:-2]) if written.endswith(".0") else float(written)
