"""promptfoo's script and HTTP providers, as applications."""

import contextlib
import posixpath
import re
from collections.abc import Set
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from gate.errors import InputError
from gate.file_tree import Tree
from gate.messages import App, Image, Request, digest
from gate.suites.javascript import dump
from gate.suites.promptfoo.code import command, script
from gate.suites.promptfoo.config import FILE, Config, NotCarried, mapping
from gate.suites.promptfoo.messages import ImportedPrompt
from gate.suites.promptfoo.nunjucks import PLACEHOLDER, written
from gate.suites.promptfoo.providers import Provider
from gate.suites.readers.files import Files
from gate.suites.requests.app import Application, content_hash, watched_paths
from gate.suites.requests.code_files import CodeFiles

_HTTP = re.compile(r"https?(://.*)?")
_URL = re.compile(r"(?:(https?://)(?:[^/@]*@)?([^/?#]*)|\{\{\s*env\b.*?\}\})([^#]*).*")
_FROM_ENVIRONMENT = re.compile(r"\{\{[^}]*\benv\b")
_REPLY = re.compile(r"json((?:\.\w+|\[\d+\])*)|text")
_CHANGES_THE_CALL = {"request", "multipart", "transformRequest", "signatureAuth", "session"}
_CHANGES_THE_CALL |= {"sessionParser", "tools", "tool_choice"}
_SENT = {"url", "method", "body", "queryParams", "transformResponse", "responseParser", "headers"}


def app_block(
    provider: Provider, config: Config, tests: Set[str], code: Tree
) -> tuple[dict[str, Any], list[str]] | None:
    """The suite's `app` and notes, or None for a model. The files of `tests` are not watched.

    What a script uses in `code`, the tree that it runs in, is.
    """
    if _HTTP.fullmatch(provider.id):
        return _service(provider, config)
    kind, _, rest = provider.id.partition(":")
    options = {"id": provider.id, "config": dict(provider.config)}
    if kind == "exec":
        words = ["".join(w) for w in re.findall(r"""([^\s"']+)|"([^"]*)"|'([^']*)'""", rest)]
        folder = config.from_suite(config.folder)
        paths = [posixpath.normpath(posixpath.join(config.folder, word)) for word in words]
        path = next(filter(set(config.tree.paths()).__contains__, paths), "")
        language, job = "python", {"exec": words, "folder": folder}
    elif found := script(rest if kind == "python" else provider.id, config):
        language, path, job = found[0], found[1], {"name": found[2]}
        config.files.text(path)
        options = config.load(options) | {"id": provider.id}
    else:
        return None
    if _FROM_ENVIRONMENT.search(dump(options)):
        raise NotCarried("its settings use `env`. Have the script read the environment itself")
    notes = ["its `env` is not given to the script. Set it yourself."] * ("env" in config.keys)
    notes += ["`pythonExecutable` is not used. Pass --python."] * (
        "pythonExecutable" in provider.config
    )
    words = command(language, job | {"options": options}, path, config)
    folders = [config.folder, *[posixpath.dirname(path)] * bool(path)]
    watch = [config.from_suite(posixpath.join(folder, "**")) for folder in folders]
    used = CodeFiles(Files(code, config.path), code, tests).reached_from(filter(None, [path]))
    outside = sorted(set(used[1:]).difference(watched_paths(code, [f or "." for f in folders])))
    for one in outside:
        with contextlib.suppress(InputError):  # It is too large to watch, or in Git LFS.
            content_hash(code, one)
            watch.append(config.from_suite(one))
    watch += [f"!{config.from_suite(path)}" for path in sorted(tests)]
    return {"command": words, "watch": list(dict.fromkeys(watch))}, notes


def _service(provider: Provider, config: Config) -> tuple[dict[str, Any], list[str]]:
    keys = provider.config
    if found := sorted(keys.keys() & _CHANGES_THE_CALL):
        raise NotCarried(f"it uses `{found[0]}`. Write a suite with `app.http` or `app.command`")
    if not (url := _URL.fullmatch(written(keys.get("url") or provider.id))):
        raise NotCarried("its `url` is not an address. Correct it")
    path, method = url[3], written(keys.get("method") or "GET").upper()
    if query := mapping(keys.get("queryParams"), "`queryParams`"):
        texts = {key: PLACEHOLDER.sub(r"{{\1}}", written(value)) for key, value in query.items()}
        path += "?&"["?" in path] + urlencode(texts, safe="{}")
    if _FROM_ENVIRONMENT.search(dump([path, query, keys.get("body")])) or re.search(
        r"(?i)[?&][\w-]*(key|token|secret|password)=", path
    ):
        raise NotCarried("its path or body holds a key or uses `env`. Send that as a header")
    transform = written(keys.get("transformResponse") or keys.get("responseParser") or "json")
    if not (reply := _REPLY.fullmatch(transform.strip().replace("?.[", "[").replace("?.", "."))):
        raise NotCarried("its `transformResponse` is code. Make it a path, such as json.data.text")
    headers = {k.lower(): v for k, v in mapping(keys.get("headers"), "`headers`").items()}
    body, is_json = keys.get("body"), "application/json" in written(headers.pop("content-type", ""))
    if method != "GET" and not (isinstance(body, dict | list) or (body and is_json)):
        raise NotCarried("its `body` is not JSON. Write a suite with `app.http` or `app.command`")
    path = PLACEHOLDER.sub(r"{{ vars.\1 }}", "/" + path.removeprefix("/"))
    http = {"path": path, "method": method}
    http |= {} if method == "GET" else {"body": f"{{{{ {_body_name(body)} }}}}"}
    http |= {"reply": reply[1].lstrip(".")} if reply[1] else {}
    address = url[1] + url[2] if url[1] and "{{" not in url[2] else "ADDRESS"
    notes = [f"a suite cannot set an address. Pass `--url {address}`, or add `app.serve`."]
    if names := [*headers, *(keys.keys() & {"auth"})]:
        notes.append(f"these are not sent: {', '.join(names)}. Set APP_CUSTOM_HEADERS.")
    if unused := sorted(keys.keys() - _SENT - {"auth"}):
        notes.append(f"these provider settings are not used: {', '.join(unused)}.")
    return {"http": http, "watch": [config.from_suite(posixpath.join(config.folder, "**"))]}, notes


def _body_name(body: Any) -> str:
    """The variable that holds it once filled in. So an edit to it is one to `http.body`."""
    return f"__body_{digest(body)[:8]}"


class ImportedApp(Application):
    """Its input is the config's prompt, filled in."""

    def __init__(self, app: App, provider: Provider, prompt: ImportedPrompt) -> None:
        super().__init__(app if app.http else replace(app, name=provider.id.removeprefix(FILE)))
        self._prompt, self._body = prompt, provider.config.get("body") if app.http else None
        self.text = prompt.text + (f"\n[body]\n{dump(self._body, 2)}" if self._body else "")
        self.files, self.variables = prompt.files, frozenset(prompt.variables)

    def request(
        self, text: str, variables: Any, history: Any, images: tuple[Image, ...]
    ) -> Request:
        variables = self._prompt.with_input(text, variables)
        text, values = self._prompt.as_text(variables), self._prompt.given(variables)
        if self.app.http:
            values["prompt"] = text
            text, values[_body_name(self._body)] = "", self._prompt.as_body(self._body, values)
        return super().request(text, values, history, images)
