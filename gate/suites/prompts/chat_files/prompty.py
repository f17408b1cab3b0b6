"""Prompty files, versions 1 and 2. The environment and the file's `connection` are never read."""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from gate.errors import InputError
from gate.suites.prompts.chat_files.schemas import object_schema, properties
from gate.suites.prompts.chat_files.types import OPTION_NAMES, ChatFile, mapping
from gate.suites.prompts.engines.template import MUSTACHE, PROMPTY_JINJA, EngineTemplate
from gate.suites.prompts.engines.types import HISTORY, IMAGE
from gate.suites.prompts.references import DOCUMENTS
from gate.suites.readers.documents import read_document
from gate.suites.readers.files import Files
from gate.suites.readers.located_values import UnquotedScalar, typed
from gate.suites.readers.yaml import read_yaml

_FRONT_MATTER = re.compile(r"(\s*---)(.*?)^---\s*", re.S | re.M)
_ROLE = re.compile(r"#? *(system|developer|user|assistant)(\[\w+ *=.*\])? *:", re.I)
_REFERENCE = re.compile(r"\$\{(env|file):([^:]*):?(.*)\}", re.I)
_ENGINES = {"jinja2": PROMPTY_JINJA, "mustache": MUSTACHE}
_PROVIDERS = {"azure_openai": "azure", "foundry": "azure", "serverless": "azure"}
_MARKS = {"thread": HISTORY, "image": IMAGE}


def read_prompty(path: str, files: Files) -> ChatFile:
    source = files.text(path)
    found = _FRONT_MATTER.match(source)
    front = read_yaml("\n" * found[1].count("\n") + found[2], path) if found else None
    if not found or not isinstance(front, dict | None):
        problem = "has no front matter. Start it with its settings between two lines of `---`."
        raise InputError(problem, file=path)
    reader, body = _Reader(front or {}, path, files), source[found.end() :]
    inputs = properties(reader.front["inputs"])
    defaults = {
        name: typed(spec["default"], lossless=True)
        for name, spec in inputs.items()
        if spec.get("default") is not None and not isinstance(spec["default"], InputError)
    }
    defaults |= {n: _MARKS[s["kind"]] for n, s in inputs.items() if str(s.get("kind")) in _MARKS}
    syntax = reader.front["template"]
    for key in ("format", "type", "kind"):
        syntax = mapping(syntax).get(key, syntax)
    engine = _ENGINES.get(syntax if isinstance(syntax, str) else "jinja2")
    if engine is None:
        raise InputError(f"uses the template format {syntax}. Use jinja2 or mustache.", file=path)
    first_version = "sample" in (front or {}) or bool(
        reader.model.keys() & {"api", "configuration", "parameters"}
    )
    words = set(re.findall(r"\w+", body))
    return ChatFile(
        path,
        body,
        EngineTemplate(body, path, files, engine, source[: found.end()].count("\n")),
        partial(_split, first_version=first_version),
        reader.settings,
        defaults,
        optional={name for name, spec in inputs.items() if typed(spec.get("required")) is False},
        declared=inputs.keys() & words if engine is MUSTACHE else (),
        other_files=tuple(reader.other_files),
    )


class _Reader:
    def __init__(self, front: dict[str, Any], path: str, files: Files) -> None:
        self._path, self._files = path, files
        self.other_files: list[str] = []
        self.front = {
            key: self._expand(front.get(key))
            for key in ("model", "inputs", "outputs", "tools", "template")
        }
        model = self.front["model"]
        self.model = model if isinstance(model, dict) else {"id": model}

    def _expand(self, value: Any, *, follow_files: bool = True) -> Any:
        """A variable becomes its fallback, or an error that is raised if the value is needed."""
        expand = partial(self._expand, follow_files=follow_files)
        if isinstance(value, dict):
            return {key: expand(item) for key, item in value.items() if key != "connection"}
        if isinstance(value, list):
            return [expand(item) for item in value]
        reference = _REFERENCE.fullmatch(value) if isinstance(value, str) else None
        if reference is None:
            return value
        if reference[1].lower() == "env" and reference[3]:
            return UnquotedScalar(reference[3])
        if reference[1].lower() == "env" or not follow_files:
            return InputError(f"{value} is not read", file=self._path)
        path = posixpath.normpath(posixpath.join(posixpath.dirname(self._path), reference[2]))
        if path not in self.other_files:
            self.other_files.append(path)
        text = self._files.text(path)
        if not path.lower().endswith(DOCUMENTS):
            return text
        return self._expand(read_document(text, path), follow_files=False)

    def settings(self, given: Collection[str]) -> dict[str, Any]:
        model, old = self.model, mapping(self.model.get("configuration"))
        options = mapping(model.get("options") or model.get("parameters"))
        fields = mapping(options.get("additionalProperties")) | {
            OPTION_NAMES.get(name, name): value
            for name, value in options.items()
            if name != "additionalProperties"
        }
        provider = model.get("provider") or old.get("type")
        api = model.get("apiType") or model.get("api")
        names = (model.get("id"), *map(old.get, ("azure_deployment", "name", "model")))
        fields["model"] = next(filter(None, names), None)
        fields["provider"] = _PROVIDERS.get(str(provider), provider)
        fields["api"] = "messages" if provider == "anthropic" else None if api == "chat" else api
        if outputs := properties(self.front["outputs"]):
            schema = object_schema(outputs, strict=True) | {"additionalProperties": False}
            shape = {"name": "structured_output", "strict": True, "schema": schema}
            if not old:  # Version 1 does not send its outputs.
                fields["response_format"] = {"type": "json_schema", "json_schema": shape}
        if self.front["tools"] and "tools" not in given:
            fields["tools"] = list(self._tools())
        return fields

    def _tools(self) -> Iterator[dict[str, Any]]:
        for name, tool in properties(self.front["tools"]).items():
            if tool.get("kind") != "function" or tool.get("bindings"):
                problem = f"the tool {name} is not a plain function. Give `tools` in the suite."
                raise InputError(problem, file=self._path)
            strict = typed(tool.get("strict")) is True
            function: dict[str, Any] = {"name": name}
            function |= {"description": tool["description"]} if tool.get("description") else {}
            if parameters := properties(tool.get("parameters")):
                closed = {"additionalProperties": False} if strict else {}
                function["parameters"] = object_schema(parameters, strict=strict) | closed
            yield {"type": "function", "function": function | ({"strict": True} if strict else {})}


def _split(text: str, *, first_version: bool) -> list[dict[str, Any]]:
    """Version 1 trims all white space around a message. Version 2 trims only line ends."""
    sections: list[tuple[dict[str, Any], list[str]]] = [({"role": "system"}, [])]
    for line in text.split("\n") if first_version else text.splitlines():
        if marker := _ROLE.fullmatch(line.strip()[:1000]):
            name = re.search(r'\bname *= *"?([^",\]]*)', marker[2] or "")
            sections.append(
                ({"role": marker[1].lower(), **({"name": name[1]} if name else {})}, [])
            )
        else:
            sections[-1][1].append(line)
    messages = []
    for head, lines in sections:
        content = "\n".join(lines)
        pieces = re.split(f"({HISTORY})", content)
        if first_version or len(pieces) > 1:
            messages += [{**head, "content": piece.strip()} for piece in pieces if piece.strip()]
        elif lines:
            messages.append({**head, "content": content.strip("\n")})
    return messages
