"""A suite's `app` block: what to run, and which files decide whether it has changed."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

from gate.errors import InputError
from gate.file_tree import Tree
from gate.messages import APP, App, Image, Request
from gate.placeholders import names, value_at
from gate.suites.format.errors import Location
from gate.suites.format.suite import SuiteSpec
from gate.suites.readers.files import Files

_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".rb")
_NEVER_WATCHED = re.compile(
    r"baselines/[^/]*\.json|.*\.gate\.ya?ml|(.*/)?(\.env(rc|\.[^/]*)?|(__pycache__|node_modules)/.*)",
    re.IGNORECASE,
)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_SENT_BY = {
    "input": ("input", "messages", "ui_messages"),
    "history": ("history", "messages", "ui_messages"),
    "images": ("images", "messages", "ui_messages"),
    "files": ("files", "messages", "ui_messages"),
}
"""The placeholders that carry each part of a case to a service."""
_BUILT_IN = {*_SENT_BY, "messages", "ui_messages", "conversation_id"}


def read_app(spec: SuiteSpec, location: Location, files: Files, code: Tree) -> App | None:
    """`code` is the tree that holds the application. Nothing in it is run."""
    block = spec.app
    if block is None:
        return None
    for key in sorted({"prompt", "messages"} & spec.model_fields_set):
        raise location.error(
            "is not sent when the suite has `app`. Remove it, and list the prompt's file under "
            "`app.watch`.",
            key,
        )
    file, _, name = (block.function or "").partition("::")
    function = (files.locate(file), name.strip()) if block.function else None
    patterns = tuple(
        "!" + files.locate(text[1:]) if text.startswith("!") else files.locate(text)
        for text in block.watch
    )
    with location.at("app", "function"):
        if function and code.read(function[0]) is None:
            raise InputError(
                f"there is no file {function[0]}. Paths are relative to the suite file's folder."
            )
    with location.at("app", "watch"):
        for text, pattern in zip(block.watch, patterns, strict=True):
            if not text.startswith("!") and not watched_paths(code, [pattern]):
                raise InputError(
                    f'"{text}" matches no file that can be watched. Paths are relative to the '
                    "suite file's folder, and files that git ignores do not count."
                )
        paths = set(watched_paths(code, patterns)) | ({function[0]} if function else set())
        words = (*block.command, *block.serve)
        scripts = (files.locate(word) for word in words if word.endswith(_SCRIPTS))
        paths |= set(scripts) & set(code.paths())
        if not paths:
            raise InputError("is required. List the files that the replies depend on.")
        paths.discard(files.locate(spec.recording or "."))
        hashes = {path: content_hash(code, path) for path in sorted(paths)}
    http = block.http.model_dump() if block.http else None
    for name in names(http):
        if not re.fullmatch(r"[\w -]+(\.[\w -]+|\[\d+\])*", name):
            problem = f"{{{{ {name[:40]} }}}} should be only a name, such as {{{{ input }}}}."
            raise location.error(problem, "app", "http")
    route = block.http and f"{block.http.method} {block.http.path.partition('?')[0]}"
    return App(
        name=route or block.function or " ".join(block.command),
        folder=files.locate("."),
        command=tuple(block.command),
        function=function,
        setup=tuple(block.setup),
        watch=patterns,
        files=hashes,
        tree=code,
        http=http,
        serve=tuple(block.serve),
    )


class Application:
    """Takes the place of a suite's prompt. It has no text, and only a service has placeholders."""

    text = ""
    files: tuple[str, ...] = ()
    drops_input = False

    def __init__(self, app: App) -> None:
        self.app = app
        self._names = {name: re.split(r"[.\[]", name)[0] for name in names(app.http)}
        """Each placeholder, and its first word."""
        self.variables = frozenset(self._names.values()) - _BUILT_IN - {"vars"}

    def request(
        self, text: str, variables: Any, history: Any, images: tuple[Image, ...]
    ) -> Request:
        """The request's `params` and images are what the application is given."""
        if not (text or variables or history or images):
            raise InputError("has no `input`. Add one.")
        given = {"input": text, "vars": variables, "history": history}
        if (http := self.app.http) and (http["body"] is not None or http["method"] == "GET"):
            self._require_all_sent(given | {"files" if i.is_pdf else "images": i for i in images})
        return Request(APP, self.app.name, (), params=given, images=images, app=self.app)

    def _require_all_sent(self, given: dict[str, Any]) -> None:
        for part, carriers in _SENT_BY.items():
            if given.get(part) and not set(carriers) & set(self._names.values()):
                raise InputError(
                    f"has `{part}`, which the service would not get. Put {{{{ {part} }}}} or "
                    "{{ messages }} in `app.http.body`."
                )
        for name, first in self._names.items():
            try:
                if first not in _BUILT_IN:
                    value_at({**given["vars"], "vars": given["vars"]}, name)
            except LookupError:
                raise InputError(
                    f"has no value for {{{{ {name} }}}}, which `app.http` uses. Add it to `vars`."
                ) from None


def watched_paths(tree: Tree, patterns: Sequence[str]) -> list[str]:
    """A folder stands for everything in it. A pattern that starts with `!` leaves files out."""
    wanted = _any_of([pattern for pattern in patterns if not pattern.startswith("!")])
    unwanted = _any_of([pattern[1:] for pattern in patterns if pattern.startswith("!")])
    return [
        path
        for path in tree.paths()
        if wanted.fullmatch(path)
        and not (unwanted.fullmatch(path) or _NEVER_WATCHED.fullmatch(path))
    ]


def _any_of(patterns: Sequence[str]) -> re.Pattern[str]:
    def translate(pattern: str) -> str:
        pieces = re.split(r"(\*\*/|\*\*|\*|\?)", "**" if pattern == "." else pattern)
        if len(pieces) > 9:  # Each further wildcard multiplies the time that matching can take.
            raise InputError(f'"{pattern[:80]}" has more than four wildcards. Use fewer.')
        return "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces)

    return re.compile("|".join(f"{translate(pattern)}(?:/.*)?" for pattern in patterns))


def content_hash(tree: Tree, path: str) -> str:
    remedy = "Leave it out of `watch`, with a pattern that starts with `!`."
    try:
        data = tree.read(path)
    except InputError as error:
        raise InputError(f"{path} cannot be watched ({error.problem}) {remedy}") from None
    if data is None or data.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a submodule, a link to a folder or in Git LFS. {remedy}")
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()
