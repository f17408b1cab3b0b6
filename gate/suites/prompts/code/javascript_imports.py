"""Finding the file that a JavaScript import means."""

import json
import posixpath
import re
from typing import Any

from gate.suites.readers.files import Files

_ENDINGS = ("", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".json", "/index.ts", "/index.js")
_NOT_JSON = re.compile(r'("(?:\\.|[^"\\])*")|//.*|/\*(?s:.*?)\*/')
_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[\]}])')


def find_import(name: str, importer: str, files: Files) -> str | None:
    """None for a package, and where two files fit."""
    folder = posixpath.dirname(importer)
    for stem in [f"{folder}/{name}"] if name.startswith(".") else _aliases(name, folder, files):
        stem = posixpath.normpath(stem.lstrip("/"))
        paths = [stem + ending for ending in _ENDINGS]
        paths += [re.sub(r"\.([cm]?)js(x?)$", r".\1ts\2", stem)]  # As TypeScript names its output.
        paths = [path for path in paths if re.search(r"\.([cm]?[jt]sx?|json)$", path)]
        found = {p for p in paths if not p.startswith("../") and files.find(p) is not None}
        if found:
            return found.pop() if len(found) == 1 else None
    return None


def _aliases(name: str, folder: str, files: Files) -> list[str]:
    """By `paths` and `baseUrl` in the nearest tsconfig.json or jsconfig.json."""
    steps = folder.split("/")
    configs = (
        posixpath.join(*steps[:depth], file)
        for depth in range(len(steps), -1, -1)
        for file in ("tsconfig.json", "jsconfig.json")
    )
    config = next((path for path in configs if files.find(path) is not None), None)
    try:
        options = _options(config, files, 5) if config else {}
        base, home = options.get("baseUrl"), options.get("home")
        for alias in sorted(options.get("paths", ()), key=lambda a: -(a + "*").index("*")):
            if found := re.fullmatch(re.escape(alias).replace(r"\*", "(.*)", 1) + "()", name):
                targets = options["paths"][alias]
                return [f"{base or home}/{path.replace('*', found[1])}" for path in targets]
    except (ValueError, TypeError, AttributeError):
        return []
    return [f"{base}/{name}"] if base else []


def _options(path: str, files: Files, depth: int) -> dict[str, Any]:
    config = json.loads(_LAST_COMMA.sub(r"\1", _NOT_JSON.sub(r"\1", files.text(path))))
    folder, own = posixpath.dirname(path) or ".", config.get("compilerOptions", {})
    own |= {"baseUrl": f"{folder}/{own['baseUrl']}"} if "baseUrl" in own else {}
    own |= {"home": folder} if "paths" in own else {}
    parent = str(config.get("extends"))
    above = find_import(parent, path, files) if depth and parent.startswith(".") else None
    return {**(_options(above, files, depth - 1) if above else {}), **own}
